//! Lowers scalar and vector arithmetic: finds the operation, and works out which bits each operand means.

use crate::alu::{Class, Operation, Role, Type};
use crate::machine::arithmetic::Part;
use crate::machine::bulk::Bulk;
use crate::machine::code::Action;
use crate::machine::lanes::Dpp;
use crate::machine::operand::{Dest, Place, Rest, Source};
use crate::registers::{EXEC, SCC, Span, VCC};
use crate::rules::{Facts, Machine};
use wavecc_isa::{Form, Inst, Modifier, Operand};

pub(super) fn lower(machine: &Machine, facts: &Facts) -> Option<Action> {
    let (inst, name) = (&facts.inst, &facts.name[2..]);
    // `v_s_rcp_f32` and its like are vector operations on scalar registers.
    if facts.is_salu() || name.starts_with("s_") {
        return scalar(inst, name.trim_start_matches("s_")).map(Action::Scalar);
    }
    let mut parts = vector(machine, inst)?;
    if let Some(partner) = &facts.partner {
        parts.extend(vector(machine, partner)?);
    }
    let field = |modifier| inst.mods.get(modifier);
    let is_dpp8 = matches!(inst.form, Form::Dpp8 | Form::E64Dpp8);
    let dpp = facts.is_dpp().then(|| Dpp {
        control: field(if is_dpp8 { Modifier::Dpp8 } else { Modifier::DppCtrl }),
        is_dpp8,
        row_mask: field(Modifier::RowMask) as u8,
        bank_mask: field(Modifier::BankMask) as u8,
        bound_control: field(Modifier::BoundCtrl) != 0,
        fetch_inactive: field(Modifier::Fi) != 0,
    });
    Some(Action::Vector(parts, dpp))
}

fn find(inst: &Inst, name: &str, is_scalar: bool) -> Option<Operation> {
    let name = if name.starts_with("movrel") { format!("mov{}", &name[name.rfind('_')?..]) } else { name.to_owned() };
    let mut operation = Operation::find(&name, is_scalar)?;
    (operation.clamp, operation.omod) = (inst.mods.clamp, inst.mods.omod);
    if name.starts_with("bitop3") {
        operation.detail = inst.mods.get(Modifier::Bitop3) as u8;
    }
    Some(operation)
}

/// One source per input. `operand` is given the number of each explicit one, its type, and the operand itself.
fn sources(
    inst: &Inst,
    operation: &Operation,
    flag: Place,
    operand: impl Fn(usize, Type, Operand) -> Source,
) -> [Source; 4] {
    let mut explicit = inst.src.into_iter().enumerate();
    std::array::from_fn(|input| match (operation.inputs[input], operation.roles[input]) {
        (Type::NONE, _) => Source::ZERO,
        (of, Role::Flag) => Source::new(flag, of),
        (of, Role::Accumulator) => operand(3, of, inst.dst[0]),
        (of, Role::Operand) => explicit.next().map_or(Source::ZERO, |(index, source)| operand(index, of, source)),
    })
}

fn bit(mask: u8, index: usize) -> bool {
    mask >> index & 1 != 0
}

fn copy(from: Source, to: Dest) -> Option<Part> {
    let operation = Operation::find(&format!("mov_b{}", to.bits), false)?;
    Some(Part::new(operation, [from, Source::ZERO, Source::ZERO, Source::ZERO], Some(to)))
}

fn scalar(inst: &Inst, name: &str) -> Option<Vec<Part>> {
    let operation = find(inst, &name.replace("_saveexec", "").replace("_wrexec", ""), true)?;
    let operand = |index, of: Type, operand| {
        Source::of(operand, of, of).modified(of.sign(), bit(inst.mods.abs, index), bit(inst.mods.neg, index))
    };
    let bits = operation.result.bits;
    let dest = (bits > 0).then(|| Dest::of(inst.dst[0], bits));
    let mut part = Part::new(operation, sources(inst, &operation, Place::Scalar(SCC), operand), dest);
    if !name.contains("exec") {
        return Some(vec![part]);
    }
    part.sources[1] = Source::new(Place::Scalar(EXEC), operation.result);
    let saved = if name.contains("wrexec") { part } else { copy(part.sources[1], dest?)? };
    Some(vec![saved, Part { dest: Some(Dest::whole(EXEC, bits)), ..part }])
}

