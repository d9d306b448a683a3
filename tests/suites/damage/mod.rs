//! Mutation fuzzing of every parser. What a parser accepts goes on through the compiler, the disassembler, the checker
//! or the simulator, and nothing may panic, hang, or run out of stack or memory.
//!
//! `WAVECC_MUTATIONS` sets how many inputs each parser gets, and `WAVECC_SEED` which.

mod bitstream;
mod campaign;
mod mutate;

use std::fs;

use fastrand::Rng;
use wavecc_driver::code_object::{Bundle, CodeObject, Comments, Document, SectionKind, r600};
use wavecc_driver::sim::{self, Arg, Case, Launch, Simulator};
use wavecc_driver::{Compiler, Emit, KernelReport, Module, Options, Target};
use wavecc_tests::{Need, Outcome, Suite, THE_TWELVE, files_in, llvm, workspace_root};

use campaign::{Campaign, Seed, Verdict};
use mutate::Words;

const COPY: &str = include_str!("../../data/copy.ll");
const LINKAGE: &str = include_str!("../../data/linkage.ll");
const HANDWRITTEN: &str = include_str!("../../data/handwritten.s");
const CASES: &str = r#"{"cases": [{"name": "n", "kernel": "copy", "dims": 1, "global": [2, 1, 1], "local": [2, 1, 1],
    "offset": [0, 0, 0], "args": [{"kind": "buffer", "type": "u16", "count": 2, "init": null, "expect": "07000000",
    "ulp": 1, "atol": 0.5, "rtol": 0, "stride": 2, "lanes": 1}, {"kind": "value", "bytes": "07000000"},
    {"kind": "local", "size": 16}]}]}"#;

type Test = fn(Campaign) -> Outcome;

pub fn register(suite: &mut Suite) {
    let parsers: [(_, &[Need], Test); _] = [
        ("ir_text", &[], ir_text),
        ("bitcode", &[Need::Tool("llvm-as-22")], bitcode),
        ("assembly", &[], assembly),
        ("yaml", &[], yaml),
        ("machine_code", &[], machine_code),
        ("elf", &[], elf),
        ("metadata", &[], metadata),
        ("dwarf", &[], dwarf),
        ("bundle", &[], bundle),
        ("cases", &[], cases),
        ("npy", &[], npy),
    ];
    for (name, needs, test) in parsers {
        suite.test_confined(name, needs, None, move || test(Campaign::new(name)?));
    }
}

/// Those from the R600 family come last.
fn targets() -> Vec<Target> {
    THE_TWELVE.iter().chain(&["rv770", "cypress", "cayman"]).map(|name| name.parse().expect("it is known")).collect()
}

fn compile(source: &str, target: &Target, emit: Emit) -> Outcome<Vec<u8>> {
    Ok(Compiler::new(target).emit(Module::read_for(source.as_bytes(), target)?, emit)?.into_bytes())
}

/// The modules of the other tests, cut down to one function each where that leaves them whole.
fn small_modules() -> Outcome<Vec<String>> {
    let folders =
        ["tests/data", "tests/data/seeds", "tests/filecheck/driver", "tests/filecheck/select", "crates/llvm/tests"];
    let mut modules = Vec::new();
    for file in folders.iter().flat_map(|folder| files_in(&workspace_root().join(folder), "ll")) {
        let text = fs::read_to_string(file)?;
        let (mut rest, mut functions, mut is_in_body) = (String::new(), Vec::<String>::new(), false);
        for line in text.split_inclusive('\n').filter(|line| !line.starts_with([';', '\n'])) {
            if line.starts_with("define") {
                functions.push(String::new());
                is_in_body = true;
            }
            *functions.last_mut().filter(|_| is_in_body).unwrap_or(&mut rest) += line;
            is_in_body &= !line.ends_with("}\n");
        }
        let (alone, dependent): (Vec<_>, Vec<_>) =
            functions.iter().map(|function| format!("{rest}{function}")).partition(|text| Module::parse(text).is_ok());
        modules.extend(alone);
        modules.extend((!dependent.is_empty() || functions.is_empty()).then(|| rest + &functions.concat()));
    }
    Ok(modules)
}

