//! Launches in the simulator.

use std::ffi::{c_char, c_void};

use crate::WaveccBytes;
use crate::result::{Failure, WaveccResult, respond};

/// `data` holds the value, as it lies in the argument segment.
pub const WAVECC_ARGUMENT_VALUE: u32 = 0;
/// `data` is a buffer, which the kernel may change. It works on a copy, so it does not see overlap between buffers.
pub const WAVECC_ARGUMENT_BUFFER: u32 = 1;
/// A pointer to `size` bytes of LDS. After the kernel's last argument, the size of its dynamic LDS.
pub const WAVECC_ARGUMENT_LOCAL: u32 = 2;

/// One explicit argument of a launch.
#[repr(C)]
pub struct WaveccArgument {
    /// A WAVECC_ARGUMENT_ value.
    pub kind: u32,
    pub data: *mut c_void,
    pub size: usize,
}

/// One dispatch of a kernel.
#[repr(C)]
pub struct WaveccLaunch {
    pub kernel: *const c_char,
    /// Work-items in all, not work-groups.
    pub grid: [u32; 3],
    /// Work-items per work-group.
    pub block: [u32; 3],
    pub arguments: *const WaveccArgument,
    pub argument_count: usize,
    /// Must be zero. Later versions put new fields here.
    pub reserved: [u64; 16],
}

/// Runs a kernel from any compiler. The result has counts, and as its bytes any warnings, in text.
/// After an error the buffers are as they were. In a library built without the simulator, it always fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_simulate(object: WaveccBytes, launch: *const WaveccLaunch) -> *mut WaveccResult {
    respond(|| unsafe { simulate(object, launch.as_ref().ok_or_else(|| Failure::new("the launch is null"))?) })
}

#[cfg(not(feature = "simulator"))]
unsafe fn simulate(_: WaveccBytes, _: &WaveccLaunch) -> Result<WaveccResult, Failure> {
    Err(Failure::new("this library was built without the simulator"))
}

#[cfg(feature = "simulator")]
unsafe fn simulate(object: WaveccBytes, given: &WaveccLaunch) -> Result<WaveccResult, Failure> {
    use crate::result::WaveccCounts;
    use crate::{array, check_reserved, string};
    use wavecc::sim::{Launch, Simulator};

    check_reserved(&given.reserved)?;
    let arguments = unsafe { array(given.arguments, given.argument_count) }?;
    let copy = |argument: &WaveccArgument| match argument.kind {
        WAVECC_ARGUMENT_VALUE | WAVECC_ARGUMENT_BUFFER => {
            unsafe { array(argument.data.cast::<u8>(), argument.size) }.map(<[u8]>::to_vec)
        }
        WAVECC_ARGUMENT_LOCAL => Ok(Vec::new()),
        other => Err(Failure::new(format!("{other} is no WAVECC_ARGUMENT_ value"))),
    };
    let before = arguments.iter().map(copy).collect::<Result<Vec<_>, _>>()?;
    let mut after = before.clone();
    let mut launch = Launch::new(unsafe { string(given.kernel) }?, given.grid, given.block);
    for (argument, bytes) in arguments.iter().zip(&mut after) {
        launch = match argument.kind {
            WAVECC_ARGUMENT_VALUE => launch.bytes(bytes),
            WAVECC_ARGUMENT_BUFFER => launch.buffer(bytes),
            _ => launch.local(argument.size.try_into().unwrap_or(u32::MAX)),
        };
    }
    let outcome = Simulator::load(unsafe { array(object.data, object.size) }?)?.run(launch)?;
    for (argument, (before, after)) in arguments.iter().zip(before.iter().zip(&after)) {
        // Only changed bytes are written, so an input may be constant, or be an output too.
        for (index, (_, &byte)) in before.iter().zip(after).enumerate().filter(|(_, (old, new))| old != new) {
            unsafe { argument.data.cast::<u8>().add(index).write(byte) };
        }
    }
    let warnings: String = outcome.warnings.iter().map(|warning| format!("{warning}\n")).collect();
    let mut result = WaveccResult::default().with_bytes(warnings.into());
    result.counts = Some(WaveccCounts { instructions: outcome.instructions, cycles: outcome.cycles });
    Ok(result)
}
