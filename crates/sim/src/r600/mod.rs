//! The simulator and the static checker for the R600 family.
//!
//! `rules` holds what can be seen without running a kernel; a launch checks that first. `wave` follows the
//! control-flow program, `bundle` runs ALU clauses and `access` does what touches memory. Every bit that was never
//! written is tracked, and may not decide an address or a branch.

mod access;
mod arithmetic;
mod bundle;
mod memory;
mod rules;
mod wave;

use wavecc_code_object::r600::{Kernel, Object};
use wavecc_isa::r600::Program;

use crate::check::Report;
use crate::{Error, Launch, Options, Outcome, Progress};
use memory::Memory;
use wave::{Stop, Wave};

const MAX_GROUP_SIZE: u64 = 1024;

/// A dword, with a mask of its bits that came from uninitialised values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Word {
    bits: u32,
    undefined: u32,
}

impl Word {
    const UNDEFINED: Word = Word { bits: 0xdead_beef, undefined: u32::MAX };

    const fn of(bits: u32) -> Word {
        Word { bits, undefined: 0 }
    }
}

/// A decoded kernel.
struct Code {
    program: Program,
    slot_rules: rules::SlotRules,
    report: Report,
}

/// What the waves of a launch share.
struct Machine<'a, 'o> {
    object: &'a Object,
    kernel: &'a Kernel,
    code: &'a Code,
    launch: &'a Launch,
    options: &'a mut Options<'o>,
    memory: Memory,
    outcome: Outcome,
}

/// A loaded object. Launches are independent.
pub struct Simulator {
    object: Object,
}

impl Simulator {
    pub fn load(bytes: &[u8]) -> Result<Simulator, Error> {
        Object::parse(bytes).map(|object| Simulator { object }).map_err(|error| Error::Input(error.to_string()))
    }

    pub fn object(&self) -> &Object {
        &self.object
    }

    /// Checks every kernel without running it.
    pub fn check(&self) -> Report {
        let mut all = Report { functions: self.object.kernels.len(), ..Report::default() };
        for kernel in &self.object.kernels {
            match rules::check(&self.object, kernel) {
                Ok(Code { report, program, .. }) => {
                    all.instructions += program.steps.len() + program.bundles().count();
                    all.findings.extend(report.findings);
                    all.warnings.extend(report.warnings);
                }
                Err(finding) => all.findings.push(*finding),
            }
        }
        all
    }

    /// Runs a launch to its end, or to the first fault.
    ///
    /// Exports go to the last buffer of the launch, which the kernel need not take as an argument. Each work-item has
    /// an equal share of it, in which an export's array base counts units of 16 bytes.
    pub fn run(&mut self, launch: &Launch, options: &mut Options) -> Result<Outcome, Error> {
        let object = &self.object;
        let kernel = object.kernel(&launch.kernel).ok_or_else(|| {
            let known: Vec<_> = object.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
            Error::Input(format!("there is no kernel named `{}`, only: {}", launch.kernel, known.join(", ")))
        })?;
        let code = &rules::check(object, kernel).map_err(Error::Finding)?;
        if let Some(finding) = code.report.findings.first() {
            return Err(finding.clone().into());
        }
        let memory = check_shape(kernel, launch).and_then(|()| Memory::new(object, kernel, launch));
        let memory = memory.map_err(|why| Error::Input(format!("cannot launch `{}`: {why}", kernel.name)))?;
        let outcome = Outcome { warnings: code.report.warnings.clone(), ..Outcome::default() };
        let mut machine = Machine { object, kernel, code, launch, options, memory, outcome };

        let (groups, all) = launch.group_ids();
        for (groups_done, group) in (1..).zip(all) {
            machine.run_group(group)?;
            if let Some(progress) = &mut machine.options.progress {
                progress(Progress { groups_done, groups, instructions: machine.outcome.instructions });
            }
        }
        Ok(Outcome { buffers: machine.memory.into_buffers(launch), ..machine.outcome })
    }
}

fn check_shape(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    let size = launch.group_size();
    if !(1..=MAX_GROUP_SIZE).contains(&size) {
        return Err(format!("a work-group has 1 to {MAX_GROUP_SIZE} work-items, not {size}"));
    }
    if (0..3).any(|dim| !launch.grid[dim].is_multiple_of(launch.block[dim])) {
        return Err("this family has no partial work-groups".into());
    }
    if launch.groups().iter().any(|&count| count > u16::MAX.into()) {
        return Err(format!("a dimension has at most {} work-groups", u16::MAX));
    }
    // A wave may have as few as 16 lanes, and has scratch for 64.
    launch.check_size(u64::from(kernel.scratch_bytes) * 64 * size.div_ceil(16))
}

impl Machine<'_, '_> {
    /// Runs each wave in turn up to the next barrier.
    fn run_group(&mut self, group: [u32; 3]) -> Result<(), Error> {
        self.memory.start_group();
        let count = self.launch.block.iter().product::<u32>().div_ceil(self.object.chip.lanes());
        let mut waves: Vec<Wave> = (0..count).map(|index| Wave::new(self, group, index)).collect();
        while !waves.is_empty() {
            let mut waiting = Vec::new();
            for mut wave in waves {
                if wave.run(self).map_err(|fault| wave.locate(self, fault))? == Stop::Barrier {
                    waiting.push(wave);
                }
            }
            waves = waiting;
        }
        Ok(())
    }
}