fn vector(machine: &Machine, inst: &Inst) -> Option<Vec<Part>> {
    let name = &inst.op.name()[2..];
    if let Some(name) = name.strip_prefix("pk_") {
        return [false, true].into_iter().map(|high| packed_half(inst, name, high)).collect();
    }
    if name.starts_with("swap") {
        let of = Type::parse(name.rsplit('_').next()?)?;
        let side = |operand, index| Dest {
            bits: of.bits,
            ..Dest::half(Span::of(operand).first, bit(inst.mods.op_sel, index), Rest::Keep)
        };
        let (one, other) = (side(inst.dst[0], 3), side(inst.src[0], 0));
        let read = |side: Dest| Source::new(Place::Vector(side.register), of).shifted(side.shift);
        return Some(vec![copy(read(one), other)?, copy(read(other), one)?]);
    }
    if let Some(format) = name.strip_prefix("cvt_pk_f32_") {
        let low = plain(machine, inst, &format!("cvt_f32_{format}"))?;
        let mut high = Part { dest: Some(Dest::whole(low.dest?.register + 1, 32)), ..low };
        high.sources[0] = low.sources[0].shifted(8);
        return Some(vec![low, high]);
    }
    Some(vec![plain(machine, inst, name)?])
}

/// The lowest bit and the width of what an SDWA selector picks.
fn sdwa_field(selector: u32) -> (u8, u8) {
    match selector as u8 {
        byte @ 0..4 => (8 * byte, 8),
        word @ 4..6 => (16 * (word - 4), 16),
        _ => (0, 32),
    }
}

fn plain(machine: &Machine, inst: &Inst, name: &str) -> Option<Part> {
    let mods = &inst.mods;
    let mut operation = find(inst, name, false)?;
    let (is_mix, is_dot) = (name.contains("_mix"), name.starts_with("dot"));
    if is_mix {
        (0..3)
            .for_each(|input| operation.inputs[input] = if bit(mods.op_sel_hi, input) { Type::F16 } else { Type::F32 });
    }
    let has_signs = is_dot && name.contains("_iu");
    if has_signs {
        operation.detail = mods.neg;
    }
    let operand = |index: usize, of: Type, operand| {
        let (abs, neg) =
            (bit(mods.abs, index) || (is_mix && bit(mods.neg_hi, index)), bit(mods.neg, index) && !has_signs);
        if is_dot && index < 2 {
            let source = Source::of(operand, of, operation.element());
            let is_vop3p = mods.op_sel_hi != 0;
            return source.modified(0x8000, abs, neg).modified(
                0x8000_0000,
                abs,
                if is_vop3p { bit(mods.neg_hi, index) } else { neg },
            );
        }
        let mut source = Source::of(operand, of, of).modified(of.sign(), abs, neg);
        if inst.form == Form::Sdwa && index < 2 {
            let (shift, bits) = sdwa_field(mods.get([Modifier::Src0Sel, Modifier::Src1Sel][index]));
            let class = if bit(mods.get(Modifier::Sext) as u8, index) { Class::Signed } else { Class::Unsigned };
            (source.shift, source.field) = (shift, Type { class, bits });
        } else if matches!(of.class, Class::Fp8 | Class::Bf8) {
            source = source.shifted(8 * mods.get(Modifier::ByteSel) as u8 + 16 * (mods.op_sel & 1));
        } else if bit(mods.op_sel, index) && (of.bits == 16 || name.starts_with("align")) {
            source = source.shifted(16);
        }
        source
    };
    let mask = if name.starts_with("div_fmas") { VCC } else { Dest::of(inst.src[2], 1).register };
    let flag = if name.starts_with("div_fmas") || Span::of(inst.src[2]).is_scalar() {
        Place::MaskBit(mask)
    } else {
        Place::Constant(0)
    };
    let has_dest = operation.result != Type::NONE;
    let mut part = Part::new(
        operation,
        sources(inst, &operation, flag, operand),
        has_dest.then(|| dest(machine, inst, name, operation.result)),
    );
    if name.starts_with("mbcnt") {
        part.sources[2] = Source::new(Place::LanesBelow, Type::U32).shifted(if name.contains("hi") { 32 } else { 0 });
    }
    part.flags = operation.sets_flag().then(|| Dest::of(inst.dst[usize::from(has_dest)], 1).register);
    part.flags_to_exec = name.starts_with("cmpx") || name.starts_with("cmpsx");
    part.bulk = Bulk::find(name).filter(|_| inst.form != Form::Sdwa && !mods.clamp && mods.omod == 0);
    Some(part)
}

