//! Compiles `src/fill.ll` for several processors, and writes a table of the code objects for `main.rs` to include.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use wavecc::{Compiler, Module};

const SOURCE: &str = "src/fill.ll";
const TARGETS: [&str; 3] = ["gfx90a", "gfx942", "gfx11-generic"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let (source, out) = (fs::read(SOURCE)?, PathBuf::from(env::var_os("OUT_DIR").ok_or("run this through cargo")?));
    let mut rows = String::new();
    for target in TARGETS {
        let mut compiler = Compiler::new(&target.parse()?);
        let object = Module::parse(&source).and_then(|module| compiler.compile(module));
        let object = object.map_err(|error| format!("{SOURCE}: {error}"))?;
        let path = out.join(format!("{target}.hsaco"));
        fs::write(&path, object.bytes())?;
        writeln!(rows, "({target:?}, include_bytes!({path:?})),")?;
    }
    Ok(fs::write(out.join("objects.rs"), format!("&[{rows}]"))?)
}
