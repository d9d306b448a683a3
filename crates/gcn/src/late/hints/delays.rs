//! Announces with `s_delay_alu` that a VALU needs a result still in the pipeline, so that the SIMD runs another wave
//! instead of stalling.
//!
//! One hint holds two delays: for the next instruction, and for one of the five after it.

use wavecc_isa::{Form, Op, Operand};

use crate::late::facts::{Facts, Unit};
use crate::late::flow::Insertions;
use crate::late::immediate;
use crate::late::registers::Regs;
use crate::stream::Item;

/// In instructions issued, from a producer to the first consumer that finds its result ready.
const VALU_LATENCY: u32 = 5;
const TRANSCENDENTAL_LATENCY: u32 = 10;

/// The codes for a delay on the latest producer of each kind. Earlier producers follow them.
const AFTER_VALU: u16 = 1;
const AFTER_TRANSCENDENTAL: u16 = 5;
const AFTER_SALU: u16 = 9;
const SKIP_SHIFT: u16 = 4;
const SECOND_SHIFT: u16 = 7;
const LONGEST_SKIP: u32 = 5;

#[derive(Clone, Copy, Default)]
struct Producer {
    /// Two, for a carry or a VOPD pair.
    results: [Regs; 2],
    /// The clock at which the results are ready.
    ready: u32,
}

#[derive(Default)]
pub(super) struct Pipeline {
    clock: u32,
    /// The latest first.
    valus: [Producer; 4],
    transcendentals: [Producer; 3],
    salu: [Producer; 1],
    /// A hint with room for a second delay: its index among the insertions, and the clock of its instruction.
    open: Option<(usize, u32)>,
}

impl Pipeline {
    pub fn forget(&mut self) {
        self.clock += TRANSCENDENTAL_LATENCY;
    }

    #[inline]
    pub fn step(&mut self, facts: &Facts, next: Option<&Item>, out: &mut Insertions) {
        match facts.unit {
            Unit::Valu if facts.inst.form == Form::DualY => return,
            Unit::Valu => {
                let partner = match next {
                    Some(Item::Inst(second)) if second.form == Form::DualY => Some(Facts::of(second)),
                    _ => None,
                };
                self.issue_valu(facts, partner.as_ref(), out);
            }
            Unit::Salu => self.salu[0] = Producer { results: [facts.result(), Regs::NONE], ready: self.clock + 2 },
            Unit::Smem => self.open = None,
            Unit::Control if facts.inst.op != Op::SWaitcntDepctr => {}
            // These wait for the ALUs anyway.
            _ => self.forget(),
        }
        self.clock += 1;
    }

    fn issue_valu(&mut self, facts: &Facts, partner: Option<&Facts>, out: &mut Insertions) {
        let clock = self.clock;
        let delay = |producers: &mut [Producer], first_code: u16| {
            let is_needed = |&regs: &Regs| {
                !regs.is_empty() && (facts.reads(regs) || partner.is_some_and(|partner| partner.reads(regs)))
            };
            let latest = producers
                .iter()
                .position(|producer| producer.ready > clock && producer.results.iter().any(is_needed))?;
            // A pipeline finishes in order, so the earlier ones will be ready too.
            producers[latest..].iter_mut().for_each(|producer| producer.ready = 0);
            Some(first_code + latest as u16)
        };
        let delays = [
            delay(&mut self.transcendentals, AFTER_TRANSCENDENTAL),
            delay(&mut self.valus, AFTER_VALU),
            delay(&mut self.salu, AFTER_SALU),
        ];
        let mut delays = delays.into_iter().flatten();
        if let Some(first) = delays.next() {
            self.announce(first, delays.next(), out);
        }
        let second = partner.map_or(Regs::of(facts.inst.dst[1]), Facts::result);
        let (producers, latency) = match facts.is_transcendental() {
            true => (&mut self.transcendentals[..], TRANSCENDENTAL_LATENCY),
            false => (&mut self.valus[..], VALU_LATENCY),
        };
        producers.copy_within(..producers.len() - 1, 1);
        producers[0] = Producer { results: [facts.result(), second], ready: clock + latency };
    }

    fn announce(&mut self, first: u16, second: Option<u16>, out: &mut Insertions) {
        if let (Some((index, clock)), None) = (self.open.take(), second)
            && self.clock - clock <= LONGEST_SKIP
            && let Item::Inst(hint) = out.item_mut(index)
            && let Operand::Imm(field) = &mut hint.src[0]
        {
            *field |= i32::from(((self.clock - clock) as u16) << SKIP_SHIFT | first << SECOND_SHIFT);
            return;
        }
        self.open = second.is_none().then_some((out.len(), self.clock));
        out.push(immediate(Op::SDelayAlu, first | second.unwrap_or(0) << SECOND_SHIFT));
    }
}
