//! Pairs independent VALUs into VOPD instructions, in wave32 on GFX11 and later.
//!
//! Within a short window, either the earlier half sinks to the later or the later rises to the earlier. It runs after
//! the waits, so that it sees them: an instruction may sink below a wait but never rise above one.

use smallvec::SmallVec;
use wavecc_isa::{Feature, Form, Format, Inst, Modifiers, Op, Operand, Target, Trait};

use super::facts::{Facts, Unit};
use super::registers::Regs;
use crate::stream::{Item, Stream};

/// The most items that a half may move. Positions here count from one, so that zero means never.
const WINDOW: u32 = 16;
const ALONE: u32 = 0;
const MOVED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Pairing {
    /// The last position at which each register is read, and written.
    read: Vec<u32>,
    written: Vec<u32>,
    /// Halves in the window with no partner yet, the oldest first.
    singles: Vec<Half>,
    last_wait: u32,
    /// For each item, the position of the one that joins it, or `ALONE` or `MOVED`.
    partners: Vec<u32>,
    output: Vec<Item>,
}

#[derive(Clone, Copy)]
struct Half {
    position: u32,
    /// The register banks that it occupies, as it stands and with its sources exchanged. See [`banks`].
    banks: [Option<u16>; 2],
    may_be_first: bool,
}

pub(super) fn run(stream: &mut Stream, target: &Target, pairing: &mut Pairing) {
    if target.has(Feature::Vopd) && target.wave_size() == 32 && pairing.find(&mut stream.items, target) {
        pairing.gather(&mut stream.items);
    }
}

impl Pairing {
    /// Gives the halves their forms where they stand, and says whether there are any.
    fn find(&mut self, items: &mut [Item], target: &Target) -> bool {
        for (table, length) in
            [(&mut self.read, Regs::END), (&mut self.written, Regs::END), (&mut self.partners, items.len())]
        {
            table.clear();
            table.resize(length, 0);
        }
        self.singles.clear();
        self.last_wait = 0;
        let mut found = false;
        for position in 1..=items.len() as u32 {
            let Item::Inst(inst) = &items[position as usize - 1] else {
                self.singles.clear();
                continue;
            };
            if let Some(half) = Half::of(inst, position, target) {
                if self.pair(half, items) {
                    found = true;
                    continue;
                }
                self.singles.push(half);
            }
            self.pass(at(items, position), position);
        }
        found
    }

    fn pass(&mut self, inst: &Inst, position: u32) {
        // What comes before every single cannot stand in a half's way.
        if self.singles.is_empty() {
            return;
        }
        let facts = Facts::of(inst);
        if facts.is_counter_wait() {
            self.last_wait = position;
        } else if facts.unit == Unit::Control
            || facts.leaves_function()
            || facts.indexes_registers()
            || matches!(inst.op, Op::SSetregB32 | Op::SSetregImm32B32)
            || facts.writes(Regs::EXEC)
        {
            self.singles.clear();
        } else {
            self.touch(&facts, position);
        }
    }

    #[inline]
    fn touch(&mut self, facts: &Facts, position: u32) {
        facts.for_each_read(|regs| raise(&mut self.read, regs, position));
        facts.for_each_write(|regs| raise(&mut self.written, regs, position));
    }

    /// The last position that writes something the instruction reads or writes.
    fn last_write(&self, facts: &Facts) -> u32 {
        let mut last = self.written[usize::from(facts.result().first)];
        facts.for_each_read(|regs| last = last.max(self.written[usize::from(regs.first)]));
        last
    }

    fn pair(&mut self, late: Half, items: &mut [Item]) -> bool {
        while self.singles.first().is_some_and(|oldest| oldest.position + WINDOW < late.position) {
            self.singles.remove(0);
        }
        for index in 0..self.singles.len() {
            let early = self.singles[index];
            let Some(exchanges) = early.fit(&late) else { continue };
            let (first, second) = (Facts::of(at(items, early.position)), Facts::of(at(items, late.position)));
            // Only the second slot is sure to write after the first has read.
            let early_is_x = early.may_be_first;
            if second.reads(first.result())
                || !(early_is_x || (late.may_be_first && !first.reads(second.result())))
                || !share_scalars(first.inst, second.inst)
            {
                continue;
            }
            let is_free = |facts: &Facts| self.read[usize::from(facts.result().first)] <= early.position;
            let (stays, moves) = if self.last_wait.max(self.last_write(&second)) < early.position && is_free(&second) {
                self.touch(&second, early.position);
                (early.position, late.position)
            } else if self.last_write(&first) <= early.position && is_free(&first) {
                self.touch(&first, late.position);
                self.touch(&second, late.position);
                (late.position, early.position)
            } else {
                continue;
            };
            (self.partners[stays as usize - 1], self.partners[moves as usize - 1]) = (moves, MOVED);
            convert(&mut items[early.position as usize - 1], early_is_x, exchanges[0]);
            convert(&mut items[late.position as usize - 1], !early_is_x, exchanges[1]);
            self.singles.remove(index);
            return true;
        }
        false
    }

