//! Clang offload bundles: code objects for several targets in one file.
//!
//! The file is a magic string, a count, an (offset, size, id) entry for each object, and then the objects.

use wavecc_isa::Target;

use crate::error::{Error, Result, bail};
use crate::read::Allowance;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// HIP maps the objects in place, so each starts a page.
const ALIGN: usize = 4096;
/// The triple has four parts. Given the older spelling with three, clang's bundler takes the target ID for the fourth,
/// and unpacks the first entry whichever is asked for.
const DEVICE_PREFIX: &str = "hip-amdgcn-amd-amdhsa--";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle<'a> {
    pub entries: Vec<BundleEntry<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleEntry<'a> {
    /// Such as `hip-amdgcn-amd-amdhsa--gfx908:sramecc+:xnack+`.
    pub id: String,
    pub bytes: &'a [u8],
}

impl BundleEntry<'_> {
    /// Whether the entry is for an AMD GPU, and not for the host or another device.
    pub fn is_amdgpu(&self) -> bool {
        self.id.split('-').nth(1) == Some("amdgcn")
    }
}

impl<'a> Bundle<'a> {
    pub fn is_bundle(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
    }

    /// Sorts targets by id and drops repeats. For one processor, a feature must be named by all ids or by none, or
    /// a runtime could not choose between them.
    pub fn arrange(targets: &mut Vec<Target>) -> Result<()> {
        targets.sort_by_cached_key(Target::to_string);
        targets.dedup_by_key(|target| target.to_string());
        let ids: Vec<String> = targets.iter().map(Target::to_string).collect();
        for (position, first) in ids.iter().enumerate() {
            for second in
                ids[position + 1..].iter().filter(|second| second.split(':').next() == first.split(':').next())
            {
                if let Some(feature) =
                    ["sramecc", "xnack"].iter().find(|&name| first.contains(name) != second.contains(name))
                {
                    bail!("`{first}` and `{second}` cannot share a bundle: name `{feature}` in both or in neither");
                }
            }
        }
        Ok(())
    }

    /// A bundle of one code object for each target, in the order of [`Bundle::arrange`].
    pub fn new(objects: impl IntoIterator<Item = (&'a Target, &'a [u8])>) -> Self {
        let entry = |(target, bytes)| BundleEntry { id: format!("{DEVICE_PREFIX}{target}"), bytes };
        Self { entries: objects.into_iter().map(entry).collect() }
    }

    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let Some(mut header) = file.strip_prefix(MAGIC) else {
            if file.starts_with(COMPRESSED_MAGIC) {
                bail!("compressed offload bundles are not supported: build with `--no-offload-compress`");
            }
            bail!("not an offload bundle");
        };
        let number =
            |header: &mut &[u8]| usize::try_from(u64::from_le_bytes(header.split_off(..8)?.try_into().ok()?)).ok();
        let entry = |header: &mut &[u8]| {
            let (offset, size, id_length) = (number(header)?, number(header)?, number(header)?);
            let id = String::from_utf8_lossy(header.split_off(..id_length)?).into_owned();
            Some(BundleEntry { id, bytes: file.get(offset..)?.get(..size)? })
        };
        let entries = number(&mut header).and_then(|count| (0..count).map(|_| entry(&mut header)).collect());
        let entries: Vec<_> =
            entries.ok_or_else(|| Error::new("damaged offload bundle: an entry lies outside the file"))?;
        let mut allowance = Allowance::new(file);
        entries.iter().try_for_each(|entry: &BundleEntry| allowance.take(entry.bytes).map(drop))?;
        Ok(Self { entries })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = MAGIC.to_vec();
        file.extend((self.entries.len() as u64).to_le_bytes());
        let mut end = file.len() + self.entries.iter().map(|entry| 24 + entry.id.len()).sum::<usize>();
        for entry in &self.entries {
            let offset = end.next_multiple_of(ALIGN);
            end = offset + entry.bytes.len();
            file.extend(
                [offset, entry.bytes.len(), entry.id.len()].map(|number| (number as u64).to_le_bytes()).as_flattened(),
            );
            file.extend(entry.id.as_bytes());
        }
        for entry in &self.entries {
            file.resize(file.len().next_multiple_of(ALIGN), 0);
            file.extend(entry.bytes);
        }
        file
    }
}
