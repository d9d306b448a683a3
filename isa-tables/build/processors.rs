//! Reads `processors.txt` and the feature tables.

use std::fmt::Write;

use crate::schema::{Family, Generation};
use crate::text::{Families, Result, camel_case, columns, each_row, list, named, number, optional};

struct Processor {
    name: String,
    family: Option<Family>,
    /// The family whose features it has: that of its generation, where it has none of its own.
    like: Option<Family>,
    features: [u64; 4],
    /// The source text of the other members.
    rest: String,
}

pub struct Processors {
    processors: Vec<Processor>,
    /// Each feature's name and description.
    features: Vec<(String, String)>,
    infos: String,
    nvptx_infos: String,
}

fn read_processor(row: &[Vec<&str>]) -> Result<Processor> {
    let ([name, generation, family, mach, kind, lds, aliases], _) = columns(&row[0])?;
    let family = (family != "-").then(|| named(Family::from_name, family)).transpose()?;
    let like = family.or(Family::from_name(generation));
    let generation = named(Generation::from_name, generation)?;
    let (mach, lds_bytes) = (number::<u8>(mach)?, number::<u32>(lds)? * 1024);
    let kind = (kind != "-").then_some(kind);
    let retired: Vec<&str> = aliases.split(',').filter_map(|alias| alias.strip_prefix('!')).collect();
    let aliases: Vec<&str> = aliases.split(',').filter(|alias| !alias.starts_with(['!', '-'])).collect();
    let products = row.get(1).map(|words| words.join(" ")).unwrap_or_default();
    let products: Vec<&str> = products.split_terminator(", ").collect();
    let covers = row.get(2).cloned().unwrap_or_default();
    let rest = format!(
        "generation: Generation::{generation:?}, mach: {mach}, kind: {kind:?}, lds_bytes: {lds_bytes}, \
         aliases: &{aliases:?}, retired_names: &{retired:?}, covers: &{covers:?}, products: &{products:?}"
    );
    Ok(Processor { name: name.to_owned(), family, like, features: [0; 4], rest })
}

/// Appends the row's `FeatureInfo` to `infos`, and returns its name and description.
fn read_feature(row: &[Vec<&str>], infos: &mut String) -> Result<(String, String)> {
    let ([name, llvm_name], _) = columns(&row[0])?;
    let llvm_name = (llvm_name != "-").then_some(llvm_name);
    let description = row.get(1).ok_or("expected a description")?.join(" ");
    writeln!(infos, "FeatureInfo {{ name: {name:?}, llvm_name: {llvm_name:?}, description: {description:?} }},")?;
    Ok((name.to_owned(), description))
}

fn grant(processors: &mut [Processor], feature: usize, who: &str) -> Result<()> {
    let (word, bit) = (feature / 64, 1 << (feature % 64));
    for part in who.split(',') {
        let name = part.trim_start_matches('-');
        if let Some(processor) = processors.iter_mut().find(|processor| processor.name == name) {
            processor.features[word] = processor.features[word] & !bit | if name == part { bit } else { 0 };
            continue;
        }
        let families = Families::parse(part)?;
        for processor in processors.iter_mut().filter(|it| it.like.is_some_and(|family| families.contains(family))) {
            processor.features[word] |= bit;
        }
    }
    Ok(())
}

pub fn read() -> Result<Processors> {
    let (mut processors, mut features) = (Vec::new(), Vec::new());
    let (mut infos, mut nvptx_infos) = (String::new(), String::new());
    each_row("processors.txt", |row| read_processor(row).map(|processor| processors.push(processor)))?;
    each_row("features.txt", |row| {
        let ([_, _, who], _) = columns(&row[0])?;
        grant(&mut processors, features.len(), who)?;
        read_feature(row, &mut infos).map(|feature| features.push(feature))
    })?;
    each_row("nvptx-features.txt", |row| read_feature(row, &mut nvptx_infos).map(drop))?;
    Ok(Processors { processors, features, infos, nvptx_infos })
}

impl Processors {
    /// A bit for each processor of `family` that has the feature, or for all of them if there is none.
    pub fn having(&self, family: Family, feature: Option<&str>) -> Result<u128> {
        let position = |name: &str| self.features.iter().position(|feature| feature.0 == name);
        let feature = feature.map(|name| named(position, name)).transpose()?;
        let has = |it: &Processor| feature.is_none_or(|bit| it.features[bit / 64] >> (bit % 64) & 1 != 0);
        Ok(self.processors.iter().fold(0, |set, it| set << 1 | u128::from(it.family == Some(family) && has(it))))
    }

    pub fn emit(&self, out: &mut String) -> Result<()> {
        writeln!(out, "/// A capability or an erratum: a row of `features.txt`.")?;
        writeln!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)] #[repr(u8)] pub enum Feature {{")?;
        for (name, description) in &self.features {
            writeln!(out, "/// {description}.\n{},", camel_case(name))?;
        }
        let all = list(&self.features, |(name, _)| format!("Feature::{}", camel_case(name)));
        writeln!(out, "}}\npub const ALL_FEATURES: [Feature; {}] = [{all}];", self.features.len())?;
        writeln!(out, "pub static FEATURES: &[FeatureInfo] = &[{}];", self.infos)?;
        writeln!(out, "pub static NVPTX_FEATURES: &[FeatureInfo] = &[{}];", self.nvptx_infos)?;
        writeln!(out, "pub static PROCESSORS: &[Processor] = &[")?;
        for Processor { name, family, features, rest, .. } in &self.processors {
            let family = optional(*family, |family| format!("Family::{family:?}"));
            writeln!(
                out,
                "Processor {{ name: {name:?}, family: {family}, features: FeatureSet({features:?}), {rest} }},"
            )?;
        }
        Ok(writeln!(out, "];")?)
    }
}