    /// Brings the halves of each pair together.
    fn gather(&mut self, items: &mut Vec<Item>) {
        self.output.clear();
        for (item, &partner) in items.iter().zip(&self.partners) {
            match (partner, item) {
                (ALONE, _) => self.output.push(*item),
                (MOVED, _) => {}
                (_, Item::Inst(Inst { form: Form::DualX, .. })) => {
                    self.output.extend([*item, items[partner as usize - 1]])
                }
                _ => self.output.extend([items[partner as usize - 1], *item]),
            }
        }
        std::mem::swap(items, &mut self.output);
    }
}

impl Half {
    #[inline]
    fn of(inst: &Inst, position: u32, target: &Target) -> Option<Half> {
        let is_short = inst.form == Form::Native && matches!(inst.op.info().format, Format::Vop1 | Format::Vop2);
        if !is_short || !target.has_form(inst.op, Form::DualY) || inst.mods != Modifiers::default() {
            return None;
        }
        let [a, b, ..] = inst.src;
        let can_exchange = matches!(a, Operand::Vgpr { .. })
            && inst
                .op
                .info()
                .swapped
                .is_some_and(|swapped| swapped == inst.op || target.has_form(swapped, Form::DualY));
        let banks = [Some(banks(inst, a, b)), can_exchange.then(|| banks(inst, b, a))];
        Some(Half { position, banks, may_be_first: target.has_form(inst.op, Form::DualX) })
    }

    /// Whether each must exchange its sources so that the two share no bank.
    #[inline]
    fn fit(&self, other: &Half) -> Option<[bool; 2]> {
        [[false, false], [false, true], [true, false]].into_iter().find(|&[ours, theirs]| {
            matches!((self.banks[usize::from(ours)], other.banks[usize::from(theirs)]), (Some(a), Some(b)) if a & b == 0)
        })
    }
}

#[inline(always)]
fn raise(table: &mut [u32], regs: Regs, position: u32) {
    match &mut table[regs.indices()] {
        [last] => *last = position.max(*last),
        all => all.iter_mut().for_each(|last| *last = position.max(*last)),
    }
}

/// A bit for each bank in use: four on each of the first two read ports, two on the third, and two for the result.
fn banks(inst: &Inst, first: Operand, second: Operand) -> u16 {
    let bank = |operand, count: u8, shift: u8| match operand {
        Operand::Vgpr { index, .. } => 1 << (index % count + shift),
        _ => 0,
    };
    // The addend of v_fmamk_f32 is encoded as the second source and read as the third.
    let addend = if inst.op.info().has(Trait::Tied) { inst.dst[0] } else { inst.src[2] };
    bank(first, 4, 0) | bank(second, 4, 4) | bank(inst.src[2], 4, 4) | bank(addend, 2, 8) | bank(inst.dst[0], 2, 10)
}

/// A pair has two scalar values in all, of which one may be a literal.
fn share_scalars(first: &Inst, second: &Inst) -> bool {
    let mut scalars = SmallVec::<[Operand; 8]>::new();
    for &operand in first.src.iter().chain(&second.src) {
        if !matches!(operand, Operand::None | Operand::Vgpr { .. } | Operand::Inline(_)) && !scalars.contains(&operand)
        {
            scalars.push(operand);
        }
    }
    scalars.len() <= 2 && !matches!(scalars[..], [Operand::Literal(_), Operand::Literal(_)])
}

fn at(items: &[Item], position: u32) -> &Inst {
    match &items[position as usize - 1] {
        Item::Inst(inst) => inst,
        _ => unreachable!("only instructions become halves"),
    }
}

fn convert(item: &mut Item, is_x: bool, exchange: bool) {
    let Item::Inst(inst) = item else { return };
    inst.form = if is_x { Form::DualX } else { Form::DualY };
    if exchange && let Some(swapped) = inst.op.info().swapped {
        inst.op = swapped;
        inst.src.swap(0, 1);
    }
}
