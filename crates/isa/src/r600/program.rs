//! Decodes a whole kernel: its control-flow program, and the clause that each step starts.

use super::{Family, Field, Format, Instruction, Op, Slots, Source, Stream};

/// The index of the fifth slot.
pub const TRANS: usize = 4;

/// Operations that read their sources together and then write together.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub address: u32,
    pub ops: Vec<Instruction>,
    /// Padded to whole pairs.
    pub literals: Vec<u32>,
}

#[derive(Clone, Debug)]
pub enum Clause {
    None,
    Alu(Vec<Bundle>),
    Fetch(Vec<Instruction>),
}

/// An instruction of the control-flow program.
#[derive(Clone, Debug)]
pub struct Step {
    pub inst: Instruction,
    pub clause: Clause,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub steps: Vec<Step>,
}

/// Why bytes are not a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub address: u32,
    pub message: &'static str,
}

impl Bundle {
    /// The slot of each operation, given where each can run. The encoding does not name slots: an operation takes that
    /// of its channel unless it cannot run there or comes too late for it.
    pub fn slots(&self, allowed: impl Fn(Op) -> Slots) -> impl Iterator<Item = usize> {
        let mut next = 0;
        self.ops.iter().map(move |inst| {
            let channel = inst.get(Field::Channel) as usize;
            let slot = match allowed(inst.op()) {
                Slots::Trans => TRANS,
                Slots::Any if channel < next => TRANS,
                _ => channel,
            };
            next = slot + 1;
            slot
        })
    }
}

struct Reader<'a> {
    family: Family,
    code: &'a [u8],
}

impl Reader<'_> {
    fn rest(&self, address: u32) -> &[u8] {
        self.code.get(8 * address as usize..).unwrap_or_default()
    }

    fn instruction(&self, stream: Stream, address: u32) -> Result<Instruction, Malformed> {
        let bytes = self.rest(address);
        let message =
            if bytes.len() < 8 { "this lies beyond the kernel's end" } else { "these bytes are no instruction" };
        Instruction::decode(self.family, stream, bytes).ok_or(Malformed { address, message })
    }

    fn bundle(&self, address: u32, end: u32) -> Result<Bundle, Malformed> {
        let mut bundle = Bundle { address, ..Bundle::default() };
        let (mut next, mut literals) = (address, 0);
        while !bundle.ops.last().is_some_and(|inst| inst.is(Field::Last)) {
            if next == end || bundle.ops.len() > TRANS {
                return Err(Malformed { address, message: "this bundle has no last operation" });
            }
            let inst = self.instruction(Stream::Alu, next)?;
            for source in inst.sources() {
                if let Source::Literal(index) = source {
                    literals = literals.max(usize::from(index | 1) + 1);
                }
            }
            bundle.ops.push(inst);
            next += 1;
        }
        let bytes = self.rest(next).get(..4 * literals).filter(|_| next + literals as u32 / 2 <= end);
        let bytes = bytes.ok_or(Malformed { address, message: "this bundle's literals lie outside its clause" })?;
        bundle.literals.extend(bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)));
        Ok(bundle)
    }

    /// The clause that an instruction starts, and its address.
    fn clause(&self, inst: &Instruction) -> Result<(Clause, u32), Malformed> {
        if let Some(count) = inst.fetch_count() {
            let start = inst.get(Field::Address);
            let fetches = (0..count).map(|index| self.instruction(Stream::Fetch, start.saturating_add(2 * index)));
            return Ok((Clause::Fetch(fetches.collect::<Result<_, _>>()?), start));
        }
        if inst.format() != Format::Clause || inst.op() == Op::AluExt {
            return Ok((Clause::None, u32::MAX));
        }
        let start = inst.get(Field::ClauseAddress);
        let (mut next, end, mut bundles) = (start, start + inst.get(Field::AluCount) + 1, Vec::new());
        while next < end {
            let bundle = self.bundle(next, end)?;
            next += (bundle.ops.len() + bundle.literals.len() / 2) as u32;
            bundles.push(bundle);
        }
        Ok((Clause::Alu(bundles), start))
    }
}

impl Program {
    /// The control-flow program reaches to the first clause, or to the end of `code`.
    pub fn decode(family: Family, code: &[u8]) -> Result<Program, Malformed> {
        let reader = Reader { family, code };
        let (mut steps, mut end) = (Vec::new(), code.len().div_ceil(8) as u32);
        while (steps.len() as u32) < end {
            let inst = reader.instruction(Stream::Control, steps.len() as u32)?;
            let (clause, start) = reader.clause(&inst)?;
            end = end.min(start);
            steps.push(Step { inst, clause });
        }
        Ok(Program { steps })
    }

    pub fn bundles(&self) -> impl Iterator<Item = &Bundle> {
        self.steps.iter().flat_map(|step| if let Clause::Alu(bundles) = &step.clause { &bundles[..] } else { &[] })
    }
}
