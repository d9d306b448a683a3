//! Each form of multiply-add gets the instruction that LLVM chooses, as `reference/fmuladd.tsv` lists them.

use std::fs;

use wavecc_tests::{Need, Outcome, Suite, ensure, processors, shared, wavecc};

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        suite.test(processor, &[Need::Shared], move || check(processor));
    }
}

fn source(ty: &str, form: &str, denormals: &str) -> String {
    let suffix = [("half", "f16"), ("float", "f32")].into_iter().find(|pair| pair.0 == ty).map_or("f64", |pair| pair.1);
    let flag = if form == "contract" { "contract" } else { "" };
    let body = match form {
        "fmuladd" => format!("%r = call {ty} @llvm.fmuladd.{suffix}({ty} %a, {ty} %b, {ty} %c)"),
        _ => format!("%p = fmul {flag} {ty} %a, %b\n%r = fadd {flag} {ty} %p, %c"),
    };
    let mode = format!(r#""denormal-fp-math"="{denormals},{denormals}""#);
    format!("define {ty} @f({ty} %a, {ty} %b, {ty} %c) {mode} {{\n{body}\nret {ty} %r\n}}\n")
}

/// The multiplies and adds among some mnemonics, with the two-address forms named as the three-address ones.
fn arithmetic<'a>(mnemonics: impl Iterator<Item = &'a str>) -> Vec<String> {
    let plain = |name: &str| {
        name.trim_end_matches("_e32")
            .trim_end_matches("_e64")
            .replace("fmac", "fma")
            .replace("_mac", "_mad")
            .replace("_legacy", "")
    };
    mnemonics
        .map(plain)
        .filter(|name| ["v_mul_f", "v_add_f", "v_fma_", "v_mad_"].iter().any(|start| name.starts_with(start)))
        .collect()
}

fn check(processor: &str) -> Outcome {
    let table = fs::read_to_string(shared("reference/fmuladd.tsv"))?;
    let rows: Vec<Vec<&str>> =
        table.lines().map(|line| line.split('\t').collect()).filter(|row: &Vec<_>| row[0] == processor).collect();
    ensure!(!rows.is_empty(), "the table has no row for {processor}");
    let mut wrong = Vec::new();
    for row in rows {
        let &[_, ty, form, denormals, expected] = &row[..] else { return Err(format!("bad row {row:?}").into()) };
        let assembly = String::from_utf8(wavecc(
            &format!("compile - --target {processor} --emit asm"),
            source(ty, form, denormals).as_bytes(),
        )?)?;
        let found = arithmetic(assembly.split_whitespace());
        if found != arithmetic(expected.split('+')) {
            wrong.push(format!("{ty} {form} {denormals}: {found:?}, not {expected}"));
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
