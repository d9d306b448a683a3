//! Checks a code object without running it: the simulator's wait, hazard and descriptor rules, along every path.
//!
//! `graph` finds the instructions that a kernel can reach, and `paths` carries the rules' states over them until
//! nothing changes. Both sides of every branch count as possible, as they do for a compiler. Functions that no kernel
//! is seen to call are checked on their own.

mod graph;
mod paths;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use wavecc_code_object::{Binding, CodeObject, Definition, Field, Image, KernelDescriptor, SymbolKind};
use wavecc_isa::{Feature, Target};

use crate::finding::{Error, Fault, Finding, add_source_lines};
use crate::rules::{Facts, Machine, RegisterUse, Warnings, check_descriptor, check_instruction};
use graph::Graph;

/// Not zero, which is where an imported function seems to be. Every other address counts from here.
const LOAD_ADDRESS: u64 = 1 << 24;

/// What [`check`] found, in order of address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Breaches of rules on which the sources disagree.
    pub warnings: Vec<Finding>,
    /// The kernels and other functions examined, and their reachable instructions.
    pub functions: usize,
    pub instructions: usize,
}

/// Checks a linked or relocatable code object from any compiler. Only a file that cannot be read is an error.
pub fn check(bytes: &[u8]) -> Result<Report, Error> {
    fn unreadable(error: impl ToString) -> Error {
        Error::Input(error.to_string())
    }
    if wavecc_code_object::r600::Object::is_r600(bytes) {
        return Ok(crate::r600::Simulator::load(bytes)?.check());
    }
    let mut object = CodeObject::parse(bytes).map_err(unreadable)?;
    let target = object.target().map_err(unreadable)?;
    target.require_instructions().map_err(unreadable)?;
    // Nothing runs, so what the object imports need not exist.
    for symbol in object.symbols.iter_mut().filter(|symbol| symbol.definition == Definition::Undefined) {
        symbol.binding = Binding::Weak;
    }
    object.drop_zero_fill();
    crate::check_memory(object.image_size()).map_err(|why| Error::Input(format!("cannot load this: {why}")))?;
    let image = object.image(LOAD_ADDRESS).map_err(unreadable)?;
    let program = Program { functions: functions(&object), image };
    let mut log = Log::default();
    for kernel in &object.kernels {
        let machine = Machine::new(&target, &kernel.descriptor);
        if let Err(fault) = check_descriptor(&machine, &kernel.descriptor, kernel.entry) {
            log.findings.push(fault.at(&kernel.name, kernel.descriptor_address, "the kernel descriptor".into()));
        }
        examine(&program, &machine, kernel.entry, Some(RegisterUse::default()), &mut log);
    }
    let machine = Machine::new(&target, &descriptor_for_functions(&object, &target));
    for &entry in program.functions.keys() {
        if !log.reached.contains(&entry) {
            examine(&program, &machine, entry, None, &mut log);
        }
    }
    let Log { mut findings, mut warnings, reached, .. } = log;
    [&mut findings, &mut warnings].into_iter().for_each(|list| list.sort_by_key(|finding| finding.address));
    add_source_lines(&object, findings.iter_mut().chain(&mut warnings));
    Ok(Report { findings, warnings, functions: program.functions.len(), instructions: reached.len() })
}

struct Program<'a> {
    image: Image,
    /// The name and the size of each function by its address. A size of zero is unknown.
    functions: BTreeMap<u64, (&'a str, u64)>,
}

fn functions(object: &CodeObject) -> BTreeMap<u64, (&str, u64)> {
    let symbols = object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let placed = symbols.filter_map(|symbol| Some((object.address_of(symbol)?, (symbol.name.as_str(), symbol.size))));
    let kernels = object.kernels.iter().map(|kernel| (kernel.entry, (kernel.name.as_str(), kernel.code_size)));
    placed.chain(kernels).collect()
}

/// A function has no descriptor. It is taken to have the first kernel's wave size, or else the processor's default,
/// and every register.
fn descriptor_for_functions(object: &CodeObject, target: &Target) -> KernelDescriptor {
    let is_wave32 = object.kernels.first().map_or(target.has(Feature::Wave32), |it| it.descriptor.has(Field::WAVE32));
    let mut descriptor = KernelDescriptor::default();
    descriptor.set(Field::WAVE32, is_wave32);
    descriptor.set(Field::VGPR_BLOCKS, 63u32);
    if target.has(Feature::UnifiedVgprFile) {
        descriptor.set(Field::ACCUM_OFFSET, 63u32);
    }
    descriptor
}

/// `registers` is absent where no descriptor limits them.
fn examine(program: &Program, machine: &Machine, entry: u64, mut registers: Option<RegisterUse>, log: &mut Log) {
    let graph = Graph::discover(program, machine, entry, log);
    let mut reporter = Reporter { program, machine, log };
    for facts in &graph.book.facts {
        let mut warnings = Warnings::new();
        let verdict = check_instruction(machine, facts, &mut warnings);
        reporter.note(facts, verdict, &mut warnings);
        // One register too many says it all.
        if let Some(Err(fault)) = registers.as_mut().map(|used| used.add(machine, facts)) {
            reporter.note(facts, Err(fault), &mut warnings);
            registers = None;
        }
    }
    paths::follow(&graph, &mut reporter);
    log.reached.extend(graph.book.facts.iter().map(|facts| facts.address));
}

#[derive(Default)]
struct Log {
    findings: Vec<Finding>,
    warnings: Vec<Finding>,
    /// An instruction is reported once for each kind and severity, however many paths lead to it.
    reported: FxHashSet<(u64, crate::FindingKind, bool)>,
    reached: FxHashSet<u64>,
}

impl Log {
    fn add(&mut self, program: &Program, fault: Fault, is_warning: bool, address: u64, text: impl FnOnce() -> String) {
        if self.reported.insert((address, fault.0.0, is_warning)) {
            let function = program.functions.range(..=address).next_back().map_or("", |(_, &(name, _))| name);
            let list = if is_warning { &mut self.warnings } else { &mut self.findings };
            list.push(fault.at(function, address, text()));
        }
    }
}

struct Reporter<'a> {
    program: &'a Program<'a>,
    machine: &'a Machine,
    log: &'a mut Log,
}

impl Reporter<'_> {
    fn note(&mut self, facts: &Facts, verdict: Result<(), Fault>, warnings: &mut Warnings) {
        let faults = verdict.err().map(|fault| (fault, false)).into_iter();
        for (fault, is_warning) in faults.chain(warnings.drain(..).map(|fault| (fault, true))) {
            self.log.add(self.program, fault, is_warning, facts.address, || facts.text(self.machine));
        }
    }
}
