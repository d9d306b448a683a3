//! The loop of the mutation fuzzer.
//!
//! It sees no coverage. Instead an input joins the pool if it is accepted or gets a message not seen before, so that
//! changes pile up on inputs which go far.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::io::{Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use wavecc_tests::{Outcome, ensure, workspace_root};

const SHORT_RUN: u64 = 1500;
const POOL_SIZE: usize = 1000;
/// How long one input may take. It is generous, since the machine may be busy.
const PATIENCE: Duration = Duration::from_secs(60);
/// A long run does not build on an input that takes longer. A short one ignores the clock, so that it always repeats.
const QUICK: Duration = Duration::from_millis(20);

/// `Err` is a refusal, which is fine unless it blames wavecc.
pub type Verdict = Result<(), Box<dyn std::error::Error>>;

#[derive(Clone)]
pub struct Seed {
    pub bytes: Vec<u8>,
    /// The target or mode that suits it, if any.
    pub variant: Option<usize>,
}

impl Seed {
    pub fn new(bytes: impl Into<Vec<u8>>, variant: usize) -> Self {
        Self { bytes: bytes.into(), variant: Some(variant) }
    }

    pub fn any(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), variant: None }
    }
}

pub struct Campaign {
    name: &'static str,
    mutations: u64,
    rng: Rng,
    folder: PathBuf,
}

thread_local!(static LAST_PANIC: Cell<(String, String)> = Cell::default());
static INPUTS_DONE: AtomicU64 = AtomicU64::new(0);

impl Campaign {
    pub fn new(name: &'static str) -> Outcome<Self> {
        let number = |variable, default| env::var(variable).map_or(Ok(default), |text| text.parse());
        let folder = workspace_root().join("target/damage");
        fs::create_dir_all(&folder)?;
        Ok(Self {
            name,
            mutations: number("WAVECC_MUTATIONS", SHORT_RUN)?,
            rng: Rng::with_seed(number("WAVECC_SEED", 1)?),
            folder,
        })
    }

    pub fn run(
        mut self,
        seeds: impl IntoIterator<Item = Seed>,
        variants: &[String],
        mutate: impl Fn(&mut Vec<u8>, &mut Rng),
        mut test: impl FnMut(&[u8], usize) -> Verdict,
    ) -> Outcome {
        let (seeds, mut pool): (Vec<_>, Vec<Seed>) = (seeds.into_iter().collect(), Vec::new());
        let longest = seeds.iter().map(|seed| seed.bytes.len()).max().ok_or("there is no seed")?;
        let (mut messages, mut faults) = (HashSet::new(), BTreeMap::new());
        let (mut accepted, mut slowest) = (0, Duration::ZERO);
        // If the process dies, this file has the input.
        let last_path = self.folder.join(format!("{}-last", self.name));
        let mut last = fs::File::create(&last_path)?;
        watch_for_hangs(last_path);
        panic::set_hook(Box::new(|info| {
            let place = info.location().map_or(String::new(), ToString::to_string);
            LAST_PANIC.set((place, info.to_string()))
        }));
        for number in 0..self.mutations {
            let rng = &mut self.rng;
            let from = if pool.is_empty() || rng.bool() { &seeds } else { &pool };
            // Short inputs are quicker, and a change in one is as likely to matter.
            let [first, second] = [(); 2].map(|()| &from[rng.usize(..from.len())]);
            let Seed { mut bytes, variant } = std::cmp::min_by_key(first, second, |seed| seed.bytes.len()).clone();
            let variant = variant.filter(|_| rng.u8(..8) > 0).unwrap_or_else(|| rng.usize(..variants.len().max(1)));
            (0..1 + rng.u8(..8) / 5).for_each(|_| mutate(&mut bytes, rng));
            last.rewind()?;
            last.write_all(&bytes)?;
            last.set_len(bytes.len() as u64)?;

            let start = Instant::now();
            let verdict =
                panic::catch_unwind(AssertUnwindSafe(|| test(&bytes, variant).map_err(|why| why.to_string())));
            let time = start.elapsed();
            INPUTS_DONE.fetch_add(1, Ordering::Relaxed);
            if time > slowest {
                slowest = time;
                fs::write(self.folder.join(format!("{}-slowest", self.name)), &bytes)?;
            }
            accepted += u64::from(matches!(verdict, Ok(Ok(()))));
            let (is_promising, fault) = match verdict {
                Ok(Ok(())) => (true, None),
                Ok(Err(why)) if why.contains("bug in wavecc") => (false, Some((gist(&why), why))),
                Ok(Err(why)) => (messages.insert(gist(&why)), None),
                Err(_) => (false, Some(LAST_PANIC.take())),
            };
            if let Some((kind, why)) = fault.filter(|(kind, _)| !faults.contains_key(kind)) {
                let path = self.folder.join(format!("{}-{number}", self.name));
                fs::write(&path, &bytes)?;
                faults.insert(kind, format!("{} {}: {why}", path.display(), variants.get(variant).map_or("", |it| it)));
            }
            let slot = rng.usize(..POOL_SIZE);
            if is_promising && bytes.len() <= longest + 256 && (time < QUICK || self.mutations <= SHORT_RUN) {
                match pool.get_mut(slot) {
                    Some(old) => *old = Seed::new(bytes, variant),
                    None => pool.push(Seed::new(bytes, variant)),
                }
            }
        }
        drop(panic::take_hook());
        let Self { name, mutations, .. } = self;
        eprintln!(
            "{name}: {mutations} inputs, {accepted} accepted, {} kinds of refusal, the slowest {slowest:.1?}",
            messages.len()
        );
        ensure!(faults.is_empty(), "{}", faults.into_values().collect::<Vec<_>>().join("\n"));
        ensure!(accepted * 20 > mutations && messages.len() > 1, "the mutations do not exercise the parser");
        Ok(())
    }
}

/// A message without its numbers and what it quotes.
fn gist(message: &str) -> String {
    let first_line = message.lines().next().unwrap_or_default();
    first_line.split(['`', '"']).step_by(2).flat_map(str::chars).filter(|c| !c.is_ascii_hexdigit()).take(40).collect()
}

fn watch_for_hangs(input: PathBuf) {
    thread::spawn(move || {
        loop {
            let before = INPUTS_DONE.load(Ordering::Relaxed);
            thread::sleep(PATIENCE);
            if INPUTS_DONE.load(Ordering::Relaxed) == before {
                eprintln!("{} hangs", input.display());
                std::process::exit(1);
            }
        }
    });
}
