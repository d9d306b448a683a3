//! Verifies an allocation with regalloc2's symbolic checker.
//!
//! Each piece is a virtual register, and a copy made by a `Build` is the same one as its source. The checker has too
//! few physical registers, so every place is shown as one of its stack slots. Alignment, pins and ties are checked
//! here directly.

use crate::function::{Function, Inst, Role, Value};
use crate::view::{View, empty_machine};
use crate::{Allocation, Move, Place, RegSet, Registers};
use regalloc2::{Edit, Operand, Output, PReg, ProgPoint, RegClass, SpillSlot, VReg};
use std::collections::BTreeMap;

/// Returns what is wrong with the allocation, if anything.
pub fn check(f: &Function, registers: &Registers, allocation: &Allocation) -> Result<(), String> {
    check_constraints(f, registers, allocation)?;
    let mut model = Model {
        f,
        allocation,
        view: View::default(),
        output: Output::default(),
        values: vec![None; f.piece_count],
        params: allocation.params.iter().copied().collect(),
        constants: BTreeMap::new(),
        externals: Vec::new(),
    };
    model.define_constants();
    (0..f.blocks.len()).for_each(|block| model.add_block(block));
    let Model { view, mut output, .. } = model;
    output.inst_alloc_offsets = view.operands.starts().collect();
    let machine = empty_machine();
    let mut checker = regalloc2::checker::Checker::new(&view, &machine);
    checker.prepare(&output);
    checker.run().map_err(|errors| format!("{errors:?}").chars().take(600).collect())
}

fn check_constraints(f: &Function, registers: &Registers, allocation: &Allocation) -> Result<(), String> {
    let run = |operand: usize| {
        let first = u32::from(allocation.register(operand));
        RegSet::range(first..first + f.reg(operand).dwords())
    };
    let mut allowed = registers.usable;
    for (index, inst) in f.insts.iter().enumerate() {
        if matches!(inst.role, Role::Build | Role::Params | Role::Edge) {
            continue;
        }
        for (operand, reg) in f.regs(inst.defs().start..inst.uses().end) {
            let first = allocation.register(operand);
            let pin = f.operands[operand].pin.inspect(|_| allowed |= run(operand));
            if !pin.map_or(u32::from(first) % registers.align(reg.dwords()) == 0, |pin| pin == first) {
                return Err(format!("instruction {index} has {reg:?} at register {first}"));
            }
        }
        let (def, mut uses) = (inst.defs().start, inst.uses());
        if inst.role.is_tied() && uses.next_back().is_some_and(|tied| run(tied) != run(def)) {
            return Err(format!("instruction {index} is not tied"));
        }
        // Pins that overlap were asked for.
        let is_free = |def: usize, operand: usize| f.operands[def].pin.and(f.operands[operand].pin).is_none();
        let overlaps =
            |operand| inst.defs().any(|def| is_free(def, operand) && run(def) & run(operand) != RegSet::EMPTY);
        if inst.role.clobbers_early() && uses.any(overlaps) {
            return Err(format!("instruction {index} overwrites a use"));
        }
    }
    (allocation.used - allowed).first().map_or(Ok(()), |reg| Err(format!("register {reg} is not usable")))
}

struct Model<'a> {
    f: &'a Function,
    allocation: &'a Allocation,
    view: View,
    output: Output,
    /// The virtual register of each piece, unless its value is undefined.
    values: Vec<Option<VReg>>,
    params: BTreeMap<u32, Place>,
    /// Each constant waits in a place of its own from the start. External values do so for one instruction.
    constants: BTreeMap<u32, (usize, VReg)>,
    externals: Vec<u32>,
}

