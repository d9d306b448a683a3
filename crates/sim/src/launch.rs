//! What goes into one kernel launch and what comes out. Nothing here depends on how the kernel is executed.

use crate::Finding;

/// For a launch's buffers, variables and scratch together.
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const MAX_WORK_ITEMS: u64 = 1 << 32;

/// Checks that so much GPU memory can be simulated, before any of it is allocated.
pub fn check_memory(bytes: u64) -> Result<(), String> {
    /// The caller's bytes, the simulator's, and two planes that say which are defined and which were stored.
    const COPIES: u64 = 4;
    const HARMLESS_BYTES: u64 = 16 << 20;
    if bytes > MAX_MEMORY_BYTES {
        return Err(format!("it needs {bytes} bytes of memory, and the simulator has 1 GiB"));
    }
    // A failed allocation would end the process, so ask first. Pages that are never touched cost nothing.
    let mut probe = Vec::<u8>::new();
    if bytes > HARMLESS_BYTES && probe.try_reserve_exact((COPIES * bytes).try_into().unwrap_or(usize::MAX)).is_err() {
        return Err(format!(
            "it needs {bytes} bytes of memory, and this process cannot get the {COPIES} copies that takes"
        ));
    }
    std::hint::black_box(&probe);
    Ok(())
}

/// One dispatch of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: String,
    /// Work-items in all, not work-groups. The last group of a dimension may be partial.
    pub grid: [u32; 3],
    /// Work-items per work-group.
    pub block: [u32; 3],
    /// OpenCL's global offset, passed in the hidden arguments.
    pub offset: [u64; 3],
    /// What `get_work_dim` returns: 1 to 3.
    pub dims: u8,
    pub args: Vec<Arg>,
}

/// One explicit kernel argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    /// A pointer to global memory that starts with these bytes.
    Buffer(Vec<u8>),
    /// Bytes as they lie in the kernel argument segment.
    Value(Vec<u8>),
    /// A pointer to this many bytes of LDS. After the kernel's last argument, the size of its dynamic LDS variable.
    Local(u32),
}

impl Arg {
    pub(crate) fn bytes(&self) -> u64 {
        match self {
            Arg::Buffer(bytes) | Arg::Value(bytes) => bytes.len() as u64,
            Arg::Local(size) => (*size).into(),
        }
    }
}

impl Launch {
    /// A launch with no offset and as many dimensions as the grid uses.
    pub fn new(kernel: impl Into<String>, grid: [u32; 3], block: [u32; 3], args: Vec<Arg>) -> Launch {
        let dims = grid.iter().rposition(|&size| size > 1).map_or(1, |last| last as u8 + 1);
        Launch { kernel: kernel.into(), grid, block, offset: [0; 3], dims, args }
    }

    /// Checks the limits of every engine. `other_bytes` is the memory that it needs beside the buffers.
    pub(crate) fn check_size(&self, other_bytes: u64) -> Result<(), String> {
        if self.grid.iter().map(|&size| u128::from(size)).product::<u128>() > MAX_WORK_ITEMS.into() {
            return Err(format!("a launch can have at most {MAX_WORK_ITEMS} work-items in the simulator"));
        }
        check_memory(self.args.iter().map(Arg::bytes).fold(other_bytes, u64::saturating_add))
    }

    /// Work-items per work-group.
    pub(crate) fn group_size(&self) -> u64 {
        self.block.iter().fold(1, |items, &size| items.saturating_mul(size.into()))
    }

    /// Work-groups per dimension, partial ones included.
    pub fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|dim| self.grid[dim].div_ceil(self.block[dim].max(1)))
    }

    /// How many work-groups there are, and their ids in the order in which they run.
    pub(crate) fn group_ids(&self) -> (u64, impl Iterator<Item = [u32; 3]> + use<>) {
        let [width, height, depth] = self.groups();
        let ids = (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        ((u64::from(width) * u64::from(height)).saturating_mul(depth.into()), ids)
    }
}

/// The contents of a buffer argument after the launch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// Per byte, the bits that came from an uninitialised value. Empty if there are none.
    pub undefined: Vec<u8>,
    /// The first store that put such bits here.
    pub undefined_store: Option<Finding>,
}

impl From<Vec<u8>> for Buffer {
    fn from(bytes: Vec<u8>) -> Buffer {
        Buffer { bytes, ..Buffer::default() }
    }
}

/// The result of a launch that ran to its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// One entry per argument: `None` for those that are not buffers.
    pub buffers: Vec<Option<Buffer>>,
    /// Wave-instructions executed.
    pub instructions: u64,
    /// Cycles according to the timing model.
    pub cycles: u64,
    /// Breaches of rules on which the sources disagree, once per instruction.
    pub warnings: Vec<Finding>,
}

/// One executed instruction, as [`Options::trace`] sees it.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub group: [u32; 3],
    pub wave: u32,
    pub address: u64,
    /// The lanes that were active before it.
    pub exec: u64,
    pub instruction: &'a str,
    /// The registers it wrote, with their new values.
    pub results: &'a str,
}

/// How far a launch has come, as [`Options::progress`] sees it.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub groups_done: u64,
    pub groups: u64,
    pub instructions: u64,
}

/// How to run a launch. No option turns a check off.
pub struct Options<'a> {
    /// A wave that executes more instructions than this is reported as a runaway loop.
    pub wave_instruction_limit: u64,
    /// Moves the results of approximate instructions within their documented error, chosen by this seed.
    pub perturb: Option<u64>,
    /// Called after every instruction.
    pub trace: Option<&'a mut dyn FnMut(&Step)>,
    /// Called after every work-group, and now and then within a long one.
    pub progress: Option<&'a mut dyn FnMut(Progress)>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { wave_instruction_limit: 50_000_000, perturb: None, trace: None, progress: None }
    }
}
