//! `cargo run` in this folder lists the code objects that `build.rs` made.

/// A target ID, and what `hipModuleLoadData` takes on such a GPU.
const OBJECTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/objects.rs"));

fn main() {
    for (target, object) in OBJECTS {
        assert!(object.starts_with(b"\x7fELF"));
        println!("{target}: {} bytes", object.len());
    }
}
