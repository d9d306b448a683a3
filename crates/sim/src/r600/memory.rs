//! The memories of a launch, laid out as Mesa's compute driver does.

use wavecc_code_object::r600::{Kernel, Object};
use wavecc_isa::r600::abi;

use super::Word;
use crate::finding::Fault;
use crate::{Arg, Buffer, FindingKind::BadAccess, Launch};

/// Buffers lie at least this far apart, so that an overrun hits none.
const GAP: usize = 1 << 16;
const POOL_BYTES: usize = 1 << 30;

/// Bytes, each with a mask of its undefined bits.
#[derive(Clone, Default)]
pub(super) struct Bytes {
    bits: Vec<u8>,
    undefined: Vec<u8>,
}

impl Bytes {
    pub fn of(bits: &[u8]) -> Bytes {
        Bytes { bits: bits.to_vec(), undefined: vec![0; bits.len()] }
    }

    pub fn undefined(size: usize) -> Bytes {
        Bytes { bits: vec![0xcd; size], undefined: vec![0xff; size] }
    }

    pub fn len(&self) -> usize {
        self.bits.len()
    }

    fn append(&mut self, align: usize, bytes: &[u8]) {
        let start = self.len().next_multiple_of(align);
        self.bits.resize(start, 0xcd);
        self.undefined.resize(start, 0xff);
        self.bits.extend(bytes);
        self.undefined.resize(self.len(), 0);
    }

    fn check(&self, name: &str, at: usize, size: usize, needed: usize) -> Result<(), Fault> {
        let problem = match () {
            _ if !at.is_multiple_of(size) => "are misaligned in",
            _ if at.saturating_add(needed) > self.len() => "lie outside",
            _ => return Ok(()),
        };
        Err(Fault::new(BadAccess, format!("{size} bytes at offset {at} {problem} {name}, of {} bytes", self.len())))
    }

    /// Up to four bytes, zero-extended. Those of a dword that reach past the end are undefined.
    pub fn read(&self, name: &str, at: usize, size: usize) -> Result<Word, Fault> {
        self.check(name, at, size, 1)?;
        let gather = |plane: &[u8]| {
            (at..at + size).rev().fold(0, |word, at| word << 8 | u32::from(plane.get(at).copied().unwrap_or(0xff)))
        };
        Ok(Word { bits: gather(&self.bits), undefined: gather(&self.undefined) })
    }

    /// Writes the bytes of `word` that `mask` touches.
    pub fn write(&mut self, name: &str, at: usize, mask: u32, word: Word) -> Result<(), Fault> {
        let reach = 4 - mask.leading_zeros() as usize / 8;
        self.check(name, at, reach.next_power_of_two(), reach)?;
        for byte in (0..reach).filter(|byte| mask >> (8 * byte) & 0xff != 0) {
            self.bits[at + byte] = (word.bits >> (8 * byte)) as u8;
            self.undefined[at + byte] = (word.undefined >> (8 * byte)) as u8;
        }
        Ok(())
    }
}

pub(super) struct Allocation {
    pub name: String,
    pub base: usize,
    pub bytes: Bytes,
}

pub(super) struct Memory {
    /// The buffer arguments. As in the driver's pool, the first lies at address zero.
    pub pool: Vec<Allocation>,
    /// Constant buffer 0.
    pub arguments: Bytes,
    pub code: Bytes,
    pub lds: Bytes,
}

impl Memory {
    pub fn new(object: &Object, kernel: &Kernel, launch: &Launch) -> Result<Memory, String> {
        let (mut pool, mut explicit) = (Vec::new(), Bytes::default());
        let (mut pool_end, mut lds_end) = (0, kernel.lds_bytes as usize);
        for (index, arg) in launch.args.iter().enumerate() {
            match arg {
                // The object does not say how its arguments are aligned, so the size must.
                Arg::Value(bytes) => explicit.append(1 << bytes.len().max(1).trailing_zeros(), bytes),
                Arg::Buffer(bytes) => {
                    explicit.append(4, &(pool_end as u32).to_le_bytes());
                    pool.push(Allocation {
                        name: format!("argument {index}"),
                        base: pool_end,
                        bytes: Bytes::of(bytes),
                    });
                    pool_end = (pool_end + bytes.len()).next_multiple_of(GAP) + GAP;
                }
                Arg::Local(size) => {
                    let start = lds_end.next_multiple_of(16);
                    explicit.append(4, &(start as u32).to_le_bytes());
                    lds_end = start + *size as usize;
                }
            }
        }
        let lds_limit = object.chip.target().processor().lds_bytes as usize;
        if lds_end > lds_limit {
            return Err(format!("it needs {lds_end} bytes of LDS, and the processor has {lds_limit}"));
        }
        if pool_end > POOL_BYTES {
            return Err(format!("its buffers need more than the {POOL_BYTES} bytes of the global pool"));
        }
        let [x, y, z] = launch.offset.map(|offset| offset as u32);
        explicit.append(4, [launch.dims.into(), x, y, z].map(u32::to_le_bytes).as_flattened());
        let sizes = [launch.groups(), launch.grid, launch.block].map(|triple| triple.map(u32::to_le_bytes));
        let mut arguments = Bytes::of(sizes.as_flattened().as_flattened());
        debug_assert_eq!(arguments.len(), abi::ARGUMENTS as usize);
        arguments.bits.extend(explicit.bits);
        arguments.undefined.extend(explicit.undefined);
        Ok(Memory { pool, arguments, code: Bytes::of(&object.text), lds: Bytes::undefined(lds_end) })
    }

    pub fn start_group(&mut self) {
        self.lds = Bytes::undefined(self.lds.len());
    }

    /// The buffer at or below an address of the pool.
    pub fn buffer_at(&mut self, address: usize) -> Result<&mut Allocation, Fault> {
        let found = self.pool.iter_mut().rfind(|allocation| allocation.base <= address);
        found.ok_or_else(|| Fault::new(BadAccess, "the launch has no buffer"))
    }

    pub fn into_buffers(self, launch: &Launch) -> Vec<Option<Buffer>> {
        let mut buffers = self.pool.into_iter().map(|Allocation { bytes: Bytes { bits, undefined }, .. }| Buffer {
            bytes: bits,
            undefined: if undefined.iter().any(|&mask| mask != 0) { undefined } else { Vec::new() },
            undefined_store: None,
        });
        launch.args.iter().map(|arg| if let Arg::Buffer(_) = arg { buffers.next() } else { None }).collect()
    }
}
