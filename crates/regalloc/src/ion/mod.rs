//! Assignment by regalloc2's backtracking allocator, Ion.
//!
//! Ion has three register classes and no tuples. So the file is divided: Int stands for single registers, Float for
//! pairs and Vector for runs of four, each class as large as its own peak. Wider tuples are placed here. When the
//! classes do not fit together, or Ion would spill, the function is declined and goes to the SSA allocator.
//!
//! Ion's time goes by the operand, so it is shown only the last use of a group in each block. The other uses take the
//! register of the definition, which holds as long as Ion splits no lifetime; if it does, the function is declined.

mod groups;

use crate::function::{Function, Inst, Role, Value};
use crate::view::{View, empty_machine};
use crate::{Allocation, Move, Place, Reg, RegSet, Registers, refill};
use groups::Groups;
use regalloc2::{
    Edit, Function as _, InstPosition, MachineEnv, Operand, Output, PReg, ProgPoint, RegClass, RegallocOptions, VReg,
};
use std::ops::Range;

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// Ion's time grows faster than the function, so it is not given more instructions than this.
const MAX_INSTS: usize = 600;

fn class_of(dwords: u32) -> Option<RegClass> {
    CLASSES.get(dwords.next_power_of_two().ilog2() as usize).copied()
}

/// A place whose register is known once Ion has run.
#[derive(Clone, Copy)]
enum Pending {
    /// An offset from the register of one of Ion's operands.
    Operand(usize, u32),
    Known(Place),
}

/// Something to do with Ion's answer, in order.
#[derive(Clone, Copy)]
enum Step {
    /// The moves of our next instruction start here.
    NextInst,
    /// Ion's moves before this branch.
    Edits(usize),
    Copy {
        to: Pending,
        from: Pending,
    },
    Locate {
        operand: usize,
        at: Pending,
    },
    Param {
        piece: u32,
        at: Pending,
    },
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct IonAllocator {
    /// Declines at once where the division into classes alone would cost a move between registers.
    pub wants_no_copies: bool,
    groups: Groups,
    view: View,
    /// The first register of each of Ion's physical registers, by class.
    firsts: [Vec<u32>; 3],
    /// By group: the register of a wide one, and the latest virtual register of any other, with an operand that names it.
    wide_firsts: Vec<u32>,
    vregs: Vec<Option<(VReg, usize)>>,
    /// By virtual register, while the answer is read.
    answers: Vec<regalloc2::Allocation>,
    steps: Vec<Step>,
    demand: Vec<[i32; 3]>,
}

impl IonAllocator {
    /// Allocates a function within the comfortable registers and without spills, or declines.
    #[must_use]
    pub fn try_assign(&mut self, f: &Function, registers: &Registers, out: &mut Allocation) -> bool {
        self.assign(f, registers, out).is_some()
    }

    fn assign(&mut self, f: &Function, registers: &Registers, out: &mut Allocation) -> Option<()> {
        if f.insts.len() > MAX_INSTS || !f.clobbers.is_empty() {
            return None;
        }
        self.groups.compute(f, registers);
        let machine = self.divide_file(f, registers)?;
        self.view.clear();
        self.steps.clear();
        refill(&mut self.vregs, self.groups.count(), None);
        for (block, data) in f.blocks.iter().enumerate() {
            self.add_params(f, block)?;
            for &inst in &f.insts[data.first + 1..data.last] {
                self.steps.push(Step::NextInst);
                if inst.role == Role::Build { self.add_build(f, inst) } else { self.add_inst(f, inst)? }
            }
            self.add_edge(f, block);
        }
        if self.wants_no_copies
            && self.steps.iter().any(|step| {
                matches!(step, Step::Copy { from: Pending::Operand(..) | Pending::Known(Place::Reg(_)), .. })
            })
        {
            return None;
        }
        let output = regalloc2::run(&self.view, &machine, &RegallocOptions::default()).ok()?;
        self.check_unsplit(&output)?;
        self.read_answer(f, &output, out)
    }

