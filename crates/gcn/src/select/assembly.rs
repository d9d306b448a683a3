//! Inline assembly: its constraints become the operands of one pseudo, which is expanded after allocation.
//!
//! The allocator knows pins and one tie per file, and that is enough:
//! - The tied operands of a file are laid end to end in one tuple.
//! - A register that no input may be in (a clobber, or a fixed early output) gets a pinned use of nothing. A clobber
//!   also gets a pinned definition that nothing reads.

use super::{Piece, Place, Selected, Selector};
use crate::allocate::Budget;
use crate::assembly::{Slot, Template};
use crate::mir::{Arg, File, Frame, Inst, Kind, Reg};
use wavecc_ir::{AssemblyId, Constraint, Direction, Opcode, Type, Value};
use wavecc_isa::{Feature, Op, Operand, Special, parse_register};
use wavecc_regalloc::{RegSet, Role};

/// AGPRs from this one on belong to the caller.
const FIRST_PRESERVED_AGPR: u32 = 32;

/// Where a constraint puts an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Any(File),
    Fixed(File, u16),
    Special(Special),
}

/// The operands of one file that are both read and written.
#[derive(Default)]
struct Tied {
    inputs: Vec<Piece>,
    /// Each one's number as an output, and its place in the tuple.
    members: Vec<(usize, u32)>,
}

#[derive(Default)]
struct Operands {
    defs: Vec<Arg>,
    uses: Vec<Arg>,
    /// By [`File`]: the fixed registers that are written, that are read, and that must hold no other input.
    written: [RegSet; 2],
    read: [RegSet; 2],
    reserved: [RegSet; 2],
    clobbers_early: [bool; 2],
}

/// Splits a set into runs that fit a tuple: the first register and the length of each.
fn runs(set: RegSet) -> Vec<(u32, u32)> {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for register in set.iter() {
        match runs.last_mut() {
            Some((first, length)) if *first + *length == register && *length < Reg::MAX_DWORDS => *length += 1,
            _ => runs.push((register, 1)),
        }
    }
    runs
}

fn scalar_move(dwords: u32) -> Op {
    if dwords == 1 { Op::SMovB32 } else { Op::SMovB64 }
}