/// A variant chooses the target, the level and the output. Relocatable objects have debug information, and assembly
/// is verified on the way.
fn compiler_variants() -> (Vec<String>, impl FnMut(&[u8], usize) -> Verdict) {
    let forms =
        [(2, Emit::CodeObject), (0, Emit::Relocatable), (2, Emit::Relocatable), (2, Emit::Assembly), (0, Emit::Ir)];
    let variants: Vec<_> = targets().into_iter().flat_map(|target| forms.map(|form| (target.clone(), form))).collect();
    let names = variants.iter().map(|(target, (level, emit))| format!("{target} -O{level} {emit:?}")).collect();
    let mut compilers: Vec<Option<Box<Compiler>>> = variants.iter().map(|_| None).collect();
    (names, move |bytes, variant| {
        let (target, (level, emit)) = &variants[variant];
        let debug_info = *emit == Emit::Relocatable;
        let module = match debug_info {
            true => Module::read_located(bytes, Some(target), "input")?,
            false => Module::read_for(bytes, target)?,
        };
        let options =
            || Options { optimize: *level > 0, debug_info, verify: *emit == Emit::Assembly, ..Options::default() };
        // One that panics is not used again, and neither is one whose buffers may have grown large.
        let mut compiler =
            compilers[variant].take().unwrap_or_else(|| Compiler::with_options(target, options()).into());
        let start = std::time::Instant::now();
        let result = compiler.emit(module, *emit);
        compilers[variant] = Some(compiler).filter(|_| start.elapsed().as_millis() < 5);
        Ok(result.map(drop)?)
    })
}

fn ir_text(campaign: Campaign) -> Outcome {
    let modules = small_modules()?;
    let words = Words::new(&modules, include_str!("../../data/seeds/ir-words.txt"));
    let (variants, run) = compiler_variants();
    campaign.run(modules.into_iter().map(Seed::any), &variants, |bytes, rng| words.mutate(bytes, rng), run)
}

fn bitcode(campaign: Campaign) -> Outcome {
    // LLVM refuses the files that test our own diagnostics.
    let assemble = |text: &String| llvm::run_on("llvm-as-22", &["-o", "-"], text.as_bytes()).ok();
    let files: Vec<_> = small_modules()?.iter().filter_map(assemble).collect();
    let (variants, run) = compiler_variants();
    let trimmed = files.iter().filter_map(|file| bitstream::trim(file));
    let seeds = trimmed.chain(files.iter().step_by(8).cloned()).map(Seed::any);
    campaign.run(seeds, &variants, bitstream::mutate, run)
}

fn gcn_variants() -> (Vec<Target>, Vec<String>) {
    (targets()[..THE_TWELVE.len()].to_vec(), THE_TWELVE.map(String::from).into())
}

/// Each small module's output for the next target that takes it.
fn outputs(targets: &[Target], emit: Emit) -> Outcome<Vec<Seed>> {
    let output = |(index, module): (usize, &String)| {
        let variants = (0..targets.len()).map(|step| (index + step) % targets.len());
        variants
            .into_iter()
            .find_map(|variant| Some(Seed::new(compile(module, &targets[variant], emit).ok()?, variant)))
    };
    Ok(small_modules()?.iter().enumerate().filter_map(output).collect())
}

fn assemble_and_list(source: &[u8], target: &Target) -> Verdict {
    let emit = [Emit::CodeObject, Emit::Relocatable][source.len() % 2];
    let object = CodeObject::parse(&wavecc_driver::assemble(source, target, emit)?)?;
    KernelReport::read(&object)?;
    Ok(wavecc_driver::disassemble(&object, target, Comments::None).map(drop)?)
}

