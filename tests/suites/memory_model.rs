//! Our cache bits, waits and cache maintenance must equal LLVM's for every ordering, scope and address space.
//!
//! No simulator can show these faults, so the sequences are compared. At `-O0` LLVM keeps every wait that the memory
//! model asks for, even where nothing is outstanding.

use std::fmt::Write;

use wavecc_gcn::memory_model::{self, AccessKind, Step};
use wavecc_gcn::stream::Wait;
use wavecc_ir::{Access, AddressSpace, Ordering, Scope};
use wavecc_isa::{Feature, Inst, Modifiers, Op, Operand, Target, Trait, Waitcnt};
use wavecc_tests::{Outcome, Suite, THE_TWELVE, ensure, llvm};

pub fn register(suite: &mut Suite) {
    for processor in THE_TWELVE {
        suite.test(processor, &[llvm::LLC], move || agrees(processor, false));
    }
    for processor in ["gfx1030", "gfx1100", "gfx1200"] {
        suite.test(format!("{processor}-cumode"), &[llvm::LLC], move || agrees(processor, true));
    }
}

struct Case {
    access: Access,
    space: AddressSpace,
    kind: AccessKind,
    text: String,
}

const SCOPES: [(Scope, &str); 5] = [
    (Scope::SingleThread, "singlethread"),
    (Scope::Wavefront, "wavefront"),
    (Scope::Workgroup, "workgroup"),
    (Scope::Agent, "agent"),
    (Scope::System, ""),
];

const ORDERINGS: [(Ordering, &str); 6] = [
    (Ordering::Unordered, "unordered"),
    (Ordering::Monotonic, "monotonic"),
    (Ordering::Acquire, "acquire"),
    (Ordering::Release, "release"),
    (Ordering::AcqRel, "acq_rel"),
    (Ordering::SeqCst, "seq_cst"),
];

fn cases(target: &Target) -> Vec<Case> {
    let mut cases = Vec::new();
    for space in [AddressSpace::GLOBAL, AddressSpace::FLAT, AddressSpace::LOCAL, AddressSpace::PRIVATE] {
        if space == AddressSpace::FLAT && !target.has(Feature::FlatAddressing) {
            continue;
        }
        let pointer = format!("ptr addrspace({}) %p", space.0);
        for hints in [0, Access::VOLATILE, Access::NONTEMPORAL, Access::VOLATILE | Access::NONTEMPORAL] {
            let access = Access { hints, ..Access::default() };
            let volatile = if access.has(Access::VOLATILE) { "volatile" } else { "" };
            let tag = if access.has(Access::NONTEMPORAL) { ", !nontemporal !0" } else { "" };
            let mut add = |kind, text| cases.push(Case { access, space, kind, text });
            add(AccessKind::Load, format!("%r = load {volatile} i32, {pointer}{tag}"));
            add(AccessKind::Store, format!("store {volatile} i32 %v, {pointer}{tag}"));
        }
        // LLVM makes atomics on scratch into plain accesses.
        for (scope, name) in SCOPES.into_iter().filter(|_| space != AddressSpace::PRIVATE) {
            let alone = format!("{name}-one-as");
            for (hints, name) in [(0, name), (Access::ONE_ADDRESS_SPACE, alone.trim_start_matches('-'))] {
                for (ordering, word) in ORDERINGS {
                    let access = Access { hints, ordering, scope, ..Access::default() };
                    add_atomics(&mut cases, access, space, &pointer, &format!("syncscope(\"{name}\") {word}"));
                }
            }
        }
    }
    cases
}

fn add_atomics(cases: &mut Vec<Case>, access: Access, space: AddressSpace, pointer: &str, order: &str) {
    let mut add = |access, kind, text| cases.push(Case { access, space, kind, text });
    if !matches!(access.ordering, Ordering::Release | Ordering::AcqRel) {
        add(access, AccessKind::Load, format!("%r = load atomic i32, {pointer} {order}, align 4"));
    }
    if !matches!(access.ordering, Ordering::Acquire | Ordering::AcqRel) {
        add(access, AccessKind::Store, format!("store atomic i32 %v, {pointer} {order}, align 4"));
    }
    if access.ordering != Ordering::Unordered {
        add(access, AccessKind::Atomic, format!("atomicrmw add {pointer}, i32 7 {order}"));
        add(access, AccessKind::ReturningAtomic, format!("%r = atomicrmw add {pointer}, i32 7 {order}"));
    }
    if space == AddressSpace::GLOBAL && (access.ordering.acquires() || access.ordering.releases()) {
        add(access, AccessKind::Fence, format!("fence {order}"));
        let local = Access { hints: access.hints | Access::LOCAL_ONLY, ..access };
        add(local, AccessKind::Fence, format!("fence {order}, !mmra !1"));
    }
}

/// One function for each case, with comments around the access. The result is used only after the second.
fn module(cases: &[Case]) -> Outcome<String> {
    let mut text = String::from("!0 = !{i32 1}\n!1 = !{!\"amdgpu-synchronize-as\", !\"local\"}\n");
    for (index, case) in cases.iter().enumerate() {
        let mark = |word| format!("call void asm sideeffect \"; {word}\", \"\"()");
        let result = if case.text.starts_with("%r") { "%r" } else { "0" };
        writeln!(text, "define i32 @f{index}(ptr addrspace({}) %p, i32 %v) {{", case.space.0)?;
        writeln!(text, "{}\n{}\n{}\nret i32 {result}\n}}", mark("BEGIN"), case.text, mark("FINISH"))?;
    }
    Ok(text)
}