impl Selector<'_> {
    /// Gives the results end to end.
    pub(super) fn assembly(&mut self, value: Value, id: AssemblyId, uniform_results: u32) -> Selected {
        let (assembly, args) = (&self.module.assemblies[id], self.func.args(value));
        let constraints = Constraint::list(&assembly.constraints);
        let outputs: Vec<_> = constraints.clone().filter(|it| it.is_output()).collect();
        let inputs: Vec<_> = constraints.clone().filter(|it| it.direction == Direction::Input).collect();
        let widths: Vec<u32> = assembly.results.iter().map(|&ty| self.operand_dwords(ty)).collect();
        let homes = outputs.iter().zip(&widths).map(|(&output, &dwords)| self.home(value, output, dwords));
        let homes = homes.collect::<Selected<Vec<Home>>>()?;

        let (mut operands, mut tied) = (Operands::default(), [Tied::default(), Tied::default()]);
        // A slot, or the output whose slot it shares.
        let mut input_slots = Vec::new();
        let mut special_inputs = Vec::new();
        for (&input, &arg) in inputs.iter().zip(args) {
            let place = self.operand_place(arg);
            let output = input.tied_output();
            if output.is_some_and(|output| widths[output] != place.dwords) {
                return Err(self.refuse(value, "inline assembly that ties operands of different sizes"));
            }
            if let Some(immediate) = self.immediate(input, place) {
                input_slots.push(Ok(Slot::Immediate(immediate)));
                continue;
            }
            let home = match output {
                Some(output) => homes[output],
                None if input.code == "r" && !self.flow.is_uniform(arg) && !self.is_scalar_place(place) => {
                    Home::Any(File::Vector)
                }
                None => self.home(value, input, place.dwords)?,
            };
            input_slots.push(match (home, output) {
                (Home::Any(file), Some(output)) => {
                    self.tie(&mut tied[file as usize], output, file, place);
                    Err(output)
                }
                (Home::Special(Special::Exec | Special::ExecLo | Special::ExecHi), _) => {
                    return Err(self.refuse(value, "inline assembly that takes an input in EXEC"));
                }
                (Home::Special(special), _) => {
                    special_inputs.push((special, place));
                    operands.uses.push(Arg::Final(Operand::Special(special)));
                    Ok(Slot::Final(Operand::Special(special)))
                }
                _ => Ok(self.assembly_input(value, &mut operands, home, place)?),
            });
        }
        let (mut slots, results) = self.assembly_outputs(value, &mut operands, &outputs, &homes, &widths, &tied)?;
        for clobber in constraints.filter(|it| it.direction == Direction::Clobber) {
            self.clobber(value, &mut operands, clobber, assembly.template.is_empty())?;
        }
        self.hold_reserved(&mut operands, &tied);
        for slot in input_slots {
            slots.push(match slot {
                Ok(Slot::Registers { arg, offset, dwords }) => {
                    Slot::Registers { arg: operands.defs.len() + arg, offset, dwords }
                }
                Ok(slot) => slot,
                Err(output) => slots[output],
            });
        }
        if operands.defs.len() > u8::MAX.into() {
            return Err(self.refuse(value, "inline assembly with so many outputs and clobbers"));
        }
        for (special, place) in special_inputs {
            let source = self.tuple(place, File::Scalar);
            self.salu_into(scalar_move(place.dwords), &[Arg::Final(Operand::Special(special))], &[source.into()]);
        }
        let roles = [0, 1].map(|file| match (tied[file].members.is_empty(), operands.clobbers_early[file]) {
            (true, false) => Role::Plain,
            (true, true) => Role::EarlyClobber,
            (false, false) => Role::Tied,
            (false, true) => Role::TiedEarlyClobber,
        });
        let kind = Kind::Assembly(self.program.templates.len() as u32);
        self.program.templates.push(Template {
            text: assembly.template.clone(),
            slots,
            roles,
            span: self.func.span_of(value),
        });
        self.push(kind, &operands.defs, &operands.uses).flags |= Inst::SIDE_EFFECTS;
        self.inputs.m0_set_in = None;
        // It may reach any memory.
        self.program.has_flat_access = true;
        Ok(self.collect_results(&results, &assembly.results, uniform_results))
    }

    /// One of the results that [`Self::assembly`] gave.
    pub(super) fn assembly_result(&mut self, value: Value, index: u32) -> Option<Place> {
        let call = self.func.args(value)[0];
        let Opcode::Assembly { id, .. } = self.func.op(call) else { return None };
        let before = self.module.assemblies[id].results.get(..index as usize)?;
        let offset = before.iter().map(|&ty| self.operand_dwords(ty)).sum();
        Some(self.place(call).slice(offset, self.operand_dwords(self.func.ty(value))))
    }

    fn operand_dwords(&self, ty: Type) -> u32 {
        if ty == Type::I1 { self.target.mask_dwords().into() } else { ty.dwords() }
    }

    fn operand_place(&mut self, arg: Value) -> Place {
        if self.func.ty(arg) != Type::I1 {
            return self.place(arg);
        }
        // The selector lets inactive lanes hold anything, which assembly does not expect.
        let (mask, exec) = (self.mask(arg), self.target.exec().into());
        let mask = self.salu(self.by_wave(Op::SAndB32, Op::SAndB64), &[mask, exec]);
        self.place_of(mask)
    }

    /// The value of an input that may be a number, if it is one.
    fn immediate(&self, input: Constraint, place: Place) -> Option<i64> {
        let takes_number = input.register().is_none() && !input.code.contains("VA");
        match *self.values.pieces(place) {
            _ if !takes_number || !input.code.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C']) => None,
            [Piece::Const(bits)] => Some((bits as i32).into()),
            [Piece::Const(low), Piece::Const(high)] => Some(i64::from(high) << 32 | i64::from(low)),
            _ => None,
        }
    }

    fn home(&self, value: Value, constraint: Constraint, dwords: u32) -> Selected<Home> {
        let code = constraint.code;
        let refuse = |why: &str| self.refuse(value, &format!("inline assembly with the constraint `{code}`")).note(why);
        let Some(name) = constraint.register() else {
            return match () {
                _ if code.contains(['v', 'V']) => Ok(Home::Any(File::Vector)),
                _ if constraint.is_scalar() => Ok(Home::Any(File::Scalar)),
                _ if code == "a" => Err(refuse("an operand cannot be in AGPRs")),
                _ => Err(refuse("an operand goes in `v` or `s` registers, or is a constant for `i` or `n`")),
            };
        };
        // A value wider than the register that is named goes on into the next ones.
        let fits =
            |index: u8, named: u8, end: u32| [1, dwords].contains(&named.into()) && u32::from(index) + dwords <= end;
        match parse_register(name) {
            Some(Operand::Vgpr { index, dwords: named }) if fits(index, named, 256) => {
                Ok(Home::Fixed(File::Vector, index.into()))
            }
            Some(Operand::Sgpr { index, dwords: named }) if fits(index, named, self.target.addressable_sgprs()) => {
                Ok(Home::Fixed(File::Scalar, index.into()))
            }
            Some(Operand::Special(Special::Vcc)) if dwords == 1 => Ok(Home::Special(Special::VccLo)),
            Some(Operand::Special(Special::Exec)) if dwords == 1 => Ok(Home::Special(Special::ExecLo)),
            Some(Operand::Special(special)) if u32::from(special.dwords()) == dwords => Ok(Home::Special(special)),
            Some(Operand::Agpr { .. }) => Err(refuse("an operand cannot be in AGPRs")),
            _ => Err(refuse("it does not name a register of the operand's size")),
        }
    }

    fn tie(&mut self, tied: &mut Tied, output: usize, file: File, place: Place) {
        let most = if file == File::Scalar { 4 } else { 1 + u32::from(self.target.has(Feature::AlignedVgprTuples)) };
        let offset = (tied.inputs.len() as u32).next_multiple_of(place.dwords.next_power_of_two().min(most));
        tied.inputs.resize(offset as usize, Piece::Undef);
        tied.inputs.extend_from_slice(self.values.pieces(place));
        tied.members.push((output, offset));
    }

    /// The slot counts from the first use.
    fn assembly_input(&mut self, value: Value, operands: &mut Operands, home: Home, place: Place) -> Selected<Slot> {
        let slot = Slot::Registers { arg: operands.uses.len(), offset: 0, dwords: place.dwords as u8 };
        operands.uses.push(match home {
            Home::Fixed(file, first) => {
                self.claim_fixed(value, &mut operands.read[file as usize], first, place.dwords)?;
                // A copy of its own can aim for the pin without drawing the value's other uses there.
                let source = self.tuple(place, file);
                Arg::Pinned(self.build(file, place.dwords, &[Arg::Reg(source)]), first)
            }
            Home::Any(file) => Arg::Reg(self.tuple(place, file)),
            Home::Special(special) => Arg::Final(Operand::Special(special)),
        });
        Ok(slot)
    }

    fn claim_fixed(&self, value: Value, taken: &mut RegSet, first: u16, dwords: u32) -> Selected<()> {
        let wanted = RegSet::range(first.into()..u32::from(first) + dwords);
        if wanted & *taken != RegSet::EMPTY {
            return Err(self.refuse(value, "inline assembly that puts two operands in one register"));
        }
        *taken |= wanted;
        Ok(())
    }

    /// The slot of each output, and the argument that holds it. A file's tied tuple is its first definition.
    fn assembly_outputs(
        &mut self,
        value: Value,
        operands: &mut Operands,
        outputs: &[Constraint],
        homes: &[Home],
        widths: &[u32],
        tied: &[Tied; 2],
    ) -> Selected<(Vec<Slot>, Vec<Arg>)> {
        let mut placed = vec![None; outputs.len()];
        for (file, tied) in [File::Scalar, File::Vector].into_iter().zip(tied).filter(|(_, it)| !it.members.is_empty())
        {
            if tied.inputs.len() > Reg::MAX_DWORDS as usize {
                return Err(
                    self.refuse(value, &format!("inline assembly that ties more than {} dwords", Reg::MAX_DWORDS))
                );
            }
            let tuple = self.new_reg(file, tied.inputs.len() as u32);
            for &(output, offset) in &tied.members {
                let slot =
                    Slot::Registers { arg: operands.defs.len(), offset: offset as u8, dwords: widths[output] as u8 };
                if placed[output].replace((slot, Arg::Reg(tuple.slice(offset, widths[output])))).is_some() {
                    return Err(self.refuse(value, "inline assembly that ties two inputs to one output"));
                }
            }
            operands.defs.push(Arg::Reg(tuple));
        }
        let mut all = Vec::new();
        for (index, output) in outputs.iter().enumerate() {
            let (is_early, dwords) = (output.direction == Direction::EarlyOutput, widths[index]);
            let def = match homes[index] {
                Home::Any(file) => {
                    operands.clobbers_early[file as usize] |= is_early;
                    placed[index].is_none().then(|| Arg::Reg(self.new_reg(file, dwords)))
                }
                Home::Fixed(file, first) => {
                    self.claim_fixed(value, &mut operands.written[file as usize], first, dwords)?;
                    operands.reserved[file as usize].insert_run(first.into(), if is_early { dwords } else { 0 });
                    Some(Arg::Pinned(self.new_reg(file, dwords), first))
                }
                Home::Special(special) => Some(Arg::Final(Operand::Special(special))),
            };
            let slot = Slot::Registers { arg: operands.defs.len(), offset: 0, dwords: dwords as u8 };
            all.extend(def.map(|def| (slot, def)).or(placed[index]));
            operands.defs.extend(def);
        }
        Ok(all.into_iter().unzip())
    }

    /// The registers of a file that the function may use, whatever its frame turns out to need.
    fn surely_usable(&self, file: File) -> RegSet {
        let frame = Frame {
            is_kernel: self.func.is_kernel(),
            makes_calls: true,
            ..Frame::for_attributes(&self.func.attributes)
        };
        let budget = Budget::new(&frame, self.target);
        if file == File::Scalar { budget.sgprs(0, true, None) } else { budget.vgprs(0, 0, None) }.usable
    }

    /// With no instructions, a register that the function cannot use is in no danger.
    fn clobber(&mut self, value: Value, operands: &mut Operands, clobber: Constraint, is_blank: bool) -> Selected<()> {
        let (file, index, dwords) = match clobber.register().and_then(parse_register) {
            Some(Operand::Sgpr { index, dwords }) => (File::Scalar, index, dwords),
            Some(Operand::Vgpr { index, dwords }) => (File::Vector, index, dwords),
            Some(Operand::Agpr { index, dwords }) if self.target.has(Feature::Mfma) => {
                let end = u32::from(index) + u32::from(dwords);
                if end > FIRST_PRESERVED_AGPR && !self.func.is_kernel() {
                    if is_blank {
                        return Ok(());
                    }
                    return Err(self.refuse(value, "inline assembly that clobbers an AGPR of the caller's"));
                }
                self.program.frame.agprs = self.program.frame.agprs.max(end);
                return Ok(());
            }
            // Memory, SCC, VCC and M0 always count as clobbered, and the rest is not allocated.
            _ => return Ok(()),
        };
        let registers = RegSet::range(index.into()..u32::from(index) + u32::from(dwords));
        let registers = if is_blank { registers & self.surely_usable(file) } else { registers };
        operands.reserved[file as usize] |= registers;
        for (first, dwords) in runs(registers - operands.written[file as usize]) {
            operands.defs.push(Arg::Pinned(self.new_reg(file, dwords), first as u16));
        }
        operands.written[file as usize] |= registers;
        Ok(())
    }

    /// Ends the lists: VCC, the uses that keep inputs out of reserved registers, and each file's tied tuple.
    fn hold_reserved(&mut self, operands: &mut Operands, tied: &[Tied; 2]) {
        operands.defs.push(Arg::Final(self.target.vcc()));
        for (file, tied) in [File::Scalar, File::Vector].into_iter().zip(tied) {
            // An early clobber holds for all of a file's definitions, and keeps a tied one off the fixed registers.
            let written = operands.written[file as usize];
            operands.clobbers_early[file as usize] |= !tied.inputs.is_empty() && written != RegSet::EMPTY;
            if operands.clobbers_early[file as usize] {
                operands.reserved[file as usize] |= written;
            }
            for (first, dwords) in runs(operands.reserved[file as usize] - operands.read[file as usize]) {
                let nothing = Arg::Pinned(self.new_reg(file, dwords), first as u16);
                self.push(Kind::Build, &[nothing], &[Arg::Undef]);
                operands.uses.push(nothing);
            }
            if !tied.inputs.is_empty() {
                let place = self.values.of(&tied.inputs);
                operands.uses.push(Arg::Reg(self.tuple(place, file)));
            }
        }
    }

    fn collect_results(&mut self, results: &[Arg], types: &[Type], uniform_results: u32) -> Place {
        let mut pieces = Vec::new();
        for (index, (&result, &ty)) in (0..).zip(results.iter().zip(types)) {
            let dwords = self.operand_dwords(ty);
            let mut reg = match result {
                Arg::Reg(reg) | Arg::Pinned(reg, _) => reg,
                special => {
                    let copy = self.new_reg(File::Scalar, dwords);
                    self.push(Kind::Real(scalar_move(dwords)), &[Arg::Reg(copy)], &[special]).flags |=
                        Inst::SIDE_EFFECTS;
                    copy
                }
            };
            // What uniformity takes to be divergent must be held per lane.
            if ty != Type::I1 && uniform_results.checked_shr(index).unwrap_or(0) & 1 == 0 {
                reg = self.in_file(reg.into(), File::Vector, dwords);
            }
            pieces.extend((0..dwords).map(|offset| Piece::Reg(reg.slice(offset, 1))));
        }
        self.values.of(&pieces)
    }
}
