//! Launches in the simulator.

use std::ffi::{c_char, c_void};

use wavecc::sim::{Arg, Launch, Options, Simulator};
use wavecc::source::SourceError;

use crate::result::{WaveccCounts, WaveccResult, respond};
use crate::{WaveccBytes, array, string};

/// `data` holds the value, as it lies in the argument segment.
pub const WAVECC_ARGUMENT_VALUE: u32 = 0;
/// `data` is a buffer, which the kernel may change. It works on a copy, so it does not see overlap between buffers.
pub const WAVECC_ARGUMENT_BUFFER: u32 = 1;
/// A pointer to `size` bytes of LDS. After the kernel's last argument, the size of its dynamic LDS.
pub const WAVECC_ARGUMENT_LOCAL: u32 = 2;

#[repr(C)]
pub struct WaveccArgument {
    /// A WAVECC_ARGUMENT_ value.
    pub kind: u32,
    pub data: *mut c_void,
    pub size: usize,
}

#[repr(C)]
pub struct WaveccLaunch {
    pub kernel: *const c_char,
    /// Work-items in all, not work-groups.
    pub grid: [u32; 3],
    /// Work-items per work-group.
    pub block: [u32; 3],
    pub arguments: *const WaveccArgument,
    pub argument_count: usize,
}

/// Runs a kernel from any compiler. The result has counts, and as its bytes any warnings, in text.
/// After an error the buffers are as they were. A library built without the simulator lacks this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_simulate(object: WaveccBytes, launch: *const WaveccLaunch) -> *mut WaveccResult {
    respond(|| {
        let given = unsafe { launch.as_ref() }.ok_or_else(|| SourceError::other("the launch is null"))?;
        let arguments = unsafe { array(given.arguments, given.argument_count) }?;
        let values = arguments.iter().map(|argument| unsafe { read_argument(argument) }).collect::<Result<_, _>>()?;
        let launch = Launch::new(unsafe { string(given.kernel) }?, given.grid, given.block, values);
        let simulator = Simulator::load(unsafe { array(object.data, object.size) }?);
        let outcome = simulator
            .and_then(|mut simulator| simulator.run(&launch, &mut Options::default()))
            .map_err(SourceError::other)?;
        for ((argument, value), buffer) in arguments.iter().zip(&launch.args).zip(&outcome.buffers) {
            let (Arg::Buffer(before), Some(after)) = (value, buffer) else { continue };
            // Only changed bytes are written, so an input may be constant, or be an output too.
            for (index, (_, &byte)) in before.iter().zip(&after.bytes).enumerate().filter(|(_, (old, new))| old != new)
            {
                unsafe { argument.data.cast::<u8>().add(index).write(byte) };
            }
        }
        let undefined = outcome.buffers.iter().flatten().filter_map(|buffer| buffer.undefined_store.as_ref());
        let warnings: String = outcome.warnings.iter().chain(undefined).map(|warning| format!("{warning}\n")).collect();
        let mut result = WaveccResult::default().with_bytes(warnings.into());
        result.counts = WaveccCounts { instructions: outcome.instructions, cycles: outcome.cycles };
        Ok(result)
    })
}

unsafe fn read_argument(argument: &WaveccArgument) -> Result<Arg, SourceError> {
    let bytes = || unsafe { array(argument.data.cast::<u8>(), argument.size) }.map(<[u8]>::to_vec);
    match argument.kind {
        WAVECC_ARGUMENT_VALUE => bytes().map(Arg::Value),
        WAVECC_ARGUMENT_BUFFER => bytes().map(Arg::Buffer),
        WAVECC_ARGUMENT_LOCAL => Ok(Arg::Local(argument.size.try_into().unwrap_or(u32::MAX))),
        other => Err(SourceError::other(format!("{other} is no WAVECC_ARGUMENT_ value"))),
    }
}