fn assembly(campaign: Campaign) -> Outcome {
    let (targets, variants) = gcn_variants();
    let mut seeds = Vec::new();
    for (index, Seed { bytes, variant }) in outputs(&targets, Emit::Assembly)?.into_iter().enumerate() {
        let text = String::from_utf8(bytes)?;
        let instructions: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('.')).collect();
        let lines: Vec<_> = instructions.into_iter().take_while(|line| *line != "---").collect();
        seeds.extend(lines.chunks(6).take(4).map(|lines| Seed { bytes: lines.join("\n").into(), variant }));
        seeds.extend((index % 16 == 0).then(|| Seed { bytes: text.into(), variant }));
    }
    let written = [HANDWRITTEN, include_str!("../../data/seeds/directives.s")];
    let gfx900 = variants.iter().position(|name| name == "gfx900").ok_or("it is one of the twelve")?;
    for _ in 0..8 {
        seeds.extend(written.iter().flat_map(|text| text.split("\n\n")).map(Seed::any));
        seeds.push(Seed::new(HANDWRITTEN, gfx900));
    }
    let texts: Vec<_> = seeds.iter().map(|seed| String::from_utf8_lossy(&seed.bytes).into_owned()).collect();
    let words = Words::new(&texts, include_str!("../../data/seeds/assembly-words.txt"));
    let run = |bytes: &[u8], variant: usize| assemble_and_list(bytes, &targets[variant]);
    campaign.run(seeds, &variants, |bytes, rng| words.mutate(bytes, rng), run)
}

fn yaml(campaign: Campaign) -> Outcome {
    let target: Target = "gfx900".parse()?;
    let compiled = String::from_utf8(compile(COPY, &target, Emit::Assembly)?)?;
    let between = |text: &str| Some(text.split_once("---")?.1.split_once("...")?.0.to_owned());
    let documents: Vec<_> = [HANDWRITTEN, &compiled].into_iter().filter_map(between).collect();
    let words = Words::new(&documents, "- ? : & * ! !str !nil | > [ ] { } ' \" # , ~ --- ...\ntrue no 1e9 .inf null");
    let run = |bytes: &[u8], variant: usize| {
        let name = ["amdgpu_metadata", "amdgpu_pal_metadata"][variant];
        let source = [format!(".{name}\n").as_bytes(), bytes, format!("\n.end_{name}").as_bytes()].concat();
        Ok(wavecc_driver::assemble(source, &target, Emit::Assembly).map(drop)?)
    };
    let seeds = documents.iter().map(|text| Seed::any(text.as_str()));
    campaign.run(seeds, &["hsa".into(), "pal".into()], |bytes, rng| words.mutate(bytes, rng), run)
}

fn short_run() -> sim::Options<'static> {
    sim::Options { wave_instruction_limit: 100, ..sim::Options::default() }
}

fn copy_launch(kernel: &str) -> Launch {
    Launch::new(kernel, [2, 1, 1], [2, 1, 1], vec![Arg::Buffer(vec![0; 64]), Arg::Value(vec![7; 4])])
}

/// Gives a code object to one of the disassembler, the checker and the simulator, which its bytes choose.
fn load(bytes: &[u8]) -> Verdict {
    if r600::Object::is_r600(bytes) {
        let mut simulator = sim::r600::Simulator::load(bytes)?;
        KernelReport::read_r600(simulator.object());
        simulator.check();
        let listing = simulator.object().listing();
        let name = simulator.object().kernels.first().map_or(String::new(), |kernel| kernel.name.clone());
        _ = simulator.run(&copy_launch(&name), &mut short_run());
        return Ok(listing.map(drop)?);
    }
    let object = CodeObject::parse(bytes)?;
    KernelReport::read(&object)?;
    match (bytes.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte)) % 3, object.kernels.first()) {
        // A run copies the whole image, which takes long and shows nothing more.
        (0, Some(kernel)) if object.image_size() < 1 << 20 => {
            _ = Simulator::load(bytes)?.run(&copy_launch(&kernel.name), &mut short_run())
        }
        (1, _) => drop(sim::check(bytes)?),
        _ => drop(wavecc_driver::disassemble(&object, &object.target()?, Comments::AddressAndEncoding)?),
    }
    Ok(())
}