impl Model<'_> {
    fn slot(&self, place: Place) -> regalloc2::Allocation {
        let (index, kind) = match place {
            Place::Reg(reg) => (reg as usize, 0),
            Place::Slot(slot) => (slot as usize, 1),
            Place::Const(bits) => (self.constants.get(&bits).map_or(self.constants.len(), |known| known.0), 2),
            Place::External(token) => (self.externals.iter().take_while(|&&other| other != token).count(), 3),
        };
        regalloc2::Allocation::stack(SpillSlot::new(index * 4 + kind))
    }

    fn operand(&mut self, operand: Operand, place: Place) {
        self.view.operands.items.push(operand);
        self.output.allocs.push(self.slot(place));
    }

    /// Adds an instruction that writes a new value to a place.
    fn define(&mut self, place: Place) -> VReg {
        let vreg = self.view.new_vreg(RegClass::Int);
        self.operand(Operand::any_def(vreg), place);
        self.view.operands.end_list();
        vreg
    }

    fn define_constants(&mut self) {
        for operand in &self.f.operands {
            if let Value::Const(bits) = operand.value
                && !self.constants.contains_key(&bits)
            {
                let vreg = self.define(Place::Const(bits));
                self.constants.insert(bits, (self.constants.len(), vreg));
            }
        }
    }

    /// The values that a `Build` or an `Edge` copies.
    fn sources(&mut self, inst: Inst) -> Vec<Option<VReg>> {
        self.externals.clear();
        let f = self.f;
        let source = |value| match value {
            Value::Reg(reg) => self.values[reg.first_piece() as usize],
            Value::Const(bits) => Some(self.constants[&bits].1),
            Value::External(token) => {
                self.externals.push(token);
                Some(self.define(Place::External(token)))
            }
            Value::Undef => None,
        };
        f.dwords(inst.uses()).map(source).collect()
    }

    fn add_moves(&mut self, inst: usize) {
        let point = ProgPoint::before(regalloc2::Inst::new(self.view.operands.count()));
        // The checker forbids a move between slots, so each passes through a register.
        let [first, second] = [0, 1].map(|index| regalloc2::Allocation::reg(PReg::new(index, RegClass::Int)));
        for &step in self.allocation.moves_before(inst) {
            let hops = match step {
                Move::Copy { to, from } => vec![(self.slot(from), first), (first, self.slot(to))],
                Move::Swap(a, b) => {
                    let [a, b] = [a, b].map(|reg| self.slot(Place::Reg(reg)));
                    vec![(a, first), (b, second), (first, b), (second, a)]
                }
            };
            self.output.edits.extend(hops.into_iter().map(|(from, to)| (point, Edit::Move { from, to })));
        }
        self.view.operands.end_list();
    }

    fn add_block(&mut self, block: usize) {
        let (f, data) = (self.f, &self.f.blocks[block]);
        for piece in f.pieces(f.params(block)).filter(|&piece| self.params.contains_key(&(piece as u32))) {
            let vreg = self.view.new_vreg(RegClass::Int);
            self.values[piece] = Some(vreg);
            self.view.params.items.push(vreg);
        }
        for index in data.first + 1..data.last {
            let inst = f.insts[index];
            if inst.role == Role::Build {
                let sources = self.sources(inst);
                f.pieces(inst.defs()).zip(sources).for_each(|(piece, value)| self.values[piece] = value);
                self.add_moves(index);
            } else {
                self.add_moves(index);
                self.add_operands(inst, f.clobbers_of(index) & self.allocation.used);
            }
        }
        let sources = self.sources(f.insts[data.last]);
        self.add_moves(data.last);
        if let &[successor] = f.successors(block) {
            for (piece, value) in f.pieces(f.params(successor as usize)).zip(sources) {
                if let Some(&place) = self.params.get(&(piece as u32)) {
                    let argument = value.unwrap_or_else(|| self.define(place));
                    self.view.arguments.items.push(argument);
                }
            }
        }
        self.view.end_block(f, block);
    }

    fn add_operands(&mut self, inst: Inst, clobbers: RegSet) {
        // These come first, so that a real definition of the same register wins.
        for reg in clobbers.iter() {
            let vreg = self.view.new_vreg(RegClass::Int);
            self.operand(Operand::any_def(vreg), Place::Reg(reg));
        }
        for (operand, reg) in self.f.regs(inst.defs().start..inst.uses().end) {
            for (at, piece) in (self.allocation.register(operand).into()..).zip(reg.pieces()) {
                if inst.defs().contains(&operand) {
                    let vreg = self.view.new_vreg(RegClass::Int);
                    self.values[piece] = Some(vreg);
                    self.operand(Operand::any_def(vreg), Place::Reg(at));
                } else if let Some(vreg) = self.values[piece] {
                    self.operand(Operand::any_use(vreg), Place::Reg(at));
                }
            }
        }
        self.view.operands.end_list();
    }
}
