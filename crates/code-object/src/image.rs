//! Loads a code object as a runtime does: copies its segments and applies its relocations.

use std::ops::Range;

use crate::error::{Result, bail};
use crate::{Binding, CodeObject, Definition, Relocation, RelocationKind, SectionKind};

/// A code object in memory.
#[derive(Clone, Debug)]
pub struct Image {
    /// The address of `bytes[0]`.
    pub base: u64,
    pub bytes: Vec<u8>,
    /// The parts that are mapped. The gaps between them are not.
    pub regions: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Offsets into the image.
    pub range: Range<u64>,
    pub writable: bool,
    pub executable: bool,
}

/// An image is a copy in this process, zeros and all.
const MAX_LOADED_BYTES: u64 = 1 << 30;

impl CodeObject {
    /// How many bytes [`CodeObject::image`] will take.
    pub fn image_size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.region.range.end).max().unwrap_or(0).next_multiple_of(8)
    }

    /// Leaves the zero-filled variables out of the image, for those who only look at the code.
    pub fn drop_zero_fill(&mut self) {
        self.segments.retain(|segment| !segment.bytes.is_empty());
        for segment in &mut self.segments {
            segment.region.range.end = segment.region.range.start + segment.bytes.len() as u64;
        }
    }

    /// The object as it lies in memory at `base`, which should be aligned to a page.
    pub fn image(&self, base: u64) -> Result<Image> {
        let mut regions: Vec<Region> = self.segments.iter().map(|segment| segment.region.clone()).collect();
        let size = self.image_size();
        if size > MAX_LOADED_BYTES {
            bail!("the code object takes more than 1 GiB of memory, which is too much to load here");
        }
        let mut bytes = vec![0; size as usize];
        for segment in &self.segments {
            bytes[segment.region.range.start as usize..][..segment.bytes.len()].copy_from_slice(&segment.bytes);
        }
        for section in self.sections.iter().filter(|section| section.kind != SectionKind::Unloaded) {
            for relocation in &section.relocations {
                let mut referent = self.referent(relocation, base)?;
                if relocation.kind.uses_got() {
                    // A relocatable object has no table yet, so one grows at the end of the image.
                    let slot = base.wrapping_add(bytes.len() as u64);
                    bytes.extend(referent.to_le_bytes());
                    referent = slot;
                }
                let contents = bytes.get_mut(section.address as usize..).unwrap_or_default();
                relocation.apply(contents, base.wrapping_add(section.address), referent)?;
            }
        }
        if bytes.len() as u64 > size {
            regions.push(Region { range: size..bytes.len() as u64, writable: false, executable: false });
        }
        Ok(Image { base, bytes, regions })
    }

    fn referent(&self, relocation: &Relocation, base: u64) -> Result<u64> {
        let Some(symbol) = relocation.symbol.map(|id| &self.symbols[id.index()]) else {
            return Ok(if relocation.kind == RelocationKind::Relative64 { base } else { 0 });
        };
        match (symbol.definition, self.address_of(symbol)) {
            (_, Some(address)) => Ok(base.wrapping_add(address)),
            (Definition::Absolute(value), _) => Ok(value),
            _ if symbol.binding == Binding::Weak => Ok(0),
            _ => bail!("the code object uses `{}` but does not define it", symbol.name),
        }
    }
}
