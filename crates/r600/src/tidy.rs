//! Removes what selection leaves behind: dead operations, most copies to variables, and empty branches.

use wavecc_isa::r600::Op;

use crate::builder::inverse;
use crate::mir::{ANY_CHANNEL, Code, Datum, Inst, Kind, NONE, Reg};
use crate::refill;

#[derive(Default)]
pub struct Tidier {
    is_live: Vec<bool>,
    pending: Vec<u32>,
    /// For each register, the last instruction that reads it.
    last_read: Vec<u32>,
    /// For each register, the last instruction so far that reads or writes it.
    last_touch: Vec<u32>,
    renamed: Vec<Reg>,
}

/// The variable and the source of a copy, unless it is part of the private array.
fn as_copy(code: &Code, inst: &Inst) -> Option<(Reg, Option<Reg>)> {
    let is_copy = inst.kind == Kind::Alu(Op::Mov) && inst.reads == 0 && code.regs[inst.result as usize].is_variable;
    is_copy.then(|| (inst.result, code.sources(inst)[0].as_reg()))
}

impl Tidier {
    pub fn run(&mut self, code: &mut Code) {
        self.remove_dead(code);
        if code.insts.iter().any(|inst| inst.kind.is_marker()) {
            self.find_last_reads(code);
            self.copy_before_breaks(code);
            self.find_last_reads(code);
            self.coalesce(code);
            remove_empty_branches(code);
        }
    }

    fn remove_dead(&mut self, code: &mut Code) {
        refill(&mut self.is_live, code.insts.len(), false);
        let is_root = |inst: &Inst| inst.writes != 0 || inst.results == 0;
        self.pending.extend((0..).zip(&code.insts).filter(|(_, inst)| is_root(inst)).map(|(index, _)| index));
        if code.array_gprs > 0 {
            let elements = code.regs.iter().filter(|info| info.is_variable && info.fixed_gpr.is_some());
            self.pending.extend(elements.map(|info| info.definition));
        }
        while let Some(index) = self.pending.pop() {
            if self.is_live.get_mut(index as usize).is_some_and(|is_live| !std::mem::replace(is_live, true)) {
                let inst = &code.insts[index as usize];
                self.pending.push(inst.earlier_definition);
                self.pending.extend(code.source_regs(inst).map(|reg| code.regs[reg as usize].definition));
            }
        }
        self.sweep(code);
    }

    fn sweep(&self, code: &mut Code) {
        let mut is_live = self.is_live.iter();
        code.insts.retain(|_| is_live.next() == Some(&true));
    }

    fn find_last_reads(&mut self, code: &mut Code) {
        refill(&mut self.last_read, code.regs.len(), 0);
        for index in 0..code.insts.len() {
            let inst = code.insts[index];
            code.source_regs(&inst).for_each(|reg| self.last_read[reg as usize] = index as u32);
            inst.results().for_each(|reg| code.regs[reg as usize].definition = index as u32);
        }
    }

    /// A loop that ends in a test and then copies can copy first, if the lanes that leave have no use for the old values.
    fn copy_before_breaks(&self, code: &mut Code) {
        for end in 0..code.insts.len() {
            if code.insts[end].kind != Kind::EndLoop {
                continue;
            }
            let Some(test) = code.insts[..end].iter().rposition(|inst| inst.kind != Kind::Alu(Op::Mov)) else {
                continue;
            };
            let is_spent = |reg: Reg| {
                (self.last_read[reg as usize] as usize) < end
                    && code.source_regs(&code.insts[test]).all(|read| read != reg)
            };
            let can_move = |inst: &Inst| inst.reads == 0 && is_spent(inst.result);
            if matches!(code.insts[test].kind, Kind::BreakIf(_)) && code.insts[test + 1..end].iter().all(can_move) {
                code.insts[test..end].rotate_left(1);
            }
        }
    }

    /// Has an operation write a variable itself, where its result is read only between the same two markers.
    /// Selection copies to a variable at most once there.
    fn coalesce(&mut self, code: &mut Code) {
        refill(&mut self.is_live, code.insts.len(), true);
        refill(&mut self.last_touch, code.regs.len(), 0);
        refill(&mut self.renamed, code.regs.len(), NONE);
        let mut start = 0;
        while start < code.insts.len() {
            let length = code.insts[start..].iter().position(|inst| inst.kind.is_marker());
            let end = length.map_or(code.insts.len(), |length| start + length + 1);
            (start..end).for_each(|index| self.visit(code, index, start as u32..end as u32));
            start = end;
        }
        for operand in &mut code.operands {
            if let Some(reg) = operand.as_reg().filter(|&reg| self.renamed[reg as usize] != NONE) {
                operand.datum = Datum::Reg(self.renamed[reg as usize]);
            }
        }
        self.sweep(code);
    }

    fn visit(&mut self, code: &mut Code, index: usize, region: std::ops::Range<u32>) {
        let inst = code.insts[index];
        if let Some((variable, Some(source))) = as_copy(code, &inst) {
            let info = code.regs[source as usize];
            let is_free = !info.is_variable && info.channel == ANY_CHANNEL && self.renamed[source as usize] == NONE;
            let is_local = region.contains(&info.definition) && region.contains(&self.last_read[source as usize]);
            if is_free && is_local && self.last_touch[variable as usize] <= info.definition {
                code.insts[info.definition as usize].result = variable;
                (self.renamed[source as usize], self.is_live[index]) = (variable, false);
            }
        }
        code.source_regs(&inst).chain(inst.results()).for_each(|reg| self.last_touch[reg as usize] = index as u32);
    }
}

fn remove_empty_branches(code: &mut Code) {
    let mut kept = 0;
    for index in 0..code.insts.len() {
        let inst = code.insts[index];
        if inst.kind == Kind::EndIf && code.insts[kept - 1].kind == Kind::Else {
            kept -= 1;
        }
        match (code.insts[..kept].last().map(|last| last.kind), inst.kind) {
            (Some(Kind::If(_)), Kind::EndIf) => kept -= 1,
            (Some(Kind::If(op)), Kind::Else) if let Some((op, swaps)) = inverse(op) => {
                code.insts[kept - 1].kind = Kind::If(op);
                if swaps {
                    code.operands[code.insts[kept - 1].source_range()].reverse();
                }
            }
            _ => {
                code.insts[kept] = inst;
                kept += 1;
            }
        }
    }
    code.insts.truncate(kept);
}