/// Pieces of compiled code take the place of a small kernel's.
fn machine_code(campaign: Campaign) -> Outcome {
    const LENGTH: usize = 24;
    let targets = targets();
    let (mut seeds, mut hosts) = (Vec::new(), Vec::new());
    for Seed { bytes, variant } in outputs(&targets, Emit::Relocatable)? {
        if r600::Object::is_r600(&bytes) {
            seeds.push(Seed { bytes: r600::Object::parse(&bytes)?.text, variant });
            continue;
        }
        let object = CodeObject::parse(&bytes)?;
        let code = object.sections.iter().filter(|section| section.kind == SectionKind::Code);
        let pieces = code.flat_map(|section| section.bytes.chunks(LENGTH).take(3));
        seeds.extend(pieces.map(|piece| Seed { bytes: piece.into(), variant }));
    }
    for target in &targets {
        let accumulators =
            if target.has(wavecc_isa::Feature::UnifiedVgprFile) { ".amdhsa_accum_offset 64" } else { "" };
        let kernel = format!(
            "k: .fill {LENGTH}, 1, 0xab\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{accumulators}
             .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 256
             .amdhsa_next_free_vgpr 128\n.amdhsa_next_free_sgpr 90\n.end_amdhsa_kernel"
        );
        hosts.push(match target.is_r600() {
            true => compile(COPY, &"cypress".parse()?, Emit::Relocatable)?,
            false => wavecc_driver::assemble(kernel, target, Emit::Relocatable)?,
        });
    }
    let run = |code: &[u8], variant: usize| {
        let mut file = hosts[variant].clone();
        if let Some(chip) = wavecc_isa::r600::Chip::new(&targets[variant]) {
            let mut object = r600::Object::parse(&file)?;
            (object.chip, object.text, object.kernels[0].code, object.kernels[0].gprs) =
                (chip, code.into(), 0..code.len(), 32);
            return load(&object.write());
        }
        let start = file.windows(LENGTH).position(|bytes| bytes == [0xab; LENGTH]).ok_or("the filling is gone")?;
        file[start..start + LENGTH].iter_mut().zip(code.iter().cycle()).for_each(|(old, &new)| *old = new);
        load(&file)
    };
    let variants: Vec<_> = targets.iter().map(Target::to_string).collect();
    campaign.run(seeds, &variants, mutate::instruction_words, run)
}

fn elf(campaign: Campaign) -> Outcome {
    let mut seeds = Vec::new();
    for (source, name) in [
        (COPY, "gfx600"),
        (COPY, "amdgcn-mesa-mesa3d--gfx803"),
        (COPY, "amdgcn-amd-amdpal--gfx900"),
        (LINKAGE, "gfx900"),
        (COPY, "cypress"),
    ] {
        for emit in [Emit::CodeObject, Emit::Relocatable] {
            seeds.push(Seed::any(compile(source, &name.parse()?, emit)?));
        }
    }
    campaign.run(seeds, &[], mutate::fields, |bytes, _| load(bytes))
}

/// The MessagePack note, in a code object that is otherwise sound.
fn metadata(campaign: Campaign) -> Outcome {
    let target = "gfx600".parse()?;
    let mut unit = CodeObject::parse(&compile(COPY, &target, Emit::Relocatable)?)?.to_unit(&target);
    let seed = Seed::any(unit.notes[0].contents.clone());
    let mutate = |bytes: &mut Vec<u8>, rng: &mut Rng| match Document::from_msgpack(bytes) {
        Ok(mut document) if rng.bool() => {
            mutate::document(&mut document, rng);
            *bytes = document.to_msgpack();
        }
        _ => mutate::bytes(bytes, rng),
    };
    campaign.run([seed], &[], mutate, |bytes, _| {
        unit.notes[0].contents = bytes.into();
        load(&unit.write_relocatable()?)
    })
}

/// A variant is one section.
fn dwarf(campaign: Campaign) -> Outcome {
    let target = "gfx900".parse()?;
    let module = Module::read_located(include_bytes!("../../data/seeds/locations.ll"), Some(&target), "input")?;
    let mut compiler = Compiler::with_options(&target, Options { debug_info: true, ..Options::default() });
    let mut object = CodeObject::parse(compiler.compile(module)?.bytes())?;
    let sections: Vec<_> =
        (0..object.sections.len()).filter(|&it| object.sections[it].name.starts_with(".debug")).collect();
    let variants: Vec<_> = sections.iter().map(|&index| object.sections[index].name.to_string()).collect();
    let seeds: Vec<_> = sections.iter().map(|&index| object.sections[index].bytes.clone()).collect();
    let seeds = seeds.into_iter().enumerate().map(|(variant, bytes)| Seed::new(bytes, variant));
    let mutate = |bytes: &mut Vec<u8>, rng: &mut Rng| [mutate::bytes, mutate::fields][rng.usize(..2)](bytes, rng);
    campaign.run(seeds, &variants, mutate, |bytes, variant| {
        let sound = std::mem::replace(&mut object.sections[sections[variant]].bytes, bytes.into());
        let lines = object.source_lines();
        object.sections[sections[variant]].bytes = sound;
        let (lines, kernel) = (lines.ok_or("it cannot be read")?, &object.kernels[0]);
        let found: usize = (0..kernel.code_size).step_by(8).map(|offset| lines.at(kernel.entry + offset).len()).sum();
        Ok(Some(()).filter(|()| found > 0).ok_or("no instruction has a line")?)
    })
}

