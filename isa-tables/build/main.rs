//! Turns the plain-text tables into static data. It emits no logic, and stops at the first row that is malformed,
//! overlaps two fields or gives one opcode to two operations.

mod formats;
mod operands;
mod ops;
mod processors;
mod r600;
mod registers;
#[allow(dead_code)]
#[rustfmt::skip]
#[path = "../src/schema.rs"]
mod schema;
mod text;

use std::fmt::Write;

use schema::Family;
use text::Result;

fn generate() -> Result<String> {
    let mut out = String::new();
    let processors = processors::read()?;
    let layouts = formats::read()?;
    let ops = ops::read(&processors)?;
    let registers = registers::read()?;
    processors.emit(&mut out)?;
    layouts.emit(&mut out)?;
    ops.emit(&mut out)?;
    registers.emit(&mut out)?;
    writeln!(out, "pub static FAMILIES: [FamilyTables; Family::COUNT] = [")?;
    for &family in Family::ALL {
        let parts = [ops.members(family, &layouts)?, layouts.members(family), registers.members(family)];
        writeln!(out, "FamilyTables {{ {} }},", parts.join(",\n"))?;
    }
    writeln!(out, "];")?;
    Ok(out)
}

fn main() -> Result<()> {
    let directory = std::env::var("OUT_DIR")?;
    for (file, source) in [("tables.rs", generate()), ("r600.rs", r600::generate())] {
        match source {
            Ok(source) => std::fs::write(std::path::Path::new(&directory).join(file), source)?,
            Err(error) => println!("cargo::error={error}"),
        }
    }
    Ok(())
}
