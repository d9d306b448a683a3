//! The flags that several commands share.

use std::fmt::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use wavecc_driver::isa::TargetError;
use wavecc_driver::{Compiler, Emit, Module, Options, Output, Stress, Target, Timings};

use crate::console::Source;
use crate::{Console, Failure, Result};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Target")]
pub(crate) struct TargetFlags {
    /// A processor, with any target-ID features: gfx1100, gfx90a:xnack- [default: the one that the IR names]
    #[arg(long = "target", short = 't', value_name = "ID")]
    pub ids: Vec<String>,
    /// Lanes in a wave [default: 32 where the processor has it]
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|lanes| lanes.parse::<u32>()))]
    pub wave: Option<u32>,
    /// Keep each work-group on one compute unit
    #[arg(long)]
    pub cumode: bool,
    /// Turn a processor feature on or off, as in -fast-fmaf
    #[arg(long = "feature", value_name = "+NAME|-NAME", allow_hyphen_values = true, value_delimiter = ',')]
    pub features: Vec<String>,
    /// Choose the runtime [default: the module's triple, or amdgcn-amd-amdhsa]
    #[arg(long)]
    pub triple: Option<String>,
}

fn no_target() -> Failure {
    Failure::Usage("`--target ID` is required; `wavecc targets` lists the processors".into())
}

impl TargetFlags {
    pub fn all(&self, console: &mut Console) -> Result<Vec<Target>> {
        if self.ids.is_empty() {
            return Err(no_target());
        }
        let parse = |id: &String| {
            let target: Target = id.parse()?;
            target.note().into_iter().for_each(|note| console.remark(&format!("note: {note}\n")));
            Ok(self.adjust(target)?)
        };
        self.ids.iter().map(parse).collect()
    }

    pub fn one(&self, console: &mut Console) -> Result<Target> {
        match <[Target; 1]>::try_from(self.all(console)?) {
            Ok([target]) => Ok(target),
            Err(_) => Err(Failure::Usage("only `compile --emit bundle` takes several targets".into())),
        }
    }

    pub fn optional(&self, console: &mut Console) -> Result<Option<Target>> {
        (!self.ids.is_empty()).then(|| self.one(console)).transpose()
    }

    /// Takes from the module what the flags leave open.
    pub fn for_module(&self, target: &Target, module: &Module) -> std::result::Result<Target, TargetError> {
        let mut target = target.clone();
        target.require_back_end()?;
        if self.triple.is_none() && !self.ids.iter().any(|id| id.to_ascii_lowercase().starts_with("amdgcn")) {
            module.apply_triple(&mut target)?;
        }
        module.apply_modes(&mut target)?;
        self.adjust(target)
    }

    /// Applies every flag but `--target`.
    pub fn adjust(&self, mut target: Target) -> std::result::Result<Target, TargetError> {
        self.triple.iter().try_for_each(|triple| target.set_triple(triple))?;
        self.features.iter().try_for_each(|feature| target.override_feature(feature))?;
        self.wave.into_iter().try_for_each(|lanes| target.set_wave_size(lanes))?;
        if self.cumode {
            target.set_cu_mode(true);
        }
        Ok(target)
    }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Denormals {
    #[default]
    Ieee,
    Flush,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Contraction {
    /// Fuse only what the IR marks
    #[default]
    On,
    /// Fuse any multiply and add
    Fast,
}

/// What a command wants of the compiler besides the code.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Purpose {
    #[default]
    Compiling,
    /// Findings name their source lines, with or without `-g`.
    FindingFaults,
    Explaining,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Compilation")]
pub(crate) struct CompileFlags {
    /// 0 compiles fastest; any other level optimises fully
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = clap::value_parser!(u8).range(0..=3), overrides_with = "level")]
    pub level: u8,
    /// Write DWARF: source lines, functions and inlined calls. The code stays the same
    #[arg(short = 'g')]
    pub debug: bool,
    #[arg(skip)]
    pub purpose: Purpose,
    /// The threads for the kernels of one module.
    #[arg(skip = 1usize)]
    pub jobs: usize,
    /// The f32 mode of functions whose attributes do not say
    #[arg(long, value_enum, default_value_t)]
    pub denormals: Denormals,
    /// Which multiplies and adds may fuse
    #[arg(long, value_enum, default_value_t)]
    pub fp_contract: Contraction,
    /// [default: the module's flag, or 6]
    #[arg(long, value_name = "4|5|6", value_parser = clap::value_parser!(u8).range(4..=6))]
    pub code_object_version: Option<u8>,
    /// Take what the input uses from a library of bitcode or IR text
    #[arg(long = "link", value_name = "FILE")]
    pub libraries: Vec<PathBuf>,
    /// Print the time that each pass takes
    #[arg(long)]
    pub time_passes: bool,
    /// Print each function after a pass, or after `all`
    #[arg(long, value_name = "PASS")]
    pub print_after: Option<String>,
    /// Check the IR after each pass, and the register allocation
    #[arg(long)]
    pub verify: bool,
    /// For testing the compiler: spill down to this many SGPRs
    #[arg(long, hide_short_help = true, value_name = "N")]
    pub max_sgprs: Option<u32>,
    /// For testing the compiler: spill down to this many VGPRs
    #[arg(long, hide_short_help = true, value_name = "N")]
    pub max_vgprs: Option<u32>,
    /// For testing the compiler: wait for everything after each instruction
    #[arg(long, hide_short_help = true)]
    pub force_all_waits: bool,
    /// For testing the compiler: take every argument and branch to differ between lanes
    #[arg(long, hide_short_help = true)]
    pub all_divergent: bool,
    #[command(flatten)]
    pub target: TargetFlags,
}