fn dest(machine: &Machine, inst: &Inst, name: &str, result: Type) -> Dest {
    let (mods, register) = (&inst.mods, Span::of(inst.dst[0]).first);
    match result.bits {
        _ if inst.form == Form::Sdwa && !inst.op.info().has(wavecc_isa::Trait::WholeDst) => {
            let (shift, bits) = sdwa_field(mods.get(Modifier::DstSel));
            let rest = [Rest::Zero, Rest::Sign, Rest::Keep][mods.get(Modifier::DstUnused).min(2) as usize];
            Dest { register, shift, bits, rest }
        }
        8 => Dest {
            register,
            shift: 8 * (mods.get(Modifier::DstByte) as u8 | mods.op_sel >> 2),
            bits: 8,
            rest: Rest::Keep,
        },
        16 => {
            // GFX9 keeps the other half only in the operations that have op_sel, and in those that accumulate.
            let selects = [
                "mad_",
                "mac_",
                "madak",
                "madmk",
                "fma",
                "div_fixup",
                "min3",
                "max3",
                "med3",
                "cvt_pk",
                "bitop3",
                "ashr_pk",
            ];
            let is_new = selects.iter().any(|stem| name.starts_with(stem)) || name.ends_with("nc_i16");
            let keeps = machine.generation > 9 || (machine.generation == 9 && is_new && !name.contains("legacy"));
            Dest::half(
                register,
                bit(mods.op_sel, 3) || name.contains("mixhi"),
                if keeps { Rest::Keep } else { Rest::Zero },
            )
        }
        bits => Dest::whole(register, bits),
    }
}

fn packed_half(inst: &Inst, name: &str, high: bool) -> Option<Part> {
    let mods = &inst.mods;
    let operation = find(inst, name, false)?;
    let (of, register) = (operation.result, Span::of(inst.dst[0]).first);
    let (select, neg) = match (name, high) {
        ("mov_b32", _) => (mods.op_sel, 0),
        (_, false) => (mods.op_sel, mods.neg),
        ("fmac_f16", true) => (15, 0),
        (_, true) => (mods.op_sel_hi, mods.neg_hi),
    };
    let operand = |index, input: Type, operand| {
        let source = Source::of(operand, input, input).shifted(if bit(select, index) { of.bits } else { 0 });
        source.modified(of.sign(), false, bit(neg, index))
    };
    let mut sources = sources(inst, &operation, Place::Constant(0), operand);
    if name == "mov_b32" && high {
        sources[0] = operand(1, of, inst.src[1]);
    }
    let dest = if of.bits == 32 {
        Dest::whole(register + u16::from(high), 32)
    } else {
        Dest::half(register, high, Rest::Keep)
    };
    Some(Part { bulk: Bulk::find(name).filter(|_| !mods.clamp), ..Part::new(operation, sources, Some(dest)) })
}