fn bundle(campaign: Campaign) -> Outcome {
    let targets: [Target; 2] = ["gfx600".parse()?, "gfx908:xnack+".parse()?];
    let objects = [compile(COPY, &targets[0], Emit::CodeObject)?, compile(COPY, &targets[1], Emit::CodeObject)?];
    let file = Bundle::new(targets.iter().zip(objects.iter().map(Vec::as_slice))).to_bytes();
    let (header, rest) = file.split_at(160);
    campaign.run([Seed::any(header)], &[], mutate::fields, |header, _| {
        let file = [header, rest].concat();
        for entry in Bundle::parse(&file)?.entries.iter().filter(|entry| entry.is_amdgpu()) {
            if !objects.iter().any(|object| object == entry.bytes) {
                load(entry.bytes)?;
            }
        }
        Ok(())
    })
}

fn cases(campaign: Campaign) -> Outcome {
    let module = Module::parse(COPY)?;
    let mut gcn = Simulator::load(&compile(COPY, &"gfx1100".parse()?, Emit::CodeObject)?)?;
    let mut r600 = sim::r600::Simulator::load(&compile(COPY, &"cypress".parse()?, Emit::CodeObject)?)?;
    let words =
        Words::new(&[CASES], "null true [] {} 1e400 -0.0\ni8 u8 i16 u16 f16 f32 u32 i64 f64 f8\nbuffer value local");
    let run = |bytes: &[u8], variant: usize| {
        for case in Case::parse_all(&wavecc_ir::input::decode(bytes))? {
            let is_large = |arg: &Arg| matches!(arg, Arg::Buffer(bytes) if bytes.len() > 1 << 16);
            let groups = case.launch.groups().map(u128::from).iter().product::<u128>();
            // These are sound, but slow.
            if (9..=1 << 32).contains(&groups) || case.launch.args.iter().any(is_large) {
                return Err("the launch is large".into());
            }
            let outcome = match variant {
                0 => gcn.run(&case.launch, &mut short_run()),
                1 => r600.run(&case.launch, &mut short_run()),
                _ => sim::interpret(&module, &case.launch, 32, &mut short_run()),
            };
            _ = case.check(&outcome?);
        }
        Ok(())
    };
    let variants = ["gfx1100", "cypress", "interpreter"].map(String::from);
    campaign.run([Seed::any(CASES)], &variants, |bytes, rng| words.mutate(bytes, rng), run)
}

fn npy(campaign: Campaign) -> Outcome {
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n";
    let words = Words::new(&[header], "f2 f4 f8 i1 i2 u4 i8 b1 c8 U3\nTrue False\n< > | =");
    let mutate = |file: &mut Vec<u8>, rng: &mut Rng| match file.iter().position(|&byte| byte == b'\n') {
        Some(end @ 10..) if rng.u8(..4) > 0 => {
            let mut header = file[10..=end].to_vec();
            words.mutate(&mut header, rng);
            file.splice(8..=end, (header.len() as u16).to_le_bytes().into_iter().chain(header));
        }
        _ => mutate::bytes(file, rng),
    };
    let seed =
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[0x3c; 24]].concat();
    campaign.run([Seed::any(seed)], &[], mutate, |bytes, _| {
        let (layout, data) = wavecc_cli::Layout::from_npy(bytes)?;
        layout.show(data, &[]);
        assert_eq!(wavecc_cli::Layout::from_npy(&layout.to_npy(data)), Ok((layout, data)));
        Ok(())
    })
}
