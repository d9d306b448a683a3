//! Reads `registers.txt` and `symbols.txt`.

use std::fmt::Write;

use crate::schema::{Family, Special, SymbolKind};
use crate::text::{Families, Result, columns, each_row, named, number, words_for};

#[derive(Default)]
pub struct Registers {
    first_ttmp: [u8; Family::COUNT],
    codes: [[Option<u8>; Special::COUNT]; Family::COUNT],
    dwords: [u8; Special::COUNT],
    symbols: String,
}

pub fn read() -> Result<Registers> {
    let mut registers = Registers::default();
    each_row("registers.txt", |row| {
        let ([name, dwords], codes) = columns(&row[0])?;
        for &family in Family::ALL {
            let code = words_for(family, codes)?.first().map(|code| number(code)).transpose()?;
            if name == "ttmp" {
                registers.first_ttmp[family as usize] = code.ok_or("every family has trap temporaries")?;
            } else {
                let special = named(Special::from_name, name)? as usize;
                registers.codes[family as usize][special] = code;
                registers.dwords[special] = number(dwords)?;
            }
        }
        Ok(())
    })?;
    each_row("symbols.txt", |row| {
        let ([kind, value, name, families], _) = columns(&row[0])?;
        let (kind, value) = (named(SymbolKind::from_name, kind)?, number::<u8>(value)?);
        let families = Families::parse(families)?.0;
        let members = format!("kind: SymbolKind::{kind:?}, value: {value}, name: {name:?}, families: {families}");
        Ok(writeln!(registers.symbols, "Symbol {{ {members} }},")?)
    })?;
    Ok(registers)
}

impl Registers {
    pub fn emit(&self, out: &mut String) -> Result<()> {
        writeln!(out, "pub static SPECIAL_DWORDS: [u8; Special::COUNT] = {:?};", self.dwords)?;
        Ok(writeln!(out, "pub static SYMBOLS: &[Symbol] = &[{}];", self.symbols)?)
    }

    /// This file's members of `FamilyTables`.
    pub fn members(&self, family: Family) -> String {
        format!("first_ttmp: {}, specials: {:?}", self.first_ttmp[family as usize], self.codes[family as usize])
    }
}
