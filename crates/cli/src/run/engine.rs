//! What executes a launch: the machine simulator, or the IR interpreter.

use wavecc_driver::code_object::Kernel;
use wavecc_driver::sim::{self, Launch, Outcome, Simulator};
use wavecc_driver::{Module, Target, ir};

use crate::console::Source;
use crate::options::CompileFlags;
use crate::program::{Object, Program};
use crate::{Console, Failure, Result};

pub(super) enum Engine {
    Machine(Box<Simulator>, Vec<Kernel>),
    R600(Box<sim::r600::Simulator>),
    /// With the wave size.
    Interpreter(Module, u32),
}

/// What a launch by hand needs to know of a kernel.
pub(super) struct Signature {
    pub name: String,
    pub parameters: Vec<Option<String>>,
    pub required_size: Option<[u32; 3]>,
    pub max_size: u32,
}

impl Engine {
    pub fn simulator(source: &Source, flags: &CompileFlags, console: &mut Console) -> Result<Self> {
        let [program] = <[Program; 1]>::try_from(Program::open(source, flags, console)?).map_err(|programs| {
            Failure::Usage(format!("choose a code object of the bundle with `--target`: {}", Program::list(&programs)))
        })?;
        let engine = match program.object {
            Object::Gcn(object) => {
                Simulator::load(&program.bytes).map(|it| Self::Machine(Box::new(it), object.kernels))
            }
            Object::R600(_) => sim::r600::Simulator::load(&program.bytes).map(|it| Self::R600(Box::new(it))),
        };
        engine.map_err(|error| source.blame(error))
    }

    pub fn interpreter(source: &Source, flags: &CompileFlags, console: &mut Console) -> Result<Self> {
        if Program::is_binary(source) {
            return Err(Failure::Usage("`--interpret` needs LLVM IR, not a code object".into()));
        }
        let mut module = flags.read_module(source, None)?;
        if module.triple.as_ref().is_some_and(|triple| triple.starts_with("r600")) {
            return Err(source.blame("the interpreter does not run IR for `r600`: run it with `--target` instead"));
        }
        module.code_object_version = flags.code_object_version.or(module.code_object_version);
        let target =
            flags.target.optional(console)?.map(|target| flags.target.for_module(&target, &module)).transpose()?;
        let named = || flags.target.for_module(&module.named_target().ok()??, &module).ok();
        let lanes = target.or_else(named).as_ref().map(Target::wave_size).or(flags.target.wave).unwrap_or(64);
        Ok(Self::Interpreter(module, lanes))
    }

    pub fn run(&mut self, launch: &Launch, options: &mut sim::Options) -> std::result::Result<Outcome, sim::Error> {
        match self {
            Self::Machine(simulator, _) => simulator.run(launch, options),
            Self::R600(simulator) => simulator.run(launch, options),
            Self::Interpreter(module, wave_size) => sim::interpret(module, launch, *wave_size, options),
        }
    }

    pub fn kernels(&self) -> Vec<Signature> {
        let compiled = |Kernel { name, metadata, .. }: &Kernel| Signature {
            name: name.clone(),
            parameters: metadata
                .iter()
                .flat_map(|metadata| &metadata.arguments)
                .map(|argument| argument.name.clone())
                .collect(),
            required_size: metadata.as_ref().and_then(|metadata| metadata.reqd_workgroup_size),
            max_size: metadata.as_ref().map_or(u32::MAX, |metadata| metadata.max_flat_workgroup_size),
        };
        let interpreted = |kernel: &ir::Function| Signature {
            name: kernel.name.clone(),
            parameters: kernel.params.iter().map(|param| param.name.clone()).collect(),
            required_size: kernel.attributes.required_workgroup_size,
            max_size: kernel.attributes.max_workgroup_size(),
        };
        match self {
            Self::Machine(_, kernels) => kernels.iter().map(compiled).collect(),
            Self::R600(simulator) => {
                let bare = |name| Signature { name, parameters: Vec::new(), required_size: None, max_size: u32::MAX };
                simulator.object().kernels.iter().map(|kernel| bare(kernel.name.clone())).collect()
            }
            Self::Interpreter(module, _) => {
                module.functions.values().filter(|function| function.is_kernel()).map(interpreted).collect()
            }
        }
    }
}
