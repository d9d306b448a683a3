//! `wavecc targets`.

use std::fmt::Write;

use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};
use wavecc_driver::Target;
use wavecc_driver::isa::{FeatureInfo, NVPTX_FEATURES, PROCESSORS};

use crate::options::TargetFlags;
use crate::{Console, Result};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A target ID to describe
    #[arg(conflicts_with = "arch")]
    id: Option<String>,
    /// List one architecture; for nvptx, its feature table
    #[arg(long, value_enum)]
    arch: Option<Architecture>,
    /// Also say whether code for ID loads on a device with this target ID
    #[arg(long, value_name = "DEVICE", requires = "id")]
    runs_on: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Architecture {
    Amdgcn,
    R600,
    Nvptx,
}

pub(crate) fn execute(arguments: &Arguments, console: &mut Console) -> Result {
    let (text, record) = match (&arguments.id, arguments.arch) {
        (Some(id), _) => {
            let target = TargetFlags { ids: vec![id.clone()], ..TargetFlags::default() }.one(console)?;
            describe(&target, arguments.runs_on.as_deref().map(str::parse).transpose()?)
        }
        (None, Some(Architecture::Nvptx)) => {
            let record = |info: &FeatureInfo| json!({ "name": info.name, "llvm_name": info.llvm_name, "description": info.description });
            let line = |info: &FeatureInfo| {
                format!("{:8}{:8}{}\n", info.name, info.llvm_name.unwrap_or("-"), info.description)
            };
            (
                NVPTX_FEATURES.iter().map(line).collect(),
                json!({ "features": NVPTX_FEATURES.iter().map(record).collect::<Value>() }),
            )
        }
        (None, architecture) => list(architecture),
    };
    console.print(&if arguments.json { format!("{record}\n") } else { text })
}

fn list(architecture: Option<Architecture>) -> (String, Value) {
    let row = |[name, generation, kind, compiles, aliases, products]: [&str; 6]| {
        format!("{name:17}{generation:18}{kind:6}{compiles:10}{aliases:28}{products}").trim_end().to_owned() + "\n"
    };
    let mut text = row(["processor", "generation", "kind", "compiles", "aliases", "products"]);
    let mut records = Vec::new();
    let is_listed =
        |target: &Target| architecture.is_none_or(|wanted| target.is_r600() == (wanted == Architecture::R600));
    for target in PROCESSORS.iter().map(Target::new).filter(is_listed) {
        let (processor, compiles) = (target.processor(), target.require_back_end().is_ok());
        let (aliases, products) = (processor.aliases.join(", "), processor.products.join(", "));
        let answer = if compiles { "yes" } else { "no" };
        text += &row([
            processor.name,
            processor.generation.name(),
            processor.kind.unwrap_or("-"),
            answer,
            &aliases,
            &products,
        ]);
        records.push(record(&target));
    }
    (text, json!({ "processors": records }))
}

fn record(target: &Target) -> Value {
    let processor = target.processor();
    let features = target.features().map(|feature| feature.info().llvm_name.unwrap_or(feature.name()));
    json!({
        "canonical": target.to_string(),
        "name": processor.name,
        "aliases": processor.aliases,
        "generation": processor.generation.name(),
        "kind": processor.kind,
        "products": processor.products,
        "compiles": target.require_back_end().is_ok(),
        "wave_size": target.wave_size(),
        "e_flags": target.e_flags(),
        "features": features.collect::<Value>(),
        "macros": target.macros().into_iter().map(|(name, value)| (name, value.into())).collect::<Map<_, _>>(),
    })
}

fn describe(target: &Target, device: Option<Target>) -> (String, Value) {
    let (processor, mut record) = (target.processor(), record(target));
    let mut text = format!("{target}\n");
    let facts = [
        ("generation", processor.generation.name().to_owned()),
        ("kind", processor.kind.unwrap_or_default().to_owned()),
        ("aliases", processor.aliases.join(", ")),
        ("covers", processor.covers.join(", ")),
        ("products", processor.products.join(", ")),
        ("wave size", target.wave_size().to_string()),
        ("e_flags", format!("{:#x}", target.e_flags())),
        ("xnack", format!("{:?}", target.xnack()).to_lowercase()),
        ("sramecc", format!("{:?}", target.sramecc()).to_lowercase()),
    ];
    facts
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .for_each(|(name, value)| _ = writeln!(text, "  {name:12}{value}"));
    if let Some(device) = device {
        record["runs_on"] = target.runs_on(&device).into();
        _ = writeln!(text, "  {} on {device}", if target.runs_on(&device) { "runs" } else { "does not run" });
    }
    text += "macros\n";
    target.macros().iter().for_each(|(name, value)| _ = writeln!(text, "  {name}={value}"));
    text += "features\n";
    target.features().for_each(|feature| _ = writeln!(text, "  {:39}{}", feature.name(), feature.info().description));
    (text, record)
}
