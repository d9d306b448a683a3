//! A model of time, for comparing one version of a kernel with another. `docs/simulator.md` describes it.
//!
//! Each wave has a clock that issue, dependences, waits and barriers advance. A dispatch on one compute unit takes
//! as long as its busiest shared pipe, or its waves' clocks spread over the resident groups, whichever is longer.

use crate::registers::NULL;
use crate::rules::{Counter, Facts, Machine, Unit};
use std::collections::VecDeque;
use wavecc_isa::Feature;

const SIMDS: u64 = 4;
const SCALAR_LATENCY: u64 = 40;
const LDS_LATENCY: u64 = 64;
const MEMORY_LATENCY: u64 = 320;
const TAKEN_BRANCH: u64 = 12;
/// From GFX10, how long a VALU waits for the result of the one before.
const VALU_DEPENDENCE: u64 = 4;
const LDS_BYTES_PER_CYCLE: u64 = 128;
const MEMORY_BYTES_PER_CYCLE: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pipe {
    Vector,
    Scalar,
    Lds,
    Memory,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    /// Cycles until the wave can issue again.
    issue: u64,
    pipe: Pipe,
    /// Cycles for which the pipe can serve no other wave.
    busy: u64,
    latency: u64,
    /// The first register written.
    result: u16,
}

impl Cost {
    /// `bytes` is what each lane moves.
    pub fn of(machine: &Machine, facts: &Facts, bytes: usize) -> Cost {
        let slot = if machine.generation < 10 { 4 } else { 1 };
        let traffic = (bytes.max(4) * machine.lanes) as u64;
        let (issue, pipe, busy, latency) = match facts.unit {
            Unit::Vector => {
                let cycles = vector_cycles(machine, facts);
                (cycles, Pipe::Vector, cycles, 0)
            }
            Unit::Lds => (slot, Pipe::Lds, traffic.div_ceil(LDS_BYTES_PER_CYCLE), LDS_LATENCY),
            Unit::Buffer | Unit::Flat | Unit::Segment => {
                (slot, Pipe::Memory, traffic / MEMORY_BYTES_PER_CYCLE, MEMORY_LATENCY)
            }
            Unit::ScalarMemory => (slot, Pipe::Scalar, slot, SCALAR_LATENCY),
            _ if facts.name == "s_delay_alu" => (0, Pipe::Scalar, 0, 0),
            _ if facts.limits.is_some() || facts.name == "s_nop" => {
                (slot * u64::from(facts.wait_states), Pipe::Scalar, 0, 0)
            }
            _ => (slot, Pipe::Scalar, slot, 0),
        };
        Cost { issue, pipe, busy, latency, result: facts.writes.iter().next().unwrap_or(NULL) }
    }
}

fn vector_cycles(machine: &Machine, facts: &Facts) -> u64 {
    let pass = if machine.generation < 10 { 4 } else { machine.lanes as u64 / 32 };
    let slowdown = match facts.matrix {
        Some(shape) if shape.passes > 0 => return 4 * u64::from(shape.passes),
        Some(_) => return if machine.generation >= 12 { 16 } else { 32 },
        None if facts.has_word("f64") && machine.has(Feature::FullRate64) => 1,
        None if facts.has_word("f64") && machine.has(Feature::HalfRate64) => 2,
        None if facts.has_word("f64") => 16,
        None if matches!(
            facts.name,
            "v_mul_lo_u32" | "v_mul_hi_u32" | "v_mul_hi_i32" | "v_mad_u64_u32" | "v_mad_i64_i32"
        ) =>
        {
            4
        }
        None if facts.name.starts_with("v_fma_f32") && !machine.has(Feature::FastFma32) => 4,
        None if facts.name.starts_with("v_pk") => 1,
        None => 1 + u64::from(facts.dest().is_vector() && facts.dest().count > 1),
    };
    pass * slowdown * if facts.is_trans { 4 } else { 1 }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Clock {
    pub now: u64,
    /// Per counter, when each operation in flight will finish.
    arrivals: [VecDeque<u64>; Counter::ALL.len()],
    /// The first register that the last VALU wrote.
    last_result: Option<u16>,
}

impl Clock {
    #[inline]
    pub fn step(&mut self, machine: &Machine, facts: &Facts, cost: &Cost, totals: &mut Totals) {
        self.now += cost.issue;
        totals.busy[cost.pipe as usize] += cost.busy;
        if cost.pipe == Pipe::Vector {
            if machine.generation >= 10
                && self.last_result.replace(cost.result).is_some_and(|last| facts.reads.has(last))
            {
                self.now += VALU_DEPENDENCE;
            }
            return;
        }
        for event in facts.events.iter().filter(|event| event.is_result) {
            let arrivals = &mut self.arrivals[event.counter as usize];
            arrivals.push_back((self.now + cost.latency).max(arrivals.back().copied().unwrap_or(0)) + cost.busy);
            self.wait(event.counter, 63);
        }
        if let Some(limits) = facts.limits {
            Counter::ALL.into_iter().for_each(|counter| self.wait(counter, limits.get(counter).unwrap_or(u8::MAX)));
        }
    }

    fn wait(&mut self, counter: Counter, limit: u8) {
        let arrivals = &mut self.arrivals[counter as usize];
        while arrivals.len() > limit.into() {
            self.now = self.now.max(arrivals.pop_front().unwrap_or(0));
        }
    }

    pub fn take_branch(&mut self) {
        self.now += TAKEN_BRANCH;
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Totals {
    busy: [u64; 4],
    group_cycles: u64,
    longest_group: u64,
}

impl Totals {
    pub fn finish_group(&mut self, cycles: u64) {
        self.group_cycles += cycles;
        self.longest_group = self.longest_group.max(cycles);
    }

    pub fn cycles(&self, machine: &Machine, waves_per_group: u64, lds_bytes: u64) -> u64 {
        let by_lds = (machine.lds_bytes() << u32::from(machine.wgp_mode)).checked_div(lds_bytes).unwrap_or(u64::MAX);
        let resident = (SIMDS * waves_per_simd(machine) / waves_per_group).min(by_lds).max(1);
        let [vector, scalar, lds, memory] = self.busy;
        [self.longest_group, self.group_cycles / resident, vector / SIMDS, scalar / SIMDS, lds, memory]
            .into_iter()
            .fold(0, u64::max)
    }
}

fn waves_per_simd(machine: &Machine) -> u64 {
    let (file, most) = match machine.generation {
        _ if machine.has(Feature::UnifiedVgprFile) => (512, 8),
        ..10 => (256, 10),
        _ if machine.has(Feature::LargeVgprFile) => (1536 * 32 / machine.lanes as u64, 16),
        _ => (1024 * 32 / machine.lanes as u64, 16),
    };
    let vgprs = machine.vgprs + if machine.has(Feature::UnifiedVgprFile) { machine.agprs } else { 0 };
    let by_sgprs =
        machine.sgprs.map_or(most, |sgprs| if machine.generation < 8 { 512 } else { 800 } / u64::from(sgprs));
    (file / u64::from(vgprs)).min(by_sgprs).clamp(1, most)
}
