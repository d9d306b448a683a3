//! What the rules need to know about one instruction, worked out once from its mnemonic and operands.

use super::Machine;
use super::waits::{Counter, Event, Limits, Order};
use crate::alu::Type;
use crate::finding::{Fault, FindingKind};
use crate::registers::{EXEC, M0, RegSet, Span, VCC};
use smallvec::SmallVec;
use wavecc_code_object::Image;
use wavecc_isa::{Feature, Form, Inst, Modifier, Operand, Special, decode, decode_dual, print, print_dual};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Scalar,
    Vector,
    ScalarMemory,
    Lds,
    Buffer,
    /// Any memory, chosen by the address.
    Flat,
    /// Global and scratch instructions.
    Segment,
    Other,
}

/// The size of a matrix product: `blocks` independent products of an `m` by `k` and a `k` by `m` matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MatrixShape {
    pub m: usize,
    pub k: usize,
    pub blocks: usize,
    pub result: Type,
    pub inputs: [Type; 2],
    /// Groups of four cycles that an MFMA spends in the pipeline. Zero for WMMA.
    pub passes: u8,
    /// Runs in the matrix core proper, as opposed to the f32 and f64 forms.
    pub is_xdl: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    /// In the code object.
    pub address: u64,
    pub inst: Inst,
    /// The other half of a dual issue.
    pub partner: Option<Inst>,
    pub name: &'static str,
    pub unit: Unit,
    /// Implicit registers included, but not SCC.
    pub reads: RegSet,
    pub writes: RegSet,
    /// What a store or an atomic sends.
    pub data: Span,
    /// The lane mask that a vector instruction reads.
    pub mask: Span,
    pub events: SmallVec<[Event; 2]>,
    pub limits: Option<Limits>,
    /// The fields of `s_waitcnt_depctr`, all ones for any other instruction.
    pub depctr: u16,
    pub wait_states: u8,
    pub is_trans: bool,
    pub is_branch: bool,
    pub matrix: Option<MatrixShape>,
}

impl Facts {
    pub fn new(machine: &Machine, address: u64, inst: Inst, partner: Option<Inst>) -> Facts {
        let name = inst.op.name();
        let stem = name.trim_start_matches("v_s_").trim_start_matches("v_").split('_').next().unwrap_or(name);
        let mut facts = Facts {
            address,
            inst,
            partner,
            name,
            unit: unit_of(name),
            reads: RegSet::default(),
            writes: RegSet::default(),
            data: Span::default(),
            mask: Span::default(),
            events: SmallVec::new(),
            limits: None,
            depctr: u16::MAX,
            wait_states: 1,
            is_trans: matches!(stem, "rcp" | "rsq" | "sqrt" | "exp" | "log" | "sin" | "cos") && name.starts_with("v_"),
            is_branch: name == "s_branch" || name.starts_with("s_cbranch"),
            matrix: matrix_shape(machine, &inst),
        };
        for inst in [inst].into_iter().chain(partner) {
            facts.add_registers(machine, &inst);
        }
        match name {
            "s_nop" => facts.wait_states += facts.immediate() as u8 & if machine.generation < 8 { 7 } else { 15 },
            "s_waitcnt_depctr" => facts.depctr = facts.immediate(),
            _ => facts.limits = Limits::of(machine, name, facts.immediate()),
        }
        let updates_lds = facts.unit == Unit::Lds && !name.contains("permute") && facts.source(1).is_vector();
        if facts.has_word("store") || facts.has_word("atomic") || updates_lds {
            let follows_address =
                matches!(facts.unit, Unit::Flat | Unit::Segment | Unit::Lds) && !facts.has_word("addtid");
            facts.data = facts.source(follows_address.into());
        }
        facts.add_events(machine);
        facts
    }