    /// Lays out pinned inputs, then wide tuples, then the classes from the widest down.
    fn divide_file(&mut self, f: &Function, registers: &Registers) -> Option<MachineEnv> {
        let mut free = registers.usable & RegSet::below(registers.comfortable);
        let take = |free: &mut RegSet, pin: Option<u8>, dwords: u32| {
            let starts = free.run_starts(dwords, registers.align(dwords));
            let first = pin.map_or(starts.first(), |pin| Some(pin.into()).filter(|&pin| starts.contains(pin)))?;
            *free -= RegSet::range(first..first + dwords);
            Some(first)
        };
        self.firsts.iter_mut().for_each(Vec::clear);
        refill(&mut self.demand, f.insts.len() + 1, [0; 3]);
        for (_, group) in self.groups.roots() {
            let class = class_of(group.dwords).map(|class| class as usize);
            if let Some(class) = class {
                self.demand[group.lifetime.0][class] += 1;
                self.demand[group.lifetime.1 + 1][class] -= 1;
            }
            if group.pin.is_some() {
                self.firsts[class?].push(take(&mut free, group.pin, 1 << class?)?);
            }
        }
        refill(&mut self.wide_firsts, self.groups.count(), 0);
        let mut runs = smallvec::SmallVec::<[(u32, u32, usize); 8]>::new();
        for (index, group) in self.groups.roots().filter(|(_, group)| class_of(group.dwords).is_none()) {
            let vacated = runs.iter().position(|&(_, dwords, end)| dwords >= group.dwords && end < group.lifetime.0);
            let (first, dwords, _) = match vacated {
                Some(run) => runs.remove(run),
                None => (take(&mut free, None, group.dwords)?, group.dwords, 0),
            };
            runs.push((first, dwords, group.lifetime.1));
            self.wide_firsts[index] = first;
        }
        let mut machine = empty_machine();
        for class in (0..3).rev() {
            let live =
                self.demand.iter().scan(0, |live, change| Some(*live + change[class]).inspect(|&sum| *live = sum));
            let peak = live.max().unwrap_or(0) as usize;
            while self.firsts[class].len() < peak {
                self.firsts[class].push(take(&mut free, None, 1 << class)?);
            }
        }
        for (class, firsts) in CLASSES.into_iter().zip(&mut self.firsts) {
            // Ion needs a spare to break a cycle of moves, and its last register number is reserved.
            let count = Some(firsts.len()).filter(|&count| count < PReg::MAX - 1)?;
            machine.preferred_regs_by_class[class as usize] = (0..count).map(|index| PReg::new(index, class)).collect();
            if let Some(spare) = take(&mut free, None, 1 << class as u32) {
                firsts.push(spare);
                machine.non_preferred_regs_by_class[class as usize].add(PReg::new(count, class));
            }
        }
        Some(machine)
    }

    fn push_operand(&mut self, operand: Operand) -> usize {
        self.view.operands.items.push(operand);
        self.view.operands.items.len() - 1
    }

    fn end_inst(&mut self) {
        if self.view.operands.open_len() > 0 {
            self.view.operands.end_list();
        }
    }

    /// Where a register is, without showing Ion a use.
    fn locate(&self, reg: Reg) -> Pending {
        let (group, offset) = self.groups.locate(reg);
        let wide = Pending::Known(Place::Reg(self.wide_firsts[group] + offset));
        self.vregs[group].map_or(wide, |(_, operand)| Pending::Operand(operand, offset))
    }

    fn read(&mut self, reg: Reg, is_late: bool) -> Pending {
        if let Some((vreg, _)) = self.vregs[self.groups.locate(reg).0] {
            self.push_operand(if is_late { Operand::reg_use_at_end(vreg) } else { Operand::reg_use(vreg) });
        }
        self.locate(reg)
    }

