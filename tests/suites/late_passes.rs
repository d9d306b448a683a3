//! Takes the waits, cures, pairs and hints out of LLVM's kernels and has the late passes put them back.
//!
//! That tries the passes on instructions that our selector may never choose. The result must satisfy the checker,
//! which shares no rule with them, and must be hardly longer than LLVM's.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use wavecc_code_object::CodeObject;
use wavecc_gcn::stream::{Item, Label, Stream, Wait};
use wavecc_gcn::{CompiledFunction, late};
use wavecc_isa::{Feature, Form, Inst, Op, Operand, Target, Trait};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, processors, shared, stem};

const NEEDS: &[Need] = &[Need::Shared, llvm::LLC, llvm::MC];

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        for folder in ["apps", "random"] {
            suite.test(format!("{processor}::{folder}"), NEEDS, move || {
                let files = files_in(&shared("cases").join(folder), "ll");
                redo_all(files.iter().map(|file| (file.as_path(), processor)))
            });
        }
    }
    suite.test("triton", NEEDS, || {
        let files = files_in(&shared("frontends/triton-3.6"), "ll");
        redo_all(files.iter().filter_map(|file| Some((file.as_path(), stem(file).split_once('.')?.1))))
    });
}

/// Instructions by mnemonic, for those that the late passes add, and all others as "the rest".
type Census = BTreeMap<&'static str, [usize; 2]>;
const LLVM: usize = 0;
const OURS: usize = 1;

fn redo_all<'a>(files: impl Iterator<Item = (&'a Path, &'a str)>) -> Outcome {
    let mut census = Census::new();
    for (source, processor) in files {
        redo(source, processor, &mut census).map_err(|why| format!("{}: {why:?}", stem(source)))?;
    }
    let [theirs, ours] = [LLVM, OURS].map(|side| census.values().map(|counts| counts[side]).sum::<usize>());
    println!("[LLVM, ours]: {census:?}, in all [{theirs}, {ours}]");
    ensure!(theirs > 0 && ours * 100 <= theirs * 101, "{ours} instructions against LLVM's {theirs}");
    Ok(())
}

fn redo(source: &Path, processor: &str, census: &mut Census) -> Outcome {
    let target: Target = processor.parse()?;
    let object = CodeObject::parse(&llvm::llc(source, processor, &["-filetype=obj"])?)?;
    let mut buffers = late::Buffers::default();
    let mut assembly = String::new();
    for kernel in &object.kernels {
        let code = object.symbol(&kernel.name).and_then(|symbol| object.bytes_of(symbol)).ok_or("no code")?;
        let mut stream = disassemble(code, &target)?;
        count(&stream, LLVM, census);
        strip(&mut stream, &target);
        for pass in [late::insert_waits, late::pair_dual_issue, late::resolve_hazards, late::add_hints] {
            pass(&mut stream, &target, &mut buffers);
        }
        let mut function = CompiledFunction::default();
        late::encode(&mut stream, &target, &[], &mut buffers, &mut function)?;
        count(&stream, OURS, census);
        let name = &kernel.name;
        writeln!(assembly, ".type {name},@function\n{name}:")?;
        for word in function.code.as_chunks().0 {
            writeln!(assembly, ".long {}", u32::from_le_bytes(*word))?;
        }
        writeln!(assembly, ".size {name}, {}", function.code.len())?;
    }
    crate::checker::finds_nothing_at_all(&llvm::assemble(assembly.as_bytes(), processor, &[])?)
}

/// The label of each instruction is its address in dwords.
fn disassemble(code: &[u8], target: &Target) -> Outcome<Stream> {
    let mut stream = Stream { is_kernel: true, label_count: code.len() as u32 / 4 + 1, ..Stream::default() };
    let (mut address, mut is_target) = (0, vec![false; code.len() / 4 + 1]);
    while address < code.len() {
        stream.items.push(Item::Label(Label(address as u32 / 4)));
        let (inst, size) = wavecc_isa::decode(target, &code[address..])?;
        match inst.src[0] {
            _ if inst.form == Form::DualX => {
                stream.items.extend(wavecc_isa::decode_dual(target, &code[address..])?.0.map(Item::Inst));
            }
            Operand::Imm(offset) if inst.op.info().has(Trait::Branch) => {
                let label = (address / 4 + 1).wrapping_add_signed((offset as i16).into());
                is_target[label] = true;
                stream.items.push(Item::Branch(inst.op, Label(label as u32)));
            }
            // The kernel moves, so the addresses that it computes would lead nowhere.
            _ if inst.op == Op::SGetpcB64 => {
                stream.items.push(Item::Inst(Inst::new(Op::SMovB64, &inst.dst, &[Operand::Inline(128)])));
            }
            _ => stream.items.push(Item::Inst(inst)),
        }
        address += size;
    }
    stream.items.push(Item::Label(Label(address as u32 / 4)));
    stream.items.retain(|item| !matches!(item, Item::Label(label) if !is_target[label.0 as usize]));
    stream.items.push(Item::Inst(Inst::new(Op::SEndpgm, &[], &[Operand::Imm(0)])));
    stream.flat_is_global = !target.has(Feature::GlobalInsts);
    Ok(stream)
}

fn is_added_late(op: Op) -> bool {
    op.name().starts_with("s_wait") || matches!(op, Op::SNop | Op::VNop | Op::SClause | Op::SDelayAlu | Op::SSendmsg)
}

/// Unpairing may change what the code computes, which nothing here looks at.
fn strip(stream: &mut Stream, target: &Target) {
    // The fences are gone, so every barrier gets the waits of a work-group fence back.
    let fence = Wait::LDS | if target.cu_mode() { 0 } else { Wait::VECTOR_LOADS | Wait::VECTOR_STORES };
    for item in std::mem::take(&mut stream.items) {
        match item {
            Item::Inst(inst) if is_added_late(inst.op) => {}
            Item::Inst(Inst { op: Op::SBarrier | Op::SBarrierSignal, .. }) => {
                stream.items.extend([Item::Wait(fence), item])
            }
            Item::Inst(inst @ Inst { form: Form::DualX | Form::DualY, .. }) => {
                stream.items.push(Item::Inst(inst.with_form(Form::Native)));
            }
            _ => stream.items.push(item),
        }
    }
}

fn count(stream: &Stream, side: usize, census: &mut Census) {
    for item in &stream.items {
        let name = match item {
            Item::Label(_) | Item::Inst(Inst { form: Form::DualY, .. }) => continue,
            Item::Inst(inst) if inst.form == Form::DualX => "VOPD",
            Item::Inst(inst) if is_added_late(inst.op) => inst.op.name(),
            _ => "the rest",
        };
        census.entry(name).or_default()[side] += 1;
    }
}
