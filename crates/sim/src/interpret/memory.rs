//! The address spaces. Allocations lie far apart, so an access that leaves one reaches no other.

use super::GARBAGE;
use crate::FindingKind;
use crate::finding::Fault;
use wavecc_ir::AddressSpace;

/// The high halves of flat addresses that lead to LDS and to private memory.
pub const SHARED_APERTURE: u64 = 0x2000_0000 << 32;
pub const PRIVATE_APERTURE: u64 = 0x1000_0000 << 32;
const PAGE: u64 = 4096;
const SLOT_BITS: u32 = 36;
/// Where an allocation starts in its slot: just below 4 GiB, so that sums of addresses carry into the high half.
const START: u64 = 0xffff_f000;

struct Allocation {
    name: String,
    bytes: Vec<u8>,
    is_writable: bool,
}

/// All but private memory, which each work-item brings along.
#[derive(Default)]
pub struct Memory {
    allocations: Vec<Allocation>,
    pub lds: Vec<u8>,
    /// Set by a read a little past the end of a buffer. Real kernels do that and discard the result, so it only warns.
    pub overrun: Option<Fault>,
    padded: Vec<u8>,
}

/// An address with what the instruction claims about it.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: AddressSpace,
    pub address: u64,
    pub align: u64,
}

pub fn garbage(bytes: usize) -> Vec<u8> {
    vec![GARBAGE as u8; bytes]
}

impl Memory {
    /// Gives the address.
    pub fn allocate(&mut self, name: String, bytes: Vec<u8>, is_writable: bool) -> u64 {
        self.allocations.push(Allocation { name, bytes, is_writable });
        (self.allocations.len() as u64) << SLOT_BITS | START
    }

    /// The bytes of the allocation at an address that [`Memory::allocate`] gave.
    pub fn contents(&mut self, address: u64) -> &mut Vec<u8> {
        &mut self.allocations[(address >> SLOT_BITS) as usize - 1].bytes
    }

    pub fn take(&mut self, address: u64) -> Vec<u8> {
        std::mem::take(self.contents(address))
    }

    #[inline]
    pub fn access<'m>(
        &'m mut self,
        stack: &'m mut [u8],
        pointer: Pointer,
        length: u64,
        writes: bool,
    ) -> Result<&'m mut [u8], Fault> {
        let Pointer { space, address, align } = pointer;
        let refuse = |why: String| {
            let verb = if writes { "writes" } else { "reads" };
            Fault::new(FindingKind::BadAccess, format!("it {verb} {length} bytes at {address:#x}, {why}"))
        };
        let (aperture, low) = (address & !0xffff_ffff, address & 0xffff_ffff);
        let mut is_buffer = false;
        let (name, bytes, offset): (&str, &mut [u8], u64) = match (space, aperture) {
            (AddressSpace::LOCAL, _) | (AddressSpace::FLAT, SHARED_APERTURE) => ("LDS", &mut self.lds, low),
            (AddressSpace::PRIVATE, _) | (AddressSpace::FLAT, PRIVATE_APERTURE) => ("private memory", stack, low),
            (AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT, _) => {
                let allocation = self.allocations.get_mut(((address >> SLOT_BITS) as usize).wrapping_sub(1));
                let allocation = allocation.ok_or_else(|| refuse("which is in no allocation".into()))?;
                if writes && !allocation.is_writable {
                    return Err(refuse(format!("but {} is read-only", allocation.name)));
                }
                is_buffer = allocation.is_writable;
                (&allocation.name, &mut allocation.bytes, (address % (1 << SLOT_BITS)).wrapping_sub(START))
            }
            _ => return Err(Fault::new(FindingKind::Unmodelled, format!("address space {}", space.0))),
        };
        if address & (align - 1) != 0 {
            return Err(refuse(format!("which lacks the promised alignment of {align}")));
        }
        let (size, end) = (bytes.len() as u64, offset.saturating_add(length));
        if end <= size {
            return Ok(&mut bytes[offset as usize..end as usize]);
        }
        let fault = refuse(format!("offset {} in {name}, which has {size} bytes", offset as i64));
        // A load widened within its alignment stays in a block that begins in bounds.
        let is_widened = offset < size && length <= align;
        let is_near = is_buffer && end <= size + PAGE;
        if writes || !(is_widened || is_near) || length > PAGE {
            return Err(fault);
        }
        self.overrun = (!is_widened).then_some(fault);
        self.padded = bytes.get(offset as usize..).unwrap_or_default().to_vec();
        self.padded.resize(length as usize, GARBAGE as u8);
        Ok(&mut self.padded)
    }
}

/// Null stays null. `None` for a space that is not modelled.
pub fn cast_address(address: u64, from: AddressSpace, to: AddressSpace) -> Option<u64> {
    Some(match (from, to) {
        _ if from.pointer_bits() > 64 || to.pointer_bits() > 64 => return None,
        _ if address == from.null() => to.null(),
        (AddressSpace::LOCAL, _) => SHARED_APERTURE | address,
        (AddressSpace::PRIVATE, _) => PRIVATE_APERTURE | address,
        _ => address,
    })
}