impl CompileFlags {
    /// Compiles one input, by default for the processor that it names. What the flags ask to see is added to `remarks`, even if compilation fails.
    pub fn compile(
        &self,
        source: &Source,
        target: Option<&Target>,
        emit: Emit,
        remarks: &mut String,
    ) -> Result<Output> {
        let mut timings = if self.time_passes { Timings::enabled() } else { Timings::default() };
        let module = timings.time("parse", || self.read_module(source, target))?;
        let named = || module.named_target().map_err(|error| source.blame(error))?.ok_or_else(no_target);
        let target = target.cloned().map_or_else(named, Ok)?;
        let target = self.target.for_module(&target, &module).map_err(|error| source.blame(error))?;
        if let (Some(wanted), Some(own)) = (self.code_object_version, module.code_object_version)
            && (wanted == 4) != (own == 4)
            && module.reads_hidden_arguments()
        {
            _ = writeln!(
                remarks,
                "warning: `{}` reads hidden arguments where code object version {own} has them, and version {wanted} \
                 has them elsewhere: give the version to the front end too",
                source.name
            );
        }
        let mut compiler = Compiler::with_options(&target, self.options());
        *compiler.timings() = timings;
        let output = compiler.emit(module, emit);
        *remarks += &compiler.take_listings();
        if self.debug && target.is_r600() {
            *remarks += "warning: `-g` has no effect: objects for the R600 family have no debug information\n";
        }
        if self.time_passes {
            print_timings(compiler.timings(), remarks);
        }
        output.map_err(|error| source.diagnose(error))
    }

    /// The input, with what it uses of the libraries.
    pub fn read_module(&self, source: &Source, target: Option<&Target>) -> Result<Module> {
        let module = match target {
            _ if self.debug || self.purpose != Purpose::Compiling => {
                Module::read_located(&source.bytes, target, &source.name)
            }
            Some(target) => Module::read_for(&source.bytes, target),
            None => Module::read(&source.bytes),
        };
        let mut module = module.map_err(|error| source.diagnose(error))?;
        if !self.libraries.is_empty() {
            let libraries = self.libraries.iter().map(|path| Source::from_file(path)).collect::<Result<Vec<_>>>()?;
            let contents: Vec<&[u8]> = libraries.iter().map(|library| &library.bytes[..]).collect();
            module.link(&contents).map_err(|error| libraries[error.library].diagnose(error.diagnostic))?;
        }
        Ok(module)
    }

    fn options(&self) -> Options {
        Options {
            optimize: self.level > 0,
            f32_denormals: if self.denormals == Denormals::Flush {
                wavecc_driver::Denormals::Flush
            } else {
                wavecc_driver::Denormals::Ieee
            },
            contract: self.fp_contract == Contraction::Fast,
            code_object_version: self.code_object_version,
            debug_info: self.debug || self.purpose == Purpose::FindingFaults,
            explain: self.purpose == Purpose::Explaining,
            jobs: self.jobs,
            verify: self.verify || Options::default().verify,
            print_after: self.print_after.clone(),
            stress: Stress {
                max_sgprs: self.max_sgprs,
                max_vgprs: self.max_vgprs,
                force_all_waits: self.force_all_waits,
                all_divergent: self.all_divergent,
            },
        }
    }
}

fn print_timings(timings: &Timings, text: &mut String) {
    let total: std::time::Duration = timings.totals().iter().map(|&(_, time)| time).sum();
    for &(name, time) in timings.totals().iter().chain(&[("total", total)]) {
        _ = writeln!(
            text,
            "{name:24}{:10.1} us {:5.1}%",
            time.as_secs_f64() * 1e6,
            100.0 * time.div_duration_f64(total)
        );
    }
}
