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

const SKIP_SHIFT: u16 = 4;
const SECOND_SHIFT: u16 = 7;
const LONGEST_SKIP: u32 = 5;

struct Alu {
    /// In instructions issued, from a producer to the first consumer that finds its result ready.
    latency: u32,
    /// The code for a delay on its latest instruction. Those for earlier ones follow, up to `depth` in all.
    first_code: u16,
    depth: u32,
}

const TRANSCENDENTAL: usize = 0;
const VECTOR: usize = 1;
const SCALAR: usize = 2;
const ALUS: [Alu; 3] = [
    Alu { latency: 10, first_code: 5, depth: 3 },
    Alu { latency: 5, first_code: 1, depth: 4 },
    Alu { latency: 2, first_code: 9, depth: 1 },
];

#[derive(Clone, Copy, Default)]
struct Producer {
    /// The clock at which the result is ready.
    ready: u32,
    /// Counts the instructions of its ALU from one.
    number: u32,
    alu: u8,
}

pub(super) struct Pipeline {
    clock: u32,
    producers: [Producer; Regs::END],
    /// For each ALU, the number of its latest instruction, and of the latest that a delay has covered.
    issued: [u32; 3],
    finished: [u32; 3],
    /// A hint with room for a second delay: its index among the insertions, and the clock of its instruction.
    open: Option<(usize, u32)>,
}

impl Pipeline {
    pub fn new() -> Pipeline {
        Pipeline { clock: 0, producers: [Producer::default(); Regs::END], issued: [0; 3], finished: [0; 3], open: None }
    }

    pub fn forget(&mut self) {
        self.clock += ALUS[TRANSCENDENTAL].latency;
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
                let mut needed = [0; 3];
                self.find_producers(facts, &mut needed);
                partner.iter().for_each(|partner| self.find_producers(partner, &mut needed));
                if needed != [0; 3] {
                    self.delay(needed, out);
                }
                let second = partner.map_or(Regs::of(facts.inst.dst[1]), |partner| partner.result());
                self.issue(if facts.is_transcendental() { TRANSCENDENTAL } else { VECTOR }, [facts.result(), second]);
            }
            Unit::Salu => self.issue(SCALAR, [facts.result(), Regs::NONE]),
            // A clause may start here, and its `s_clause` would throw the skip count off.
            Unit::Smem => self.open = None,
            Unit::Control if facts.inst.op != Op::SWaitcntDepctr => {}
            // These wait for the ALUs anyway.
            _ => self.forget(),
        }
        self.clock += 1;
    }

    /// Raises `needed` to the latest unfinished instruction of each ALU whose result this one reads.
    #[inline]
    fn find_producers(&self, facts: &Facts, needed: &mut [u32; 3]) {
        facts.for_each_read(|regs| {
            for producer in self.producers[regs.indices()].iter().filter(|producer| producer.ready > self.clock) {
                let latest = &mut needed[usize::from(producer.alu)];
                *latest = producer.number.max(*latest);
            }
        });
    }

    #[inline]
    fn issue(&mut self, alu: usize, results: [Regs; 2]) {
        self.issued[alu] += 1;
        let producer = Producer { ready: self.clock + ALUS[alu].latency, number: self.issued[alu], alu: alu as u8 };
        results.into_iter().for_each(|regs| self.producers[regs.indices()].fill(producer));
    }

    fn delay(&mut self, needed: [u32; 3], out: &mut Insertions) {
        let mut codes = (0..ALUS.len()).filter_map(|alu| {
            let back = self.issued[alu] - needed[alu];
            // An ALU finishes in order, so a delay covers its earlier instructions too.
            (needed[alu] > self.finished[alu] && back < ALUS[alu].depth).then(|| {
                self.finished[alu] = needed[alu];
                ALUS[alu].first_code + back as u16
            })
        });
        if let (Some(first), second) = (codes.next(), codes.next()) {
            self.announce(first, second, out);
        }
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