    fn add_registers(&mut self, machine: &Machine, inst: &Inst) {
        let name = inst.op.name();
        let has = |part: &str| contains(name, part);
        let lane_mask = |register| Span::new(register, machine.lanes as u16 / 32);
        inst.src
            .into_iter()
            .chain(inst.scales().into_iter().flatten())
            .for_each(|operand| self.reads.add(Span::of(operand)));
        inst.dst.iter().for_each(|&operand| self.writes.add(Span::of(operand)));
        if ["s_addk", "s_mulk", "mac_", "acc_", "2c_", "4c_", "8c_", "v_swap", "v_permlane", "v_writelane"]
            .into_iter()
            .any(has)
        {
            self.reads.add(Span::of(inst.dst[0]));
        }
        if name.starts_with("v_") && has("swap") {
            self.writes.add(Span::of(inst.src[0]));
        }
        if has("cndmask") || has("_co_ci_") {
            self.mask = Span::of(inst.src[2]);
        }
        if has("div_fmas") {
            self.mask = lane_mask(VCC);
        }
        let reads_special = |special| inst.src.contains(&Operand::Special(special));
        if has("div_fmas") || has("cbranch_vcc") || reads_special(Special::Vccz) {
            self.reads.add(lane_mask(VCC));
        }
        let obeys_exec =
            !matches!(self.unit, Unit::Scalar | Unit::ScalarMemory) && !has("readlane") && !has("writelane");
        if obeys_exec || has("exec") || reads_special(Special::Execz) {
            self.reads.add(lane_mask(EXEC));
        }
        if has("exec_b") || has("v_cmpx") || has("v_cmpsx") {
            self.writes.add(lane_mask(EXEC));
        }
        let lds_needs_m0 = self.unit == Unit::Lds && (machine.has(Feature::LdsNeedsM0) || has("addtid"));
        if lds_needs_m0
            || self.loads_to_lds()
            || ["movrel", "s_sendmsg", "ds_append", "ds_consume"].into_iter().any(has)
        {
            self.reads.add(Span::new(M0, 1));
        }
        if has("set_gpr_idx") && !has("off") {
            self.writes.add(Span::new(M0, 1));
        }
    }

    fn add_events(&mut self, machine: &Machine) {
        let registers = Span::of(self.inst.dst[0]);
        let event = |counter, order| Event { counter, order, registers, is_result: true };
        let scalar = if machine.has(Feature::SplitCounters) { Counter::Scalar } else { Counter::Lds };
        let sends_only = (!self.data.is_empty() && registers.is_empty()) || self.name.starts_with("global_wb");
        let memory = if sends_only && machine.has(Feature::Vscnt) { Counter::Store } else { Counter::Load };
        match self.unit {
            Unit::ScalarMemory => self.events.push(event(scalar, Order::None)),
            Unit::Scalar if self.name.starts_with("s_sendmsg_rtn") => self.events.push(event(scalar, Order::None)),
            Unit::Lds => self.events.push(event(Counter::Lds, Order::Lds)),
            // Whether cache invalidations count is not documented, so no wait may rely on it.
            Unit::Buffer if self.name.contains("inv") => {}
            Unit::Buffer | Unit::Segment => self.events.push(event(memory, Order::Memory)),
            Unit::Flat => self.events.extend([event(memory, Order::Memory), event(Counter::Lds, Order::Lds)]),
            _ => {}
        }
        if self.unit == Unit::Buffer && !self.data.is_empty() && machine.has(Feature::StoreDataNeedsExpcnt) {
            self.events.push(Event {
                counter: Counter::Export,
                order: Order::Memory,
                registers: self.data,
                is_result: false,
            });
        }
    }

    pub fn text(&self, machine: &Machine) -> String {
        match &self.partner {
            Some(partner) => print_dual(&machine.target, &self.inst, partner).to_string(),
            None => print(&machine.target, &self.inst).to_string(),
        }
    }

    pub fn source(&self, index: usize) -> Span {
        Span::of(self.inst.src[index])
    }

    pub fn dest(&self) -> Span {
        Span::of(self.inst.dst[0])
    }

    /// The 16-bit immediate, or 0.
    pub fn immediate(&self) -> u16 {
        let number = |operand: &Operand| if let Operand::Imm(number) = operand { Some(*number as u16) } else { None };
        self.inst.src.iter().find_map(number).unwrap_or(0)
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.name.as_bytes().split(|&byte| byte == b'_').any(|part| part == word.as_bytes())
    }

    pub fn is_valu(&self) -> bool {
        self.unit == Unit::Vector
    }

    pub fn is_salu(&self) -> bool {
        self.unit == Unit::Scalar
    }

    pub fn is_vmem(&self) -> bool {
        matches!(self.unit, Unit::Buffer | Unit::Flat | Unit::Segment)
    }

    /// Vector memory or LDS.
    pub fn is_vector_access(&self) -> bool {
        self.is_vmem() || self.unit == Unit::Lds
    }

    pub fn is_dpp(&self) -> bool {
        matches!(self.inst.form, Form::Dpp | Form::Dpp8 | Form::E64Dpp | Form::E64Dpp8)
    }

    /// Whether its operands are halves of registers, which are independent of each other from GFX11.
    pub fn works_on_halves(&self) -> bool {
        self.name.ends_with("16") && !self.has_word("pk")
    }

    pub fn writes_exec(&self) -> bool {
        self.writes.has_any(Span::new(EXEC, 2))
    }

    pub fn loads_to_lds(&self) -> bool {
        self.is_vmem() && (self.has_word("lds") || self.inst.mods.get(Modifier::Lds) != 0)
    }

