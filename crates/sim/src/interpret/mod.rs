//! Runs the IR itself: a second opinion that shares nothing with the back ends or with the machine simulator.
//!
//! Each work-item runs on its own until it needs the others. Undefined values and poison are a fixed pattern of bits,
//! so that code which depends on them goes visibly wrong, the same way every time. Races are not detected.

mod access;
mod dispatch;
mod float;
mod frame;
mod integer;
mod intrinsic;
mod item;
mod memory;
mod plan;
mod schedule;

use crate::{Error, Launch, Options, Outcome, Progress};
use wavecc_ir::Module;

/// What an undefined value or an unwritten location holds.
const GARBAGE: u64 = 0xa5a5_a5a5_a5a5_a5a5;

/// The lowest `bits` bits, or all 64.
fn mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(bits)).unwrap_or(0)
}

/// Runs one launch of a kernel, with 32 or 64 work-items to a wave.
///
/// [`Outcome::instructions`] counts the IR instructions of all work-items, and there are no cycles.
pub fn interpret(module: &Module, launch: &Launch, wave_size: u32, options: &mut Options) -> Result<Outcome, Error> {
    if wave_size != 32 && wave_size != 64 {
        return Err(Error::Input(format!("a wave has 32 or 64 lanes, not {wave_size}")));
    }
    wavecc_ir::verify(module).map_err(|error| Error::Input(error.to_string()))?;
    let (dispatch, memory) = dispatch::Dispatch::new(module, launch, wave_size).map_err(Error::Input)?;
    let mut runner = schedule::Runner::new(&dispatch, memory);
    let (groups, ids) = launch.group_ids();
    for (group, groups_done) in ids.zip(1..) {
        runner.run_group(group, options).map_err(Error::Finding)?;
        if let Some(progress) = &mut options.progress {
            progress(Progress { groups_done, groups, instructions: runner.instructions });
        }
    }
    let buffers = dispatch.buffers.iter().map(|address| address.map(|address| runner.memory.take(address).into()));
    Ok(Outcome { buffers: buffers.collect(), instructions: runner.instructions, cycles: 0, warnings: runner.warnings })
}
