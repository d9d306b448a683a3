//! The reader, on what LLVM writes.

use wavecc_code_object::{ArgumentKind, CodeObject, Field};
use wavecc_tests::{Outcome, Suite, llvm, workspace_root};

pub fn register(suite: &mut Suite) {
    suite.test("reads_relocatable", &[llvm::LLC], || check_contents(&relocatable()?));
    suite.test("reads_linked", &[llvm::LLC, llvm::LLD], || check_contents(&llvm::link(&relocatable()?)?));
    suite.test("refuses_truncations", &[llvm::LLC, llvm::LLD], refuses_truncations);
}

fn relocatable() -> Outcome<Vec<u8>> {
    llvm::llc(&workspace_root().join("tests/data/linkage.ll"), "gfx1100", &["-filetype=obj"])
}

fn check_contents(bytes: &[u8]) -> Outcome {
    const BASE: u64 = 0x7000_0000_0000;
    let object = CodeObject::parse(bytes)?;
    let address = |name| object.symbol(name).and_then(|symbol| object.address_of(symbol)).ok_or(name);
    let kernel = object.kernel("lookup").ok_or("no kernel")?;
    assert_eq!(kernel.entry, address("lookup")?);
    assert_eq!(kernel.descriptor.get(Field::GROUP_SEGMENT_SIZE), 40);
    assert!(kernel.descriptor.has(Field::WAVE32));
    let arguments = &kernel.metadata.as_ref().ok_or("no metadata")?.arguments;
    assert_eq!((arguments[2].kind, arguments[2].offset), (ArgumentKind::DynamicSharedPointer, 12));
    assert_eq!((arguments[5].kind, arguments[5].offset), (ArgumentKind::HiddenBlockCountX, 40));
    let image = object.image(BASE)?;
    assert_eq!(image.bytes[address("cursor")? as usize..][..8], (BASE + address("table")? + 4).to_le_bytes());
    assert_eq!(image.bytes[kernel.descriptor_address as usize..][..64], kernel.descriptor.to_bytes());
    Ok(())
}

fn refuses_truncations() -> Outcome {
    let object = relocatable()?;
    for bytes in [llvm::link(&object)?, object] {
        for at in 0..bytes.len() {
            assert!(CodeObject::parse(&bytes[..at]).is_err(), "accepted the first {at} bytes");
        }
    }
    Ok(())
}