    /// Writing more of a group that has been started makes a new virtual register, tied to the old one.
    fn write(&mut self, reg: Reg) -> Pending {
        let (group, offset) = self.groups.locate(reg);
        let Some(class) = class_of(self.groups[group].dwords) else {
            return Pending::Known(Place::Reg(self.wide_firsts[group] + offset));
        };
        let vreg = self.view.new_vreg(class);
        let operand = match (self.vregs[group], self.groups[group].pin) {
            (Some((old, _)), _) => {
                self.push_operand(Operand::reg_use(old));
                Operand::reg_reuse_def(vreg, self.view.operands.open_len() - 1)
            }
            (None, Some(pin)) => {
                let index = self.firsts[class as usize].iter().take_while(|&&first| first != pin.into()).count();
                Operand::reg_fixed_def(vreg, PReg::new(index, class))
            }
            (None, None) => Operand::reg_def(vreg),
        };
        self.vregs[group] = Some((vreg, self.push_operand(operand)));
        self.locate(reg)
    }

    fn add_params(&mut self, f: &Function, block: usize) -> Option<()> {
        self.steps.push(Step::NextInst);
        for (_, param) in f.regs(f.params(block)) {
            let vreg = self.view.new_vreg(class_of(param.dwords())?);
            let operand = self.push_operand(Operand::reg_use(vreg));
            self.vregs[self.groups.locate(param).0] = Some((vreg, operand));
            self.view.params.items.push(vreg);
            let at = self.locate(param);
            self.steps.extend(
                (0..).zip(param.pieces()).map(|(n, piece)| Step::Param { piece: piece as u32, at: at.plus(n) }),
            );
        }
        // This reads every parameter only to learn where it is.
        self.end_inst();
        Some(())
    }

    fn add_inst(&mut self, f: &Function, inst: Inst) -> Option<()> {
        let has_pinned_use = f.operands[inst.uses()].iter().any(|operand| operand.pin.is_some());
        let has_many_results = f.operands[inst.defs()].iter().filter(|operand| operand.pin.is_none()).count() > 1;
        if inst.role.is_tied() || has_pinned_use || has_many_results {
            return None;
        }
        for (operand, reg) in f.regs(inst.uses()) {
            let is_shown = !self.groups.is_read_again[operand];
            let at = if is_shown { self.read(reg, inst.role.clobbers_early()) } else { self.locate(reg) };
            self.steps.push(Step::Locate { operand, at });
        }
        for (operand, reg) in f.regs(inst.defs()) {
            let at = self.write(reg);
            self.steps.push(Step::Locate { operand, at });
        }
        self.end_inst();
        Some(())
    }

    fn add_build(&mut self, f: &Function, inst: Inst) {
        let tuple = f.reg(inst.defs().start);
        let (group, start) = self.groups.locate(tuple);
        let is_there = |(at, value)| matches!(value, Value::Reg(reg) if self.groups.locate(reg) == (group, at));
        if !(start..).zip(f.dwords(inst.uses())).all(is_there) {
            let is_started = self.vregs[group].is_some();
            self.add_copies(f, inst.uses(), Some((group, start)), !is_started, |ion| ion.write(tuple));
        }
    }

    /// Adds an instruction that copies `sources` to what `write` defines, but for those that are at `target` already.
    /// It reads late, or is tied, so no source overlaps the result.
    fn add_copies(
        &mut self,
        f: &Function,
        sources: Range<usize>,
        target: Option<(usize, u32)>,
        is_late: bool,
        write: impl FnOnce(&mut Self) -> Pending,
    ) {
        let mut froms = smallvec::SmallVec::<[(u32, Pending); 4]>::new();
        for (at, value) in (0..).zip(f.dwords(sources)) {
            match value {
                Value::Reg(reg)
                    if target.is_some_and(|(group, start)| self.groups.locate(reg) == (group, start + at)) => {}
                Value::Reg(reg) => froms.push((at, self.read(reg, is_late))),
                Value::Const(bits) => froms.push((at, Pending::Known(Place::Const(bits)))),
                Value::External(token) => froms.push((at, Pending::Known(Place::External(token)))),
                Value::Undef => {}
            }
        }
        let to = write(self);
        self.end_inst();
        self.steps.extend(froms.into_iter().map(|(at, from)| Step::Copy { to: to.plus(at), from }));
    }

