//! Opens a PROGRAM argument: a code object, a bundle of them, or IR that is compiled first.

use wavecc_driver::code_object::{Bundle, CodeObject, r600};
use wavecc_driver::ir::input::Kind;
use wavecc_driver::isa::Os;
use wavecc_driver::{Emit, Target};

use crate::console::Source;
use crate::options::CompileFlags;
use crate::{Console, Result};

pub(crate) enum Object {
    Gcn(CodeObject),
    R600(r600::Object),
}

pub(crate) struct Program {
    pub bytes: Vec<u8>,
    pub object: Object,
    pub target: Target,
}

impl Program {
    fn new(source: &Source, bytes: &[u8]) -> Result<Self> {
        let (target, object) = if r600::Object::is_r600(bytes) {
            let object = r600::Object::parse(bytes).map_err(|error| source.blame(error))?;
            (object.chip.target().clone(), Object::R600(object))
        } else {
            let object = CodeObject::parse(bytes).map_err(|error| source.blame_as(Kind::CodeObject, error))?;
            (object.target().map_err(|error| source.blame(error))?, Object::Gcn(object))
        };
        Ok(Self { bytes: bytes.to_vec(), target, object })
    }

    pub fn is_binary(source: &Source) -> bool {
        source.bytes.starts_with(b"\x7fELF") || Bundle::is_bundle(&source.bytes)
    }

    /// At least one program. A bundle gives all of its own, unless `--target` picks one.
    pub fn open(source: &Source, flags: &CompileFlags, console: &mut Console) -> Result<Vec<Self>> {
        let (target, mut remarks) = (flags.target.optional(console)?, String::new());
        let programs = if Self::is_binary(source) {
            Self::open_binary(source, target)?
        } else {
            let output = flags.compile(source, target.as_ref(), Emit::CodeObject, &mut remarks);
            console.remark(&remarks);
            vec![Self::new(source, output?.bytes())?]
        };
        if let Some(Self { target, .. }) =
            programs.iter().find(|it| !it.target.is_r600() && it.target.os() != Os::AmdHsa)
        {
            let (name, triple) = (&source.name, target.triple());
            console.remark(&format!("warning: `{name}` is for {triple}, and only kernels for HSA are recognised\n"));
        }
        Ok(programs)
    }

    pub fn open_binary(source: &Source, wanted: Option<Target>) -> Result<Vec<Self>> {
        let mut programs = if Bundle::is_bundle(&source.bytes) {
            let bundle = Bundle::parse(&source.bytes).map_err(|error| source.blame(error))?;
            let entries = bundle.entries.iter().filter(|entry| entry.is_amdgpu());
            let open = |bytes: &[u8]| match bytes.starts_with(b"BC") {
                true => {
                    Err(source.blame("the bundle holds LLVM IR: take it out with `clang-offload-bundler --unbundle`"))
                }
                false => Self::new(source, bytes),
            };
            entries.map(|entry| open(entry.bytes)).collect::<Result<_>>()?
        } else {
            vec![Self::new(source, &source.bytes)?]
        };
        if programs.is_empty() {
            return Err(source.blame("the bundle has no code object for an AMD GPU"));
        }
        let Some(wanted) = wanted else { return Ok(programs) };
        // Prefer the very ID, then code that loads on such a device, then code that differs only in what was left open.
        let rank = |program: &Self| {
            let target = &program.target;
            [target.to_string() == wanted.to_string(), target.runs_on(&wanted), wanted.runs_on(target)]
                .iter()
                .position(|&fits| fits)
        };
        match (0..programs.len()).filter_map(|index| Some((rank(&programs[index])?, index))).min() {
            Some((_, index)) => Ok(vec![programs.swap_remove(index)]),
            None => Err(source.blame(format!("no code here runs on {wanted}: it is for {}", Self::list(&programs)))),
        }
    }

    pub fn list(programs: &[Self]) -> String {
        programs.iter().map(|program| program.target.to_string()).collect::<Vec<_>>().join(", ")
    }
}
