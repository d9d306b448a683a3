//! Runs the differential fuzzer over a range of seeds, or a folder of cases over the twelve. See docs/fuzzing.md.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use wavecc_driver::Target;
use wavecc_sim::Case;
use wavecc_tests::fuzz::{Abilities, Failure, Program, Setup, Trial, case_file, catch_panics, generate, shrink};
use wavecc_tests::{Random, THE_TWELVE, files_in};

/// More failures of one kind are mostly the same fault, and shrinking takes seconds.
const SHRUNK_PER_KIND: u32 = 3;

#[derive(Parser)]
enum Command {
    /// Try the programs of the seeds from FIRST up to, but without, END
    Seeds {
        first: u64,
        end: u64,
        /// Compile them all for this processor
        #[arg(long)]
        target: Option<Target>,
        /// Shrink failures, and write each here as SEED.ll with its case in SEED.json
        #[arg(long, value_name = "FOLDER")]
        save: Option<PathBuf>,
        /// Stop at the first failure
        #[arg(long)]
        first_failure: bool,
    },
    /// Print the program of a seed
    Show {
        seed: u64,
        #[arg(long)]
        target: Option<Target>,
    },
    /// Run each NAME.ll of a folder on its NAME.json, taking the twelve processors in turn
    Cases {
        folder: PathBuf,
        /// After the first, each round moves on by one processor and draws the wave size and the stress switches
        #[arg(long, default_value_t = 1)]
        rounds: usize,
    },
}

/// The number of failures.
type Failures = Result<u32, Box<dyn Error>>;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let failures = match Command::parse() {
        Command::Seeds { first, end, target, save, first_failure } => {
            seeds(first..end, target.as_ref(), save.as_deref(), first_failure)?
        }
        Command::Show { seed, target } => {
            let setup = Setup::of_seed(seed, target.as_ref());
            print!("{}", with_flags(&generate(seed, Abilities::of(&setup.target)).render().0, &setup));
            0
        }
        Command::Cases { folder, rounds } => cases(&folder, rounds)?,
    };
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn with_flags(text: &str, setup: &Setup) -> String {
    format!("; FLAGS: {setup}\n{}", Trial::source(text, setup))
}

fn seeds(range: std::ops::Range<u64>, target: Option<&Target>, folder: Option<&Path>, stops: bool) -> Failures {
    let (mut trial, mut kinds, mut tried) = (Trial::default(), BTreeMap::<String, u32>::new(), 0);
    for seed in range {
        let setup = Setup::of_seed(seed, target);
        let program = generate(seed, Abilities::of(&setup.target));
        tried += 1;
        let Err(failure) = trial.run(&program, &setup) else { continue };
        println!("seed {seed} ({setup}): {failure}");
        let count = kinds.entry(failure.kind.clone()).or_default();
        *count += 1;
        if let Some(folder) = folder.filter(|_| *count <= SHRUNK_PER_KIND) {
            fs::create_dir_all(folder)?;
            save(&folder.join(format!("{seed}.ll")), program, setup, &failure)?;
        }
        if stops {
            break;
        }
    }
    kinds.iter().for_each(|(kind, count)| println!("{count:6} {kind}"));
    let failures = kinds.values().sum();
    println!("{tried} programs, {failures} failures; digest of the objects: {:016x}", trial.digest());
    Ok(failures)
}

fn save(file: &Path, program: Program, mut setup: Setup, failure: &Failure) -> std::io::Result<()> {
    let outcome = |program: &Program, setup: &Setup| Trial::default().run(program, setup).err();
    let fails = |program: &Program, setup: &Setup| outcome(program, setup).is_some_and(|it| it.kind == failure.kind);
    // A fault that needs a reused compiler does not show alone, and leaves the program whole.
    let is_alone = fails(&program, &setup);
    while let Some(simpler) = setup.simpler().into_iter().find(|simpler| fails(&program, simpler)) {
        setup = simpler;
    }
    let program = if is_alone { shrink(program, |smaller| fails(smaller, &setup)) } else { program };
    let (text, launch) = program.render();
    let last = outcome(&program, &setup).unwrap_or_else(|| Failure::new(&failure.kind, &failure.detail));
    let comment: String = last.to_string().lines().map(|line| format!("; {line}\n")).collect();
    fs::write(file, comment + &with_flags(&text, &setup))?;
    if let Ok(expected) = catch_panics(|| Trial::interpret(&text, &launch, &setup)) {
        fs::write(file.with_extension("json"), case_file(&text, &launch, &expected))?;
    }
    println!("  {} has {} lines", file.display(), text.lines().count());
    Ok(())
}

fn cases(folder: &Path, rounds: usize) -> Failures {
    let (files, mut failures) = (files_in(folder, "ll"), 0);
    if files.is_empty() {
        return Err(format!("{} has no .ll file", folder.display()).into());
    }
    for (index, file) in files.iter().enumerate() {
        let (source, cases) =
            (fs::read_to_string(file)?, Case::parse_all(&fs::read_to_string(file.with_extension("json"))?)?);
        for round in 0..rounds {
            // The turn slips once a lap, since generators vary their programs by the seed's remainders.
            let target: Target = THE_TWELVE[(index + index / 12 + round) % 12].parse()?;
            let setup = match round {
                0 => Setup::plain(target),
                _ => Setup::varied(target, &mut Random((round * files.len() + index) as u64)),
            };
            let result = catch_panics(|| {
                let object = Trial::default().compile(&source, &setup)?;
                cases.iter().try_for_each(|case| {
                    case.check(&Trial::simulate(&object, &source, &case.launch, &setup)?)
                        .map_err(|why| Failure::new("mismatch", why))
                })
            });
            if let Err(failure) = result {
                println!("{} ({setup}): {failure}", file.display());
                failures += 1;
            }
        }
    }
    println!("{} files, {rounds} rounds, {failures} failures", files.len());
    Ok(failures)
}
