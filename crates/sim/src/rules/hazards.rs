//! Tracks which hazards are open, by the tables in `spacing` and `cures` and two rules that fit neither.

use super::cures::{self, SA_SDST, VA_SDST, VA_VCC, drains_valu};
use super::{Facts, Machine, Unit, Warnings, spacing};
use crate::finding::{Fault, FindingKind};
use crate::registers::{Name, VCC, ones};
use wavecc_isa::Feature;

/// Whether a rule holds on a processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Absent,
    /// One compiler obeys it and another does not, so breaking it is only a warning.
    Disputed,
    Firm,
}

impl Standing {
    pub fn firm_if(holds: bool) -> Standing {
        if holds { Standing::Firm } else { Standing::Absent }
    }

    fn report(self, message: String, warnings: &mut Warnings) -> Result<(), Fault> {
        let fault = Fault::new(FindingKind::Hazard, message);
        if self == Standing::Firm {
            return Err(fault);
        }
        warnings.push(fault);
        Ok(())
    }
}

/// The rules in which one instruction can take part, as bit sets.
#[derive(Clone, Copy, Debug)]
struct Roles {
    first: u32,
    second: u32,
    longest: u8,
    opens: u32,
}

/// The instructions seen so far, each with the rules that concern it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rulebook {
    pub facts: Vec<Facts>,
    roles: Vec<Roles>,
}

impl Rulebook {
    /// Returns the index by which [`Hazards`] and [`Waits`](super::Waits) know the instruction.
    pub fn add(&mut self, machine: &Machine, facts: Facts) -> u32 {
        let mut roles = Roles { first: 0, second: 0, longest: 0, opens: 0 };
        for (bit, rule) in
            spacing::RULES.iter().enumerate().filter(|(_, rule)| (rule.standing)(machine) != Standing::Absent)
        {
            roles.second |= u32::from((rule.second)(&facts)) << bit;
            if (rule.first)(&facts) {
                roles.first |= 1 << bit;
                roles.longest = roles.longest.max(rule.longest);
            }
        }
        for (bit, rule) in cures::RULES.iter().enumerate() {
            roles.opens |= u32::from((rule.standing)(machine) != Standing::Absent && (rule.opens)(&facts)) << bit;
        }
        self.facts.push(facts);
        self.roles.push(roles);
        self.facts.len() as u32 - 1
    }
}

/// An earlier instruction that still matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Window {
    opener: u32,
    rule: u8,
    state: u8,
}

/// In the state of a recent VALU: a SALU has written EXEC since. The other bits count later VALUs.
const EXEC_CHANGED: u8 = 0x80;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hazards {
    /// The state counts wait states, and `rule` holds the most that any rule can ask for.
    spaced: Vec<Window>,
    open: Vec<Window>,
    recent_valus: Vec<Window>,
    /// For GFX12, sets of SGPRs: the pairs that a VALU has read, and those of them since written by each unit.
    read_by_valu: u128,
    salu_written: u128,
    valu_written: u128,
    /// Those written since the last flat, global or scratch instruction, which ACO counts as a wait and LLVM does not.
    freshly_written: u128,
}

impl Hazards {
    /// Checks an instruction against what came before, and steps over it even if it breaks a rule.
    #[inline]
    pub fn step(
        &mut self,
        machine: &Machine,
        book: &Rulebook,
        index: u32,
        warnings: &mut Warnings,
    ) -> Result<(), Fault> {
        let (facts, roles) = (&book.facts[index as usize], book.roles[index as usize]);
        let mut verdict = Ok(());
        if !self.spaced.is_empty() {
            verdict = self.step_spaced(machine, book, facts, roles.second, warnings);
        }
        if !self.open.is_empty() {
            verdict = verdict.and(self.step_open(machine, book, facts, warnings));
        }
        if roles.first != 0 {
            self.spaced.push(Window { opener: index, rule: roles.longest, state: 0 });
        }
        for rule in ones(roles.opens.into()) {
            add_once(&mut self.open, Window { opener: index, rule: rule as u8, state: 0 });
        }
        if machine.lanes == 64 && machine.has(Feature::ValuPartialForwardingHazard) {
            verdict = verdict.and(self.step_forwarding(book, index, warnings));
        }
        if machine.has(Feature::ValuReadSgprHazard) {
            verdict = verdict.and(self.step_sgpr_reads(facts, warnings));
        }
        verdict
    }

