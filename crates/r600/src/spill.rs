//! Moves long-lived values to scratch memory, for the rare kernel that keeps more alive than 124 GPRs hold.
//!
//! A spilled register is stored after each write and fetched again for each read.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use wavecc_isa::r600::{Chip, Op};

use crate::builder::Builder;
use crate::mir::{Code, Datum, Inst, Kind, NONE, Operand, Reg};

/// A register that lives no longer than this gains nothing from being spilled.
const SHORTEST: u32 = 16;

/// Spills until about `budget` registers are live at a time, and says how many it spilled.
pub fn run(chip: &Chip, code: &mut Code, budget: u32) -> u32 {
    let (mut elements, before) = (vec![NONE; code.regs.len()], code.scratch_elements);
    let (mut live, mut spilled) = (BTreeSet::new(), BTreeSet::new());
    for (start, end, reg) in intervals(code) {
        while live.first().is_some_and(|&(end, _, _)| end <= start) {
            live.pop_first();
        }
        live.insert((end, start, reg));
        let Some((end, start, victim)) = (live.len() > budget as usize).then(|| live.pop_last()).flatten() else {
            continue;
        };
        // An element is free again once its last value has died.
        let reusable = spilled.first().copied().filter(|&(ended, _)| ended < start);
        let element =
            reusable.inspect(|entry| _ = spilled.remove(entry)).map_or(code.scratch_elements, |(_, element)| element);
        code.scratch_elements = code.scratch_elements.max(element + 1);
        spilled.insert((end, element));
        elements[victim as usize] = element;
    }
    if code.scratch_elements > before {
        let insts = std::mem::take(&mut code.insts);
        let mut builder = Builder::new(chip, code);
        insts.into_iter().for_each(|inst| rewrite(&mut builder, inst, &elements));
    }
    elements.iter().filter(|&&element| element != NONE).count() as u32
}

/// The start, end and name of each register worth spilling, by start. A loop that reads one keeps it to its end.
fn intervals(code: &Code) -> Vec<(u32, u32, Reg)> {
    let mut spans: Vec<_> = (0..code.regs.len() as Reg).map(|reg| (NONE, 0, reg)).collect();
    let mut loops: Vec<(u32, Vec<Reg>)> = Vec::new();
    for (index, inst) in (0..).zip(&code.insts) {
        for reg in code.source_regs(inst).chain(inst.results()) {
            let span = &mut spans[reg as usize];
            (span.0, span.1) = (span.0.min(index), index);
            loops.iter_mut().find(|(start, _)| *start > span.0).into_iter().for_each(|(_, kept)| kept.push(reg));
        }
        match inst.kind {
            Kind::Loop => loops.push((index, Vec::new())),
            Kind::EndLoop => {
                loops.pop().into_iter().flat_map(|(_, kept)| kept).for_each(|reg| spans[reg as usize].1 = index)
            }
            _ => {}
        }
    }
    spans.retain(|&(start, end, reg)| {
        start.saturating_add(SHORTEST) < end && code.regs[reg as usize].fixed_gpr.is_none()
    });
    spans.sort_unstable();
    spans
}

fn rewrite(builder: &mut Builder, mut inst: Inst, elements: &[u32]) {
    let element = |reg: Reg| elements.get(reg as usize).copied().filter(|&element| element != NONE);
    builder.start_block();
    // These need their sources in set channels, which the register keeps for them.
    let is_particular = matches!(inst.kind, Kind::Write(_) | Kind::Gang(_))
        || matches!(inst.kind, Kind::Fetch(_)) && inst.source_range().len() > 1;
    for at in inst.source_range().filter(|_| !is_particular) {
        if let Some(element) = builder.code.operands[at].as_reg().and_then(element) {
            builder.code.operands[at].datum = builder.read_scratch(element.into()).datum;
        }
    }
    let stores: SmallVec<[u32; 4]> = inst.results().map(|reg| element(reg).unwrap_or(NONE)).collect();
    if stores.first().is_some_and(|&element| element != NONE) && builder.code.regs[inst.result as usize].is_variable {
        inst.result = builder.code.new_reg(crate::mir::ANY_CHANNEL);
    }
    builder.code.insts.push(inst);
    for (reg, element) in inst.results().zip(stores).filter(|&(_, element)| element != NONE) {
        let copy = builder.fresh(Kind::Alu(Op::Mov), &[Operand::of(Datum::Reg(reg))]);
        builder.write_scratch(element.into(), copy);
    }
}
