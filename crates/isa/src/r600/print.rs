//! Listings in the style of llc, which has no assembler for them.

use std::fmt::{self, Write};

use super::{Bundle, Clause, Field, Format, Instruction, Op, Program, Source, Swizzle, TRANS};

fn letter(selector: impl Into<u32>) -> char {
    b"XYZW01?_"[selector.into() as usize] as char
}

fn swizzle(field: u32) -> String {
    Swizzle::from_field(field).0.map(letter).iter().collect()
}

fn masked(mask: u32) -> String {
    (0..4u32).filter(|channel| mask >> channel & 1 != 0).map(letter).collect()
}

fn gpr(index: u32, channel: u32, relative: bool) -> String {
    if relative { format!("T({index} + AR.x).{}+", letter(channel)) } else { format!("T{index}.{}", letter(channel)) }
}

fn source(source: Source) -> String {
    match source {
        Source::Gpr { index, channel, relative } => gpr(index.into(), channel.into(), relative),
        Source::Cached { window, index, channel } => format!("KC{window}[{index}].{}", letter(channel)),
        Source::Inline(bits @ (1 | u32::MAX)) => (bits as i32).to_string(),
        Source::Inline(bits) => format!("{:?}", f32::from_bits(bits)),
        Source::Literal(index) => format!("literal.{}", letter(index).to_ascii_lowercase()),
        Source::Previous(slot) if usize::from(slot) == TRANS => "PS".into(),
        Source::Previous(slot) => format!("PV.{}", letter(slot)),
        Source::LdsQueue => "OQAP".into(),
        Source::WaveId => "HW_WAVE_ID".into(),
        Source::EngineId => "SE_ID".into(),
        Source::Other(field) => format!("SRC({field:#x})"),
    }
}

fn destination(inst: &Instruction) -> Option<String> {
    let updates = [(Field::UpdateExec, "ExecMask,"), (Field::UpdatePredicate, "Pred,")];
    let updates: String = updates.iter().filter(|(field, _)| inst.is(*field)).map(|(_, name)| *name).collect();
    let place = match inst.op() {
        _ if inst.format() == Format::Lds => return inst.queues_result().then(|| "OQAP".into()),
        Op::GroupBarrier | Op::AluNop => return None,
        Op::MovaInt | Op::MovaGprInt => "AR.x".into(),
        _ if !updates.is_empty() && !inst.writes() => "PredicateBit".into(),
        _ => gpr(inst.get(Field::Gpr), inst.get(Field::Channel), inst.is(Field::Relative)),
    };
    let scale = ["", " * 2.0", " * 4.0", " / 2.0"][inst.get(Field::OutputScale) as usize];
    Some(format!("{updates}{place}{}{scale}", if inst.writes() { "" } else { " (MASKED)" }))
}

pub fn show_alu(inst: &Instruction) -> String {
    let mut operands: Vec<String> = destination(inst).into_iter().collect();
    for (index, operand) in inst.sources().enumerate() {
        let sign = if inst.is(Instruction::NEGATE[index]) { "-" } else { "" };
        let bar = if Instruction::ABSOLUTE.get(index).is_some_and(|&field| inst.is(field)) { "|" } else { "" };
        operands.push(format!("{sign}{bar}{}{bar}", source(operand)));
    }
    let predicate = ["", "Pred_sel_reserved", "Pred_sel_zero", "Pred_sel_one"][inst.get(Field::Predicate) as usize];
    let swizzles = ["", "VEC_021/SCL_122", "VEC_120/SCL_212", "VEC_102/SCL_221", "VEC_201", "VEC_210", "6", "7"];
    let order = swizzles[inst.get(Field::BankSwizzle) as usize];
    operands.extend((!predicate.is_empty()).then(|| predicate.into()));
    operands.extend((!order.is_empty()).then(|| format!("BS:{order}")));
    let (clamp, last) = (if inst.is(Field::Clamp) { "_SAT" } else { "" }, if inst.is(Field::Last) { '*' } else { ' ' });
    format!("{}{clamp} {last} {}", inst.op().info().spelling, operands.join(", ")).trim_end().into()
}

