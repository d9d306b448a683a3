//! The instruction tables against LLVM's encodings, line by line and in both directions.

use std::fs;

use wavecc_isa::{Form, Generation, Target, decode, decode_dual, parse, print, print_dual};
use wavecc_tests::{Need, Outcome, Suite, THE_TWELVE, ensure, shared};

/// Lines that llvm-mc accepts and wavecc refuses.
struct Refusal {
    processors: &'static [&'static str],
    applies: fn(&str) -> bool,
    reason: &'static str,
}

const REFUSALS: [Refusal; 3] = [
    Refusal {
        processors: &["gfx600", "gfx700"],
        applies: |text| text.starts_with("v_div_scale") && text.contains("clamp"),
        reason: "the format has no clamp bit, and llvm-mc drops the modifier in silence",
    },
    Refusal {
        processors: &["gfx700"],
        applies: |text| text.contains("_load_dword") && (text.ends_with("0x3f717273") || text.ends_with("0xaf123456")),
        reason: "a scalar offset of 2 GiB or more",
    },
    Refusal {
        processors: &["gfx1010"],
        applies: |text| text.starts_with("scratch_load") && text.contains(" off, off") && text.ends_with("lds"),
        reason: "scratch with no address register, which arrived in GFX10.3",
    },
];

pub fn register(suite: &mut Suite) {
    for processor in THE_TWELVE {
        suite.test(processor, &[Need::Shared], move || agrees_with_llvm(processor));
    }
}

fn assemble(target: &Target, text: &str) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    parse(target, text)?.encode(target, &mut bytes)?;
    Ok(bytes)
}

fn disassemble(target: &Target, bytes: &[u8]) -> Outcome<String> {
    let (inst, size) = decode(target, bytes)?;
    ensure!(size == bytes.len(), "decodes to {size} bytes");
    if inst.form != Form::DualX {
        return Ok(print(target, &inst).to_string());
    }
    let ([x, y], _) = decode_dual(target, bytes)?;
    Ok(print_dual(target, &x, &y).to_string())
}

fn check_line(target: &Target, bytes: &[u8], text: &str) -> Outcome {
    let assembled = assemble(target, text)?;
    ensure!(assembled == bytes, "assembles to {assembled:02x?}");
    let printed = disassemble(target, bytes)?;
    // LLVM has no disassembler before GFX8, where some bytes have several spellings.
    let is_equivalent = target.generation() < Generation::Gfx8 && assemble(target, &printed)? == bytes;
    ensure!(printed == text || is_equivalent, "disassembles to `{printed}`");
    Ok(())
}

fn agrees_with_llvm(processor: &str) -> Outcome {
    let target: Target = processor.parse()?;
    let table = fs::read_to_string(shared(&format!("llvm-tests/encodings/{processor}.tsv")))?;
    let (mut faults, mut refused) = (Vec::new(), 0);
    for line in table.lines() {
        let (hex, text) = line.split_once('\t').ok_or("a line has no tab")?;
        let bytes: Vec<u8> = hex.split(' ').map(|byte| u8::from_str_radix(byte, 16)).collect::<Result<_, _>>()?;
        if let Some(refusal) = REFUSALS.iter().find(|it| it.processors.contains(&processor) && (it.applies)(text)) {
            ensure!(parse(&target, text).is_err(), "`{text}` should be refused: {}", refusal.reason);
            refused += 1;
        } else if let Err(fault) = check_line(&target, &bytes, text) {
            faults.push(format!("{text}: {}", fault.message().unwrap_or_default()));
        }
    }
    let lines = table.lines().count();
    ensure!(
        faults.is_empty(),
        "{} of {lines} lines differ:\n{}",
        faults.len(),
        faults[..faults.len().min(20)].join("\n")
    );
    ensure!(lines > 0 && refused * 1000 <= lines, "{refused} of {lines} lines are refused");
    Ok(())
}