    fn step_spaced(
        &mut self,
        machine: &Machine,
        book: &Rulebook,
        facts: &Facts,
        second: u32,
        warnings: &mut Warnings,
    ) -> Result<(), Fault> {
        let mut verdict = Ok(());
        for window in self.spaced.iter().filter(|_| second != 0) {
            let first = &book.facts[window.opener as usize];
            for rule in
                ones((book.roles[window.opener as usize].first & second).into()).map(|rule| &spacing::RULES[rule])
            {
                let (needs, has) = ((rule.needs)(machine, first, facts), window.state);
                if has < needs && verdict.is_ok() {
                    verdict = (rule.standing)(machine).report(too_close(rule.name, first, needs, has), warnings);
                }
            }
        }
        self.spaced.retain_mut(|window| {
            window.state += facts.wait_states;
            window.state < window.rule
        });
        verdict
    }

    fn step_open(
        &mut self,
        machine: &Machine,
        book: &Rulebook,
        facts: &Facts,
        warnings: &mut Warnings,
    ) -> Result<(), Fault> {
        let mut verdict = Ok(());
        self.open.retain_mut(|window| {
            let (first, rule) = (&book.facts[window.opener as usize], &cures::RULES[usize::from(window.rule)]);
            if (rule.breaks)(first, facts, window.state) && verdict.is_ok() {
                verdict = (rule.standing)(machine)
                    .report(format!("{} ({}): {}", rule.name, place(first), rule.cure), warnings);
            }
            (rule.advance)(first, facts, window.state).map(|state| window.state = state).is_some()
        });
        verdict
    }

    /// GFX11 in wave64 cannot forward two recent results that were written under different values of EXEC.
    fn step_forwarding(&mut self, book: &Rulebook, index: u32, warnings: &mut Warnings) -> Result<(), Fault> {
        let facts = &book.facts[index as usize];
        let writes = |window: &Window| &book.facts[window.opener as usize].writes;
        let mut verdict = Ok(());
        if drains_valu(facts) {
            self.recent_valus.clear();
        } else if facts.is_salu() && facts.writes_exec() {
            // A write on the other side of this would be too far from an older one.
            self.recent_valus.retain(|window| window.state & EXEC_CHANGED != 0 || window.state <= 2);
            self.recent_valus.iter_mut().for_each(|window| window.state |= EXEC_CHANGED);
        } else if facts.is_valu() {
            let read = |changed| {
                let on_side = move |window: &&Window| window.state & EXEC_CHANGED == changed;
                self.recent_valus.iter().filter(on_side).filter(|window| writes(window).meets_vectors(&facts.reads))
            };
            let is_close = |old: &Window| {
                // The checker joins paths. On any one path, the new write is the younger and is to other registers.
                let age = old.state & !EXEC_CHANGED;
                let follows = |new: &&Window| new.state < age && !writes(new).meets_vectors(writes(old));
                read(0).filter(follows).any(|new| new.state <= 4 && age <= new.state + 3)
            };
            if let Some(old) = read(EXEC_CHANGED).find(|old| is_close(old)) {
                let message = format!(
                    "a VALU reads results from both sides of a write to EXEC ({}): put s_waitcnt_depctr va_vdst(0) between",
                    place(&book.facts[old.opener as usize]),
                );
                // LLVM looks only at the last write to each operand, and measures from the last of those.
                let newest = read(0).map(|new| new.state).min().unwrap_or(0);
                let is_only_old = |span| writes(old).has_any(span) && !read(0).any(|new| writes(new).has_any(span));
                let is_firm =
                    old.state & !EXEC_CHANGED <= newest + 3 && (0..3).map(|input| facts.source(input)).any(is_only_old);
                verdict = if is_firm { Standing::Firm } else { Standing::Disputed }.report(message, warnings);
            }
            self.recent_valus.retain_mut(|window| {
                window.state += 1;
                window.state & !EXEC_CHANGED <= 7 && !writes(window).meets_vectors(&facts.writes)
            });
            self.recent_valus.push(Window { opener: index, rule: 0, state: 0 });
        }
        verdict
    }