pub fn show_fetch(inst: &Instruction) -> String {
    let (name, from) = (inst.op().info().spelling, inst.get(Field::FromGpr));
    let to = format!("T{}.{}", inst.get(Field::ToGpr), swizzle(inst.get(Field::ToSwizzle)));
    let address = gpr(from, inst.get(Field::FromChannel), inst.is(Field::FromRelative));
    let resource = inst.get(Field::Resource);
    match inst.format() {
        Format::Texture => {
            let kinds: String =
                (0..4).map(|bit| if inst.get(Field::Normalized) >> bit & 1 != 0 { 'N' } else { 'U' }).collect();
            let (from_swizzle, sampler) = (swizzle(inst.get(Field::FromSwizzle)), inst.get(Field::Sampler));
            format!("{name} {to}, T{from}.{from_swizzle} RID:{resource} SID:{sampler} CT:{kinds}")
        }
        Format::Read if inst.is(Field::Indexed) => format!("{name} {to}, {address}, {}", inst.get(Field::ReadBase)),
        Format::Read => format!("{name} {to}, {}", inst.get(Field::ReadBase)),
        _ => {
            let format = inst.get(Field::DataFormat);
            let raw = Instruction::RAW_FORMATS.iter().find(|raw| raw.0 == format);
            let size = raw.map_or(format!("FORMAT{format}"), |(_, lanes, bytes)| (8 * lanes * bytes).to_string());
            format!("{name}_{size} {}, {address}, {}, #{resource}", to.trim_end_matches('_'), inst.get(Field::Offset))
        }
    }
}

pub fn show_control(inst: &Instruction) -> String {
    let (name, address) = (inst.op().info().spelling, inst.get(Field::Address));
    let (data, index, base) = (inst.get(Field::DataGpr), inst.get(Field::IndexGpr), inst.get(Field::ArrayBase));
    let (mask, end) = (masked(inst.get(Field::Mask)), inst.get(Field::EndOfProgram));
    let mark = if inst.is(Field::Mark) { " MARK" } else { "" };
    match (inst.format(), inst.op()) {
        (Format::Clause, _) => {
            let [first, second] = Instruction::WINDOWS.map(|fields| match fields.map(|field| inst.get(field)) {
                [_, _, 0] => String::new(),
                [bank, line, lines] => format!("CB{bank}:{}-{}", 16 * line, 16 * (line + lines.min(2))),
            });
            format!(
                "{name} {}, @{}, KC0[{first}], KC1[{second}]",
                inst.get(Field::AluCount),
                inst.get(Field::ClauseAddress)
            )
        }
        (Format::Export, _) => {
            let kind = ["PIXEL", "POSITION", "PARAMETER", "?"][inst.get(Field::Kind) as usize];
            format!("{name} T{data}.{} {kind} {base}", swizzle(inst.get(Field::ExportSwizzle)))
        }
        (Format::Ring, _) if inst.get(Field::Kind) & 1 != 0 => {
            format!("{name} T{data}.{mask}, T{index}.X, {base}{mark}")
        }
        (Format::Ring, _) => format!("{name} T{data}.{mask}, {base}{mark}"),
        (Format::Rat, _) => {
            let cache = if inst.is(Field::Cacheless) { "_CACHELESS" } else { "" };
            let rat = if inst.is(Field::Rat) { format!(" RAT({})", inst.get(Field::Rat)) } else { String::new() };
            format!("MEM_RAT{cache} {name}{rat} T{data}.{mask}, T{index}.X, {end}{mark}")
        }
        (_, Op::Nop) => (if end != 0 { "CF_END" } else { "PAD" }).into(),
        (_, Op::CfEnd | Op::WaitAck) => name.into(),
        (_, Op::Jump | Op::Else | Op::Pop | Op::Push) => format!("{name} @{address} POP:{}", inst.get(Field::PopCount)),
        _ => {
            inst.fetch_count().map_or(format!("{name} @{address}"), |count| format!("{name} {} @{address}", count - 1))
        }
    }
}

impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ops.iter().try_for_each(|inst| writeln!(f, "\t  {}", show_alu(inst)))?;
        for pair in self.literals.chunks(2) {
            let shown: Vec<_> =
                pair.iter().map(|&bits| format!("{}({:.6e})", bits as i32, f32::from_bits(bits))).collect();
            writeln!(f, "\t{}", shown.join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut fetches, mut arithmetic) = (String::new(), String::new());
        for step in &self.steps {
            writeln!(f, "\t{}", show_control(&step.inst))?;
            match &step.clause {
                Clause::None => {}
                Clause::Fetch(insts) => {
                    writeln!(fetches, "\tFetch clause starting at {}:", step.inst.get(Field::Address))?;
                    insts.iter().try_for_each(|inst| writeln!(fetches, "\t  {}", show_fetch(inst)))?;
                }
                Clause::Alu(bundles) => {
                    writeln!(arithmetic, "\tALU clause starting at {}:", step.inst.get(Field::ClauseAddress))?;
                    bundles.iter().try_for_each(|bundle| write!(arithmetic, "{bundle}"))?;
                }
            }
        }
        write!(f, "{fetches}{arithmetic}")
    }
}
