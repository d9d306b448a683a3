//! Our kernel descriptors and metadata equal llc's, apart from the choices that `docs/code-objects.md` lists.

use std::fs;
use std::path::Path;

use wavecc_driver::code_object::{CodeObject, Document, Field, KernelDescriptor};
use wavecc_tests::{Outcome, Suite, ensure, folders, llvm, processors, stem, wavecc};

const RESOURCE_FIELDS: &[Field] = &[
    Field::VGPR_BLOCKS,
    Field::SGPR_BLOCKS,
    // The AGPR offset, or the size of the code.
    Field::RSRC3,
    Field::GROUP_SEGMENT_SIZE,
    Field::PRIVATE_SEGMENT_SIZE,
    Field::PRIVATE_SEGMENT,
    Field::KERNARG_SIZE,
    Field::USER_SGPR_COUNT,
];

/// We leave an input off when no code reads it, so these may be lower than llc's, but never higher.
const INPUT_FIELDS: &[Field] = &[
    Field::SGPR_DISPATCH_PTR,
    Field::SGPR_QUEUE_PTR,
    Field::SGPR_KERNARG_SEGMENT_PTR,
    Field::SGPR_DISPATCH_ID,
    Field::SGPR_FLAT_SCRATCH_INIT,
    Field::WORKGROUP_ID_Y,
    Field::WORKGROUP_ID_Z,
    Field::WORKITEM_ID,
];

/// A call that passes on one launch input passes on all, where llc picks them.
const CALLEES_ASK_FOR_IDS: &str = "calls-workitem-id";

const RESOURCE_KEYS: &[&str] = &[
    ".agpr_count",
    ".sgpr_count",
    ".vgpr_count",
    ".sgpr_spill_count",
    ".vgpr_spill_count",
    ".group_segment_fixed_size",
    ".private_segment_fixed_size",
    ".kernarg_segment_size",
];

/// These repeat OpenCL source text.
const SOURCE_KEYS: &[&str] = &[
    ".language",
    ".language_version",
    ".type_name",
    ".is_const",
    ".is_restrict",
    ".is_volatile",
    ".vec_type_hint",
    ".workgroup_size_hint",
];

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        for folder in folders(&["apps"]) {
            let files = (&*format!("cases/{folder}"), "ll");
            suite.test_each_file(&format!("{processor}::{folder}"), files, &[llvm::LLC, llvm::LLD], move |file| {
                agree(&file, processor)
            });
        }
    }
}

fn agree(file: &Path, processor: &str) -> Outcome {
    if llvm::cannot_compile(file, processor) || stem(file) == CALLEES_ASK_FOR_IDS {
        return Ok(());
    }
    let ours = CodeObject::parse(&wavecc(&format!("compile - --target {processor} --emit hsaco"), &fs::read(file)?)?)?;
    let theirs = CodeObject::parse(&llvm::compile(file, processor, &[])?)?;
    ensure!(ours.e_flags == theirs.e_flags, "e_flags is {:#x}, not {:#x}", ours.e_flags, theirs.e_flags);
    ensure!(ours.kernels.len() == theirs.kernels.len(), "the number of kernels differs");
    for kernel in &theirs.kernels {
        let our = &ours.kernel(&kernel.name).ok_or("a kernel is missing")?.descriptor;
        let extra = INPUT_FIELDS.iter().find(|&&field| our.get(field) > kernel.descriptor.get(field));
        ensure!(extra.is_none(), "`{}` asks for an input that llc's does not: {extra:?}", kernel.name);
        let [our, their] = [our, &kernel.descriptor].map(fixed_bytes);
        ensure!(our == their, "the descriptor of `{}` is {our:02x?}, not {their:02x?}", kernel.name);
    }
    compare(
        ours.metadata.as_ref().ok_or("we wrote no metadata")?,
        theirs.metadata.as_ref().ok_or("llc wrote none")?,
        "",
    )
}

fn fixed_bytes(descriptor: &KernelDescriptor) -> [u8; KernelDescriptor::SIZE] {
    let mut fixed = KernelDescriptor::from_bytes(&descriptor.to_bytes());
    RESOURCE_FIELDS.iter().chain(INPUT_FIELDS).for_each(|&field| fixed.set(field, 0u32));
    fixed.set_entry_offset(0);
    fixed.to_bytes()
}

fn compare(ours: &Document, theirs: &Document, path: &str) -> Outcome {
    match (ours, theirs) {
        (Document::Map(our_entries), Document::Map(their_entries)) => {
            let keys = our_entries.iter().chain(their_entries).filter_map(|(key, _)| key.as_str());
            keys.filter(|key| !RESOURCE_KEYS.contains(key) && !SOURCE_KEYS.contains(key)).try_for_each(|key| {
                let [ours, theirs] = [ours, theirs].map(|side| side.get(key).unwrap_or(&Document::Nil));
                compare(ours, theirs, &format!("{path}{key}"))
            })
        }
        (Document::Array(ours), Document::Array(theirs)) => {
            let is_hidden = |item: &Document| {
                item.get(".value_kind").and_then(Document::as_str).is_some_and(|kind| kind.starts_with("hidden_"))
            };
            // A hidden argument that no code reads need not be listed.
            let theirs: Vec<_> = theirs.iter().filter(|item| !is_hidden(item) || ours.contains(item)).collect();
            ensure!(ours.len() == theirs.len(), "{path} has {} entries, not {}", ours.len(), theirs.len());
            ours.iter().zip(theirs).try_for_each(|(ours, theirs)| compare(ours, theirs, path))
        }
        _ => {
            ensure!(ours == theirs, "{path} is {ours:?}, not {theirs:?}");
            Ok(())
        }
    }
}