    /// GFX12: once a VALU has read an SGPR pair, each later write to it must be waited for before it is read.
    fn step_sgpr_reads(&mut self, facts: &Facts, warnings: &mut Warnings) -> Result<(), Fault> {
        const VCC_PAIR: u128 = 3 << VCC;
        const EVEN: u128 = u128::MAX / 3;
        match facts.unit {
            Unit::Buffer | Unit::ScalarMemory => (self.salu_written, self.valu_written) = (0, 0),
            Unit::Flat | Unit::Segment => self.freshly_written = 0,
            _ => {}
        }
        let is_waited = |field: u16, registers: u128| if facts.depctr & field == 0 { registers } else { 0 };
        self.salu_written &= !is_waited(SA_SDST, u128::MAX);
        self.valu_written &= !(is_waited(VA_VCC, VCC_PAIR) | is_waited(VA_SDST, !VCC_PAIR));
        let (reads, writes) = (facts.reads.sgprs(), facts.writes.sgprs());
        let (mut early, mut standing) = (reads & self.salu_written, Standing::Disputed);
        if facts.is_valu() {
            early |= reads & self.valu_written;
            standing = if early & self.freshly_written != 0 { Standing::Firm } else { standing };
            let pairs = (reads | reads >> 1) & EVEN;
            self.read_by_valu |= pairs | pairs << 1;
            self.valu_written |= writes & self.read_by_valu;
        } else if facts.is_salu() {
            // A SALU that reads an SGPR waits for the VALUs that write one.
            self.valu_written &= !(if reads & VCC_PAIR != 0 { VCC_PAIR } else { 0 }
                | if reads & !VCC_PAIR != 0 { !VCC_PAIR } else { 0 });
            // No compiler waits for the return address that a call writes.
            let is_call = matches!(facts.name, "s_swappc_b64" | "s_call_b64");
            self.salu_written |= if is_call { 0 } else { writes & self.read_by_valu };
        }
        self.freshly_written |= writes;
        if early == 0 || !(facts.is_valu() || facts.is_salu()) {
            return Ok(());
        }
        let register = early.trailing_zeros() as u16;
        let field = match self.salu_written >> register & 1 {
            1 => "sa_sdst",
            _ if VCC_PAIR >> register & 1 != 0 => "va_vcc",
            _ => "va_sdst",
        };
        let message = format!(
            "{} was read by a VALU and then rewritten: put s_wait_alu {field}(0) before this read",
            Name(register)
        );
        standing.report(message, warnings)
    }

    /// Adds what is open on another path to the same place. Returns whether that changed anything.
    pub fn join(&mut self, other: &Hazards) -> bool {
        let mut changed = false;
        let lists = [
            (&mut self.spaced, &other.spaced),
            (&mut self.open, &other.open),
            (&mut self.recent_valus, &other.recent_valus),
        ];
        for (ours, theirs) in lists {
            theirs.iter().for_each(|&window| changed |= add_once(ours, window));
        }
        let sets = [
            (&mut self.read_by_valu, other.read_by_valu),
            (&mut self.salu_written, other.salu_written),
            (&mut self.valu_written, other.valu_written),
            (&mut self.freshly_written, other.freshly_written & (other.salu_written | other.valu_written)),
        ];
        for (ours, theirs) in sets {
            changed |= theirs & !*ours != 0;
            *ours |= theirs;
        }
        changed
    }
}

fn add_once(windows: &mut Vec<Window>, window: Window) -> bool {
    let is_new = !windows.contains(&window);
    if is_new {
        windows.push(window);
    }
    is_new
}

#[cold]
fn too_close(rule: &str, first: &Facts, needs: u8, has: u8) -> String {
    format!("{rule}: needs {needs} wait states after {}, and has {has}", place(first))
}

fn place(facts: &Facts) -> String {
    format!("`{}` at {:#x}", facts.name, facts.address)
}
