//! Properties of the writers and readers together: what one writes, the other reads back the same.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wavecc_driver::code_object::{Bundle, BundleEntry, CodeObject, Comments, Document, Note, NoteKind, Unit};
use wavecc_driver::{Compiler, Emit, Module, Target};
use wavecc_tests::{Outcome, Suite, THE_TWELVE, ensure, same_code, wavecc};

pub fn register(suite: &mut Suite) {
    suite.test("listings", &[], || holds(500, (select(&THE_TWELVE[..]), vec(word(), 1..64)), listing));
    suite.test("documents", &[], || holds(300, document(), document_survives));
    suite.test("bundles", &[], || holds(50, vec((name(), vec(any::<u8>(), 0..40)), 0..4), bundle));
    suite.test("names", &[], || holds(100, (name(), name(), name()), names));
    suite.test("constants", &[], || holds(200, vec(constant(), 1..6), constants));
    suite.test("text_encodings", &[], || holds(100, any::<String>(), text_encodings));
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give other runs.
fn holds<S: Strategy>(cases: u32, inputs: S, property: fn(S::Value) -> Outcome) -> Outcome {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    config.cases = if std::env::var_os("PROPTEST_CASES").is_some() { config.cases } else { cases };
    config.rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    let test = |input| property(input).map_err(|why| TestCaseError::fail(why.message().unwrap_or_default().to_owned()));
    Ok(TestRunner::new(config).run(&inputs, test)?)
}

/// Text full of what some format must escape. ELF cannot hold a null, and LLVM drops a leading 1.
fn name() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let awkward = [
        "\"", "'", "\\", "\n", "\r", "\t", " ", ";", "#", "//", "/*", ":", ": ", ",", "@", ".", "-", "0", "1f", "é",
        "名", "🌊", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}", "\x7f", "\x1b", "true", "null", "~", "[",
        "{", "&", "!", "%", "v0", "vcc", "max", "abs", "neg", "off", ".text", ".L", ".amdgcn.", ".end_amdgpu_metadata", "---",
    ];
    let any_character = any::<char>().prop_filter("it can be in a name", |c| !"\0\x01\u{fffd}".contains(*c));
    let piece =
        prop_oneof![6 => select(awkward.to_vec()).prop_map(String::from), 1 => any_character.prop_map(String::from)];
    vec(piece, 1..4).prop_map(|pieces| pieces.concat())
}

/// Any bytes have a listing that assembles back to them.
fn listing((processor, words): (&str, Vec<u32>)) -> Outcome {
    let target: Target = processor.parse()?;
    let source: String = words.iter().map(|word| format!(".long {word}\n")).collect();
    let unit = CodeObject::parse(&Unit::assemble(&source, &target, 6)?.write_relocatable()?)?.to_unit(&target);
    let text = unit.to_assembly(Comments::None);
    let again = Unit::assemble(&text, &target, 6).map_err(|why| format!("{why}\n{text}"))?;
    ensure!(again.sections[0].bytes == unit.sections[0].bytes, "{text}");
    Ok(())
}

/// Half have few bits set, since those are more often instructions.
fn word() -> impl Strategy<Value = u32> {
    prop_oneof![any::<u32>(), any::<[u32; 2]>().prop_map(|[bits, mask]| bits & (mask | 0xfff0_0000))]
}

fn document() -> impl Strategy<Value = Document> {
    let scalar = prop_oneof![
        Just(Document::Nil),
        any::<bool>().prop_map(Document::Bool),
        any::<i64>().prop_map(|number| Document::Int(number.into())),
        any::<u64>().prop_map(|number| Document::Int(number.into())),
        any::<f64>().prop_map(Document::Float),
        name().prop_map(Document::String),
    ];
    scalar.prop_recursive(3, 20, 4, |inner| {
        // The assembler sorts the keys.
        let map = proptest::collection::btree_map(name(), inner.clone(), 0..4);
        let map = map.prop_map(|map| map.into_iter().map(|(key, value)| (Document::String(key), value)).collect());
        prop_oneof![vec(inner, 0..4).prop_map(Document::Array), map.prop_map(Document::Map)]
    })
}

fn document_survives(document: Document) -> Outcome {
    let (target, contents) = ("amdgcn-amd-amdpal--gfx900".parse()?, document.to_msgpack());
    assert_eq!(Document::from_msgpack(&contents)?, document);
    let mut unit = Unit::new(&target, 6);
    unit.notes.push(Note { kind: NoteKind::Metadata, contents });
    let text = unit.to_assembly(Comments::None);
    let again = Unit::assemble(&text, &target, 6).map_err(|why| format!("{why}\n{text}"))?;
    ensure!(again.notes == unit.notes, "{text}\ngives {:?}", Document::from_msgpack(&again.notes[0].contents));
    Ok(())
}