/// The steps of a sequence, with neighbouring waits merged. The access itself is an instruction with no `Op`.
#[derive(Debug, Default, PartialEq)]
struct Trace(Vec<Event>);

#[derive(Debug, PartialEq)]
enum Event {
    Wait(u16),
    Inst(Option<Op>, [u8; 6]),
}

impl Trace {
    /// Kinds of access that share a counter cannot be told apart.
    fn wait(&mut self, mut bits: u16, target: &Target) {
        for (feature, kinds) in [
            (Feature::Vscnt, Wait::VECTOR_LOADS | Wait::VECTOR_STORES),
            (Feature::SplitCounters, Wait::LDS | Wait::SCALAR_LOADS),
        ] {
            bits |= if !target.has(feature) && bits & kinds != 0 { kinds } else { 0 };
        }
        match self.0.last_mut() {
            Some(Event::Wait(earlier)) => *earlier |= bits,
            _ => self.0.extend((bits != 0).then_some(Event::Wait(bits))),
        }
    }

    fn inst(&mut self, op: Option<Op>, mods: Modifiers) {
        let [glc, slc, dlc, sc1] = [mods.glc, mods.slc, mods.dlc, mods.sc1].map(u8::from);
        self.0.push(Event::Inst(op, [glc, slc, dlc, sc1, mods.th, mods.scope]));
    }

    fn steps(&mut self, steps: &[Step], target: &Target) {
        for &step in steps {
            match step {
                Step::Wait(bits) => self.wait(bits, target),
                Step::Inst { op, mods, .. } => self.inst(Some(op), mods),
            }
        }
    }
}

fn ours(case: &Case, target: &Target) -> Trace {
    let (sequence, mut trace) = (memory_model::sequence(case.access, case.space, case.kind, target), Trace::default());
    trace.steps(&sequence.before, target);
    if case.kind != AccessKind::Fence {
        trace.inst(None, sequence.mods);
    }
    trace.steps(&sequence.after, target);
    trace
}

fn theirs(assembly: &str, target: &Target) -> Outcome<Trace> {
    let mut trace = Trace::default();
    let lines = assembly.lines().filter_map(|line| line.split(';').next()).map(str::trim);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("v_")) {
        let inst = wavecc_isa::parse(target, line).map_err(|error| format!("{line}: {error:?}"))?.inst;
        let info = inst.op.info();
        if [Trait::Load, Trait::Store, Trait::Atomic].into_iter().any(|kind| info.has(kind)) {
            trace.inst(None, inst.mods);
        } else if info.unit.is_vmem() {
            trace.inst(Some(inst.op), inst.mods);
        } else {
            trace.wait(waits_for(&inst, target), target);
        }
    }
    Ok(trace)
}

fn waits_for(inst: &Inst, target: &Target) -> u16 {
    match (inst.op, inst.src[0]) {
        (Op::SWaitcnt, Operand::Imm(field)) => {
            let Waitcnt { vm, lgkm, .. } = Waitcnt::unpack(target, field as u16);
            (if vm == 0 { Wait::VECTOR_LOADS } else { 0 }) | (if lgkm == 0 { Wait::LDS } else { 0 })
        }
        (Op::SWaitLoadcnt, _) => Wait::VECTOR_LOADS,
        (Op::SWaitcntVscnt | Op::SWaitStorecnt, _) => Wait::VECTOR_STORES,
        (Op::SWaitDscnt, _) => Wait::LDS,
        (Op::SWaitKmcnt, _) => Wait::SCALAR_LOADS,
        (Op::SWaitLoadcntDscnt, _) => Wait::VECTOR_LOADS | Wait::LDS,
        (Op::SWaitStorecntDscnt, _) => Wait::VECTOR_STORES | Wait::LDS,
        _ => 0,
    }
}

fn agrees(processor: &str, cu_mode: bool) -> Outcome {
    let mut target: Target = processor.parse()?;
    target.set_cu_mode(cu_mode);
    let cases = cases(&target);
    let source = tempfile::NamedTempFile::new()?;
    std::fs::write(&source, module(&cases)?)?;
    let flags: &[&str] = if cu_mode { &["-O0", "-mattr=+cumode"] } else { &["-O0"] };
    let assembly = String::from_utf8(llvm::llc(source.path(), processor, flags)?)?;
    let bodies: Vec<_> = assembly.split("; BEGIN").skip(1).filter_map(|rest| rest.split("; FINISH").next()).collect();
    ensure!(bodies.len() == cases.len(), "found {} of {} functions", bodies.len(), cases.len());
    let mut differences = Vec::new();
    for (case, body) in cases.iter().zip(bodies) {
        let (ours, theirs) = (ours(case, &target), theirs(body, &target)?);
        if ours != theirs {
            differences.push(format!("{}\n  ours: {ours:?}\n  LLVM: {theirs:?}", case.text));
        }
    }
    ensure!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), cases.len(), differences.join("\n"));
    Ok(())
}