    /// Whether it waits until nothing is left on a counter.
    pub fn drains(&self, counter: Counter) -> bool {
        self.limits.is_some_and(|limits| limits.get(counter) == Some(0))
    }
}

/// For strings as short as mnemonics, this is several times as fast as `str::contains`.
#[inline]
fn contains(name: &str, part: &str) -> bool {
    let part = part.as_bytes();
    name.as_bytes().windows(part.len()).any(|window| window[..2] == part[..2] && window == part)
}

fn unit_of(name: &str) -> Unit {
    let mut words = name.split('_');
    match (words.next(), words.next()) {
        (Some("s"), Some("load" | "store" | "buffer" | "atomic" | "scratch" | "dcache" | "gl1" | "atc"))
        | (Some("s"), Some("memtime" | "memrealtime" | "prefetch")) => Unit::ScalarMemory,
        (Some("s"), _) => Unit::Scalar,
        (Some("v"), _) => Unit::Vector,
        (Some("ds"), _) => Unit::Lds,
        (Some("buffer" | "tbuffer" | "image"), _) => Unit::Buffer,
        (Some("flat"), _) => Unit::Flat,
        (Some("global" | "scratch"), _) => Unit::Segment,
        _ => Unit::Other,
    }
}

/// Reads names such as `v_mfma_f32_32x32x8_f16`, `v_mfma_i32_32x32x8i8` and `v_wmma_f32_16x16x16_fp8_bf8`.
fn matrix_shape(machine: &Machine, inst: &Inst) -> Option<MatrixShape> {
    if !matches!(inst.op.name().get(..5), Some("v_mfm" | "v_smf" | "v_wmm" | "v_swm")) {
        return None;
    }
    let mut words = inst.op.name().split('_').skip(1).filter(|&word| word != "scale");
    let family = words.next()?;
    let result = Type::parse(words.next()?)?;
    let mut sizes = words.next()?.splitn(3, 'x');
    let (m, depth): (usize, _) = (sizes.next()?.parse().ok()?, sizes.nth(1)?);
    let (k, glued) = depth.split_at(depth.find(char::is_alphabetic).unwrap_or(depth.len()));
    let mut types = [glued].into_iter().chain(words).filter_map(Type::parse);
    let first = types.next().unwrap_or(Type::NONE);
    // Here the types are modifiers, and the two of 8 bits take twice as long as the others.
    let named = |modifier| ["fp8", "bf8"].get(inst.mods.get(modifier) as usize).and_then(|name| Type::parse(name));
    let chosen = inst.op.name().ends_with("f8f6f4").then(|| [Modifier::Cbsz, Modifier::Blgp].map(named));
    let is_mfma = family.contains("mfma");
    let elements = usize::from(Span::of(inst.dst[0]).count) * 64 * 32 / usize::from(result.bits);
    let blocks = if is_mfma { elements / (m * m) } else { 1 };
    let is_xdl = first.bits < 32 || inst.op.name().ends_with("xf32");
    let passes = match m {
        _ if !is_mfma => 0,
        _ if result.bits == 64 => {
            if m == 4 {
                4
            } else {
                8
            }
        }
        _ if chosen.is_some_and(|types| types != [None; 2]) => m as u8 / 2,
        _ if machine.cdna() >= 3 && is_xdl && blocks == 1 => m as u8 / 4,
        _ => m as u8 / 2,
    };
    Some(MatrixShape {
        m,
        k: k.parse().ok()?,
        blocks,
        result,
        inputs: chosen.map_or([first, types.next().unwrap_or(first)], |types| types.map(|of| of.unwrap_or(Type::NONE))),
        passes,
        is_xdl,
    })
}

/// Decodes the instruction at an address in the code object, and gives its size.
pub(crate) fn decode_at(machine: &Machine, image: &Image, address: u64) -> Result<(Facts, u64), Fault> {
    let region = image.regions.iter().find(|region| region.executable && region.range.contains(&address));
    let Some(region) = region.filter(|_| address.is_multiple_of(4)) else {
        return Err(Fault::new(FindingKind::BadAccess, format!("control goes to {address:#x}, which is not code")));
    };
    let bytes = &image.bytes[address as usize..region.range.end as usize];
    let illegal = |error| Fault::new(FindingKind::Illegal, format!("cannot decode the bytes at {address:#x}: {error}"));
    let (inst, size) = decode(&machine.target, bytes).map_err(illegal)?;
    let partner =
        if inst.form == Form::DualX { Some(decode_dual(&machine.target, bytes).map_err(illegal)?.0[1]) } else { None };
    Ok((Facts::new(machine, address, inst, partner), size as u64))
}
