//! Compiles a program, checks the code, runs it, and compares the results with the interpreter's.

use std::cell::Cell;
use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use serde_json::json;
use wavecc_driver::{Compiler, Module};
use wavecc_sim::{self as sim, Arg, Buffer, Finding, Launch, Outcome};

use super::program::{EXPORT, FINAL_STORE, OUTPUTS};
use super::{Abilities, Program, Setup};

/// Far more than a generated program runs. Shrinking can make loops endless.
const INSTRUCTION_LIMIT: u64 = 300_000;

#[derive(Debug)]
pub struct Failure {
    /// What stays the same while the program shrinks.
    pub kind: String,
    pub detail: String,
}

impl Failure {
    pub fn new(kind: impl fmt::Display, detail: impl fmt::Display) -> Failure {
        Failure { kind: kind.to_string(), detail: detail.to_string() }
    }

    fn found(finding: &Finding) -> Failure {
        Failure::new(finding.kind, finding)
    }

    fn of_run(error: sim::Error) -> Failure {
        match error {
            sim::Error::Finding(finding) => Failure::found(&finding),
            other => Failure::new("no launch", other),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.kind, self.detail)
    }
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<Option<Failure>> = const { Cell::new(None) };
}

/// Turns a panic into a failure whose kind is its place, and prints nothing.
pub fn catch_panics<T>(run: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match info.location().filter(|_| IS_CATCHING.get()) {
            Some(place) => LAST_PANIC.set(Some(Failure::new(format!("panic at {place}"), info))),
            None => usual(info),
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    IS_CATCHING.set(was_catching);
    result.unwrap_or_else(|_| Err(LAST_PANIC.take().unwrap_or_else(|| Failure::new("panic", ""))))
}

/// Tries programs one after another.
#[derive(Default)]
pub struct Trial {
    /// The compiler of the last programs, and their number. At the end of a run it must give what a new one gives.
    reused: Option<(Setup, Box<Compiler>, u64)>,
    objects: DefaultHasher,
}

impl Trial {
    pub fn run(&mut self, program: &Program, setup: &Setup) -> Result<(), Failure> {
        let (text, launch) = program.render();
        catch_panics(|| {
            let expected = Self::interpret(&text, &launch, setup)?;
            let source = Self::source(&text, setup);
            let object = match self.compile(&source, setup) {
                // The calling convention can ask for more registers than a stress switch leaves.
                Err(failure) if program.functions.len() > 1 && failure.kind.contains("do not fit in") => {
                    self.compile(&source, &setup.with_room_for_arguments())?
                }
                compiled => compiled?,
            };
            compare(&Self::simulate(&object, &text, &launch, setup)?, &expected)
        })
    }

    /// A hash of all the objects so far.
    pub fn digest(&self) -> u64 {
        self.objects.finish()
    }

    /// What the compiler gets of a rendered program.
    pub fn source(text: &str, setup: &Setup) -> String {
        if Abilities::of(&setup.target).stores { text.into() } else { text.replace(FINAL_STORE, EXPORT) }
    }

    pub fn interpret(text: &str, launch: &Launch, setup: &Setup) -> Result<Outcome, Failure> {
        let invalid = |why: &dyn fmt::Display| Failure::new("invalid program", why);
        let module = Module::parse(text).map_err(|error| invalid(&error))?;
        let wave_size = if setup.target.is_r600() { 64 } else { setup.target.wave_size() };
        let mut options = sim::Options { wave_instruction_limit: INSTRUCTION_LIMIT, ..Default::default() };
        let outcome = sim::interpret(&module, launch, wave_size, &mut options).map_err(|error| invalid(&error))?;
        outcome.warnings.first().map_or(Ok(()), |warning| Err(invalid(warning)))?;
        Ok(outcome)
    }

    /// The object, in which the static checker finds nothing.
    pub fn compile(&mut self, source: &str, setup: &Setup) -> Result<Vec<u8>, Failure> {
        let refused = |error: wavecc_driver::Diagnostic| {
            Failure::new(format!("refused: {}", error.message().replace(|c: char| c.is_ascii_digit(), "")), error)
        };
        let module = Module::read_for(source.as_bytes(), &setup.target).map_err(refused)?;
        let earlier = self.reused.take().filter(|(earlier, ..)| earlier == setup);
        let (_, mut compiler, uses) = earlier.unwrap_or_else(|| (setup.clone(), Box::new(setup.compiler()), 0));
        let anew = (uses + 1 == Setup::RUN).then(|| setup.compiler().compile(module.clone()));
        let object = compiler.compile(module).map_err(refused)?.into_bytes();
        if anew.is_some_and(|anew| !anew.is_ok_and(|anew| anew.bytes() == object)) {
            return Err(Failure::new("reuse", "the compiler of the programs before gives other bytes than a new one"));
        }
        self.objects.write(&object);
        self.reused = Some((setup.clone(), compiler, uses + 1));
        // A launch on R600 begins with the same check.
        if setup.target.is_r600() {
            return Ok(object);
        }
        let report = sim::check(&object).map_err(Failure::of_run)?;
        report.findings.iter().chain(&report.warnings).next().map_or(Ok(object), |found| Err(Failure::found(found)))
    }

    /// Approximate instructions are as far off as they may be, unless the source divides floats: the usual sequence for
    /// that, which is also LLVM's, needs the nearest reciprocal of a divisor whose fraction is all ones.
    pub fn simulate(object: &[u8], source: &str, launch: &Launch, setup: &Setup) -> Result<Outcome, Failure> {
        let options = &mut sim::Options {
            wave_instruction_limit: 30 * INSTRUCTION_LIMIT,
            perturb: (!source.contains("fdiv")).then_some(1),
            ..Default::default()
        };
        let outcome = match setup.target.is_r600() {
            true => sim::r600::Simulator::load(object).and_then(|mut simulator| simulator.run(launch, options)),
            false => sim::Simulator::load(object).and_then(|mut simulator| simulator.run(launch, options)),
        };
        let outcome = outcome.map_err(Failure::of_run)?;
        outcome.warnings.first().map_or(Ok(()), |warning| Err(Failure::found(warning)))?;
        Ok(outcome)
    }
}

/// The size of the floats in an argument of a generated program, or zero if its bits must match.
fn float_bytes(index: usize, count: usize) -> usize {
    (index + OUTPUTS.len()).checked_sub(count).map_or(0, |output| OUTPUTS[output].1)
}

fn is_nan(bytes: &[u8]) -> bool {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match bytes.len() {
        2 => bits & 0x7fff > 0x7c00,
        4 => f32::from_bits(bits as u32).is_nan(),
        _ => f64::from_bits(bits).is_nan(),
    }
}

/// Two runs of a generated program must leave the same bits. Unlike a case file, this tells -0 from 0.
pub fn compare(found: &Outcome, expected: &Outcome) -> Result<(), Failure> {
    for (index, pair) in found.buffers.iter().zip(&expected.buffers).enumerate() {
        let (Some(Buffer { bytes, undefined, undefined_store }), Some(wanted)) = pair else { continue };
        if let Some(at) = undefined.iter().position(|&bits| bits != 0) {
            let store = undefined_store.as_ref().map_or(String::new(), Finding::to_string);
            return Err(Failure::new("undefined result", format!("argument {index}, byte {at}: {store}")));
        }
        let float = float_bytes(index, expected.buffers.len());
        let size = if float == 0 { 4 } else { float };
        let differs = |(_, (a, b)): &(usize, (&[u8], &[u8]))| a != b && !(float > 0 && is_nan(a) && is_nan(b));
        if let Some((at, pair)) = bytes.chunks(size).zip(wanted.bytes.chunks(size)).enumerate().find(differs) {
            let [got, wanted] = [pair.0, pair.1].map(|bytes| hex(bytes.iter().rev()));
            return Err(Failure::new(
                "mismatch",
                format!("argument {index}, byte {}: 0x{got}, not 0x{wanted}", at * size),
            ));
        }
    }
    Ok(())
}

fn hex<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> String {
    bytes.into_iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The case file of a generated program. It leaves out the contents of the buffers that the program does not use.
pub fn case_file(text: &str, launch: &Launch, expected: &Outcome) -> String {
    let kernel = text.rsplit_once("@test(").map_or(text, |(_, kernel)| kernel);
    let parameters = kernel.split_once(") \"").map_or("", |(list, _)| list).split(", ");
    let argument = |((index, argument), parameter): ((usize, &Arg), &str)| {
        let name = parameter.rsplit(' ').next().unwrap_or_default();
        let is_used = [",", ")"].iter().map(|end| kernel.matches(&format!("{name}{end}")).count()).sum::<usize>() > 1;
        match (argument, &expected.buffers[index]) {
            (Arg::Buffer(before), Some(after)) if is_used => {
                let float = float_bytes(index, launch.args.len());
                let (ty, size) = if float == 0 { ("u32".into(), 4) } else { (format!("f{}", 8 * float), float) };
                let init = before.iter().any(|&byte| byte != 0).then(|| hex(before));
                let expect = (init.is_none() || *before != after.bytes).then(|| hex(&after.bytes));
                json!({"kind": "buffer", "type": ty, "count": before.len() / size, "init": init, "expect": expect})
            }
            (Arg::Value(bytes), _) => json!({"kind": "value", "bytes": hex(bytes)}),
            _ => json!({"kind": "buffer", "type": "u32", "count": 4}),
        }
    };
    let arguments: Vec<_> = launch.args.iter().enumerate().zip(parameters).map(argument).collect();
    let case =
        json!({"name": "shrunk", "kernel": "test", "global": launch.grid, "local": launch.block, "args": arguments});
    format!("{}\n", json!({"cases": [case]}))
}
