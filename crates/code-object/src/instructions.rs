//! What this crate needs to know about instructions: where they start, where they branch, and how to print one with a
//! symbol in the place of a number.

use wavecc_isa::{Form, Inst, Op, Operand, Parsed, Target, Type};

/// Stands in for a relocated literal. It is no inline constant, and nothing else in an instruction prints like it.
pub(crate) const PLACEHOLDER: u32 = 0x7ea5_e1f3;

/// An instruction, or up to four bytes that are none.
pub(crate) struct Decoded {
    pub offset: u64,
    pub end: u64,
    pub inst: Option<Inst>,
    /// The second half of a VOPD pair.
    pub dual: Option<Inst>,
}

pub(crate) fn decode_all(target: &Target, section: &[u8], start: u64, end: u64) -> Vec<Decoded> {
    let (mut decoded, mut offset) = (Vec::new(), start);
    while offset < end {
        let bytes = &section[offset as usize..end as usize];
        let (inst, dual, size) = match wavecc_isa::decode(target, bytes) {
            Ok((inst, size)) if inst.form != Form::DualX => (Some(inst), None, size),
            _ => wavecc_isa::decode_dual(target, bytes)
                .map_or((None, None, bytes.len().min(4)), |([x, y], size)| (Some(x), Some(y), size)),
        };
        decoded.push(Decoded { offset, end: offset + size as u64, inst, dual });
        offset += size as u64;
    }
    decoded
}

/// Which source of an operation is a branch offset.
pub(crate) fn label_operand(op: Op) -> Option<usize> {
    op.info().src.iter().position(|operand| operand.ty == Type::Label)
}

impl Decoded {
    pub fn branch_target(&self) -> Option<u64> {
        let inst = self.inst?;
        let Operand::Imm(dwords) = inst.src[label_operand(inst.op)?] else { return None };
        self.end.checked_add_signed(4 * i64::from(dwords as i16))
    }

    /// Whether the instruction's text would give `bytes` again. Decoding ignores unused bits, as the hardware does.
    pub fn is_canonical(&self, target: &Target, bytes: &[u8]) -> bool {
        let mut encoded = Vec::new();
        self.inst.is_some_and(|inst| Parsed { inst, dual: self.dual }.encode(target, &mut encoded).is_ok())
            && encoded == bytes
    }

    /// A few instructions that no compiler makes print as something that assembles to other bytes, or to none.
    pub fn reads_back(target: &Target, text: &str, bytes: &[u8]) -> bool {
        let mut encoded = Vec::new();
        wavecc_isa::parse(target, text).is_ok_and(|parsed| parsed.encode(target, &mut encoded).is_ok())
            && encoded == bytes
    }

    /// `expression` replaces the branch offset or the literal.
    pub fn print(&self, target: &Target, expression: Option<&str>) -> Option<String> {
        let mut halves = [self.inst?, self.dual.or(self.inst)?];
        let operands = halves.iter_mut().flat_map(|half| &mut half.src);
        operands
            .filter(|operand| matches!(operand, Operand::Literal(_)) && expression.is_some())
            .for_each(|operand| *operand = Operand::Literal(PLACEHOLDER));
        let [first, second] = &halves;
        let text = match self.dual {
            Some(_) => wavecc_isa::print_dual(target, first, second).to_string(),
            None => wavecc_isa::print(target, first).to_string(),
        };
        let placeholder = format!("{PLACEHOLDER:#x}");
        match expression {
            None => Some(text),
            Some(label) if label_operand(first.op).is_some() => Some(format!("{} {label}", text.rsplit_once(' ')?.0)),
            Some(expression) => text.contains(&placeholder).then(|| text.replace(&placeholder, expression)),
        }
    }
}

/// Whether an operand that starts with this word would be taken for a register or a modifier, and not for a symbol.
pub(crate) fn is_reserved(target: &Target, name: &str) -> bool {
    let parsed = wavecc_isa::parse_with(target, &format!("v_mov_b32 v0, {name}"), &|_| Some(PLACEHOLDER.into()));
    !parsed.is_ok_and(|parsed| parsed.inst.src[0] == Operand::Literal(PLACEHOLDER))
}

/// An address that code works out from its own.
pub(crate) struct PcRelativeAddress {
    /// The offset that `s_getpc_b64` gives.
    pub pc: u64,
    pub distance: u64,
    /// The offsets of the distance's low and high half.
    pub fields: [u64; 2],
}

/// Recognises `s_getpc_b64`, `s_add_u32`, `s_addc_u32` at the start of `code`, with any waits between them.
pub(crate) fn pc_relative_address(code: &[Decoded]) -> Option<PcRelativeAddress> {
    let getpc = code[0].inst.filter(|inst| inst.op == Op::SGetpcB64)?;
    let Operand::Sgpr { index, .. } = getpc.dst[0] else { return None };
    let addition = |op, index| {
        code.iter().take(8).find_map(|decoded| match decoded.inst.filter(|inst| inst.op == op)?.src {
            [register, Operand::Literal(half), ..] if register == Operand::Sgpr { index, dwords: 1 } => {
                Some((decoded.end - 4, u64::from(half)))
            }
            _ => None,
        })
    };
    let (low, high) = (addition(Op::SAddU32, index)?, addition(Op::SAddcU32, index + 1)?);
    Some(PcRelativeAddress { pc: code[0].end, distance: high.1 << 32 | low.1, fields: [low.0, high.0] })
}

/// Zero if the processor does not have the instruction.
fn word(target: &Target, inst: Inst) -> [u8; 4] {
    let mut bytes = Vec::new();
    _ = wavecc_isa::encode(target, &inst, &mut bytes);
    bytes.try_into().unwrap_or_default()
}

pub(crate) fn nop_word(target: &Target) -> [u8; 4] {
    word(target, Inst::new(Op::SNop, &[], &[Operand::Imm(0)]))
}

pub(crate) fn code_end_word(target: &Target) -> [u8; 4] {
    word(target, Inst::new(Op::SCodeEnd, &[], &[]))
}
