//! Measures the simulator's speed: `throughput OBJECT CASES.json [REPEATS]` runs every case, with all checks on.

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use wavecc_sim::{Case, Options, Simulator};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [object, cases, rest @ ..] = &arguments[..] else {
        return Err("usage: throughput OBJECT CASES.json [REPEATS]".into());
    };
    let repeats = rest.first().map_or(Ok(500), |count| count.parse())?;
    let mut simulator = Simulator::load(&fs::read(object)?)?;
    let cases = Case::parse_all(&fs::read_to_string(cases)?)?;
    for case in &cases {
        case.check(&simulator.run(&case.launch, &mut Options::default())?)?;
    }
    let (start, mut instructions) = (Instant::now(), 0);
    for case in cases.iter().cycle().take(repeats * cases.len()) {
        instructions += simulator.run(&case.launch, &mut Options::default())?.instructions;
    }
    let rate = instructions as f64 / start.elapsed().as_secs_f64() / 1e6;
    println!("{instructions} wave-instructions, {rate:.1} million per second");
    Ok(())
}