    /// An argument that is not a whole group is first copied into a new one.
    fn add_edge(&mut self, f: &Function, block: usize) {
        self.steps.push(Step::NextInst);
        let mut next = f.insts[f.blocks[block].last].uses().start;
        let params = f.successors(block).first().map_or(0..0, |&successor| f.params(successor as usize));
        for (_, param) in f.regs(params) {
            let (start, mut dwords) = (next, 0);
            while dwords < param.dwords() {
                (dwords, next) = (dwords + f.operands[next].dwords(), next + 1);
            }
            let group = f.operands[start].reg().filter(|_| next == start + 1).map(|reg| self.groups.locate(reg).0);
            let whole = group.filter(|&group| self.groups[group].dwords == dwords).and_then(|group| self.vregs[group]);
            let argument = whole.map(|(vreg, _)| vreg).unwrap_or_else(|| {
                // A wide parameter makes its own block decline.
                let vreg = self.view.new_vreg(class_of(dwords).unwrap_or(RegClass::Vector));
                self.add_copies(f, start..next, None, true, |ion| {
                    Pending::Operand(ion.push_operand(Operand::reg_def(vreg)), 0)
                });
                vreg
            });
            self.view.arguments.items.push(argument);
        }
        self.steps.push(Step::Edits(self.view.operands.count()));
        self.view.end_block(f, block);
    }

    fn check_unsplit(&mut self, output: &Output) -> Option<()> {
        refill(&mut self.answers, self.view.num_vregs(), regalloc2::Allocation::none());
        let mut operands = self.view.operands.items.iter().zip(&output.allocs);
        let stays = operands.all(|(operand, &answer)| {
            let known = std::mem::replace(&mut self.answers[operand.vreg().vreg()], answer);
            known.is_none() || known == answer
        });
        let is_on_edge = |point: &ProgPoint| point.pos() == InstPosition::Before && self.view.is_branch(point.inst());
        (stays && output.edits.iter().all(|(point, _)| is_on_edge(point))).then_some(())
    }

    fn first_register(&self, allocation: regalloc2::Allocation) -> Option<u32> {
        allocation.as_reg().map(|reg| self.firsts[reg.class() as usize][reg.hw_enc()])
    }

    fn read_answer(&self, f: &Function, output: &Output, out: &mut Allocation) -> Option<()> {
        out.clear(f.operands.len());
        let place = |pending| match pending {
            Pending::Operand(operand, offset) => {
                Some(Place::Reg(self.first_register(output.allocs[operand])? + offset))
            }
            Pending::Known(place) => Some(place),
        };
        let copy = |out: &mut Allocation, to: Place, from: Place| {
            if let Place::Reg(reg) = to {
                out.used.insert(reg);
            }
            out.moves.extend((to != from).then_some(Move::Copy { to, from }));
        };
        let mut edits = output.edits.iter().peekable();
        for &step in &self.steps {
            match step {
                Step::NextInst => out.next_inst(),
                Step::Edits(inst) => {
                    let limit = ProgPoint::before(regalloc2::Inst::new(inst));
                    while let Some(&(_, Edit::Move { from, to })) = edits.next_if(|(point, _)| *point <= limit) {
                        let (dwords, to, from) =
                            (1 << to.as_reg()?.class() as u32, self.first_register(to)?, self.first_register(from)?);
                        (0..dwords).for_each(|at| copy(out, Place::Reg(to + at), Place::Reg(from + at)));
                    }
                }
                Step::Copy { to, from } => copy(out, place(to)?, place(from)?),
                Step::Locate { operand, at } => {
                    let Place::Reg(first) = place(at)? else { return None };
                    out.registers[operand] = first as u8;
                    out.used.insert_run(first, f.reg(operand).dwords());
                }
                Step::Param { piece, at } => out.params.push((piece, place(at)?)),
            }
        }
        out.next_inst();
        Some(())
    }
}

impl Pending {
    fn plus(self, dwords: u32) -> Pending {
        match self {
            Pending::Operand(operand, offset) => Pending::Operand(operand, offset + dwords),
            Pending::Known(Place::Reg(reg)) => Pending::Known(Place::Reg(reg + dwords)),
            Pending::Known(_) => self,
        }
    }
}