fn bundle(entries: Vec<(String, Vec<u8>)>) -> Outcome {
    let bundle = Bundle { entries: entries.iter().map(|(id, bytes)| BundleEntry { id: id.clone(), bytes }).collect() };
    assert_eq!(Bundle::parse(&bundle.to_bytes())?, bundle);
    Ok(())
}

fn names((kernel, argument, variable): (String, String, String)) -> Outcome {
    if kernel == variable {
        return Ok(());
    }
    let [k, a, v] = [&kernel, &argument, &variable]
        .map(|name| format!("\"{}\"", name.bytes().map(|byte| format!("\\{byte:02x}")).collect::<String>()));
    let source = format!(
        "@{v} = addrspace(1) global ptr addrspace(1) @{v}
         define amdgpu_kernel void @{k}(i32 %{a}) {{ store i32 %{a}, ptr addrspace(1) @{v} ret void }}"
    );
    let target: Target = "gfx900".parse()?;
    let emit =
        |source: &[u8], emit| Outcome::Ok(Compiler::new(&target).emit(Module::read(source)?, emit)?.into_bytes());
    let file = emit(source.as_bytes(), Emit::CodeObject)?;
    let object = CodeObject::parse(&file)?;
    let metadata = object.kernel(&kernel).and_then(|kernel| kernel.metadata.as_ref()).ok_or("the kernel is missing")?;
    ensure!(metadata.arguments[0].name == Some(argument) && object.symbol(&variable).is_some(), "{metadata:?}");
    let report: serde_json::Value = serde_json::from_slice(&wavecc("inspect - --json", &file)?)?;
    assert_eq!(report["kernels"][0]["name"], *kernel);
    for assembly in [emit(source.as_bytes(), Emit::Assembly)?, wavecc("disasm", &file)?] {
        same_code(&file, &wavecc("asm -t gfx900", &assembly)?)?;
    }
    same_code(&file, &emit(&emit(source.as_bytes(), Emit::Ir)?, Emit::CodeObject)?)
}

/// Its type and its text, and its bytes in memory.
fn constant() -> impl Strategy<Value = (String, String, Vec<u8>)> {
    let integer = (1..=128u32, any::<i128>()).prop_map(|(bits, value)| {
        let value = value >> (128 - bits);
        let bytes = (value as u128 & u128::MAX >> (128 - bits)).to_le_bytes()[..bits.div_ceil(8) as usize].to_vec();
        (format!("i{bits}"), value.to_string(), bytes)
    });
    let double = any::<u64>().prop_map(|bits| ("double".into(), format!("0x{bits:016X}"), bits.to_le_bytes().into()));
    let float = (proptest::num::f32::NORMAL | proptest::num::f32::SUBNORMAL)
        .prop_map(|value| ("float".into(), format!("{:.20e}", f64::from(value)), value.to_le_bytes().into()));
    let half = any::<u16>().prop_map(|bits| ("half".into(), format!("0xH{bits:04X}"), bits.to_le_bytes().into()));
    prop_oneof![integer, double, float, half]
}

/// A module and its printed form store the same bytes.
fn constants(constants: Vec<(String, String, Vec<u8>)>) -> Outcome {
    use wavecc_sim::{Arg, Launch, Options, interpret};
    for (ty, text, bytes) in constants {
        let source = format!("define amdgpu_kernel void @k(ptr %p) {{ store {ty} {text}, ptr %p, align 1 ret void }}");
        let module = wavecc_llvm::parse(&source)?;
        for module in [wavecc_llvm::parse(&wavecc_llvm::print(&module))?, module] {
            let launch = Launch::new("k", [1; 3], [1; 3], vec![Arg::Buffer(vec![0; bytes.len()])]);
            let outcome = interpret(&module, &launch, 64, &mut Options::default())?;
            assert_eq!(outcome.buffers[0].as_ref().map(|buffer| &buffer.bytes), Some(&bytes), "{source}");
        }
    }
    Ok(())
}

fn text_encodings(text: String) -> Outcome {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<u8> = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(unit).collect();
        assert_eq!(wavecc_ir::input::decode(&bytes), text);
    }
    assert_eq!(wavecc_ir::input::decode(text.as_bytes()), text);
    Ok(())
}
