//! What the simulator reports: a launch it cannot start, or a fault in the code with the place where it happened.

use std::fmt;

use wavecc_code_object::{CodeObject, Printable, SourceLine};

/// The rule that a [`Finding`] breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    /// A register is used while a memory operation on it may still be in flight.
    MissingWait,
    Hazard,
    /// A register beyond the descriptor's count, or a descriptor that the hardware would refuse.
    Descriptor,
    /// An uninitialised value decides an address or a branch, or reaches an output.
    Undefined,
    /// An access outside every allocation, a misaligned one, or a write to read-only memory.
    BadAccess,
    Race,
    Deadlock,
    Runaway,
    Trap,
    /// Bytes that are no instruction, or operands that the hardware does not allow.
    Illegal,
    /// A valid instruction that the simulator does not model.
    Unmodelled,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            FindingKind::MissingWait => "missing wait",
            FindingKind::Hazard => "hazard",
            FindingKind::Descriptor => "descriptor mismatch",
            FindingKind::Undefined => "undefined value",
            FindingKind::BadAccess => "bad access",
            FindingKind::Race => "race",
            FindingKind::Deadlock => "deadlock",
            FindingKind::Runaway => "runaway loop",
            FindingKind::Trap => "trap",
            FindingKind::Illegal => "illegal instruction",
            FindingKind::Unmodelled => "not modelled",
        })
    }
}

/// A fault in the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    pub kernel: String,
    /// The instruction's address in the code object, as a disassembler shows it.
    pub address: u64,
    pub instruction: String,
    /// The work-group and the wave within it. Absent when the code was not executed.
    pub wave: Option<([u32; 3], u32)>,
    /// Absent when the fault concerns the whole wave.
    pub lane: Option<u32>,
    /// The instruction's source line, and then each call that it was inlined at. Empty without debug information.
    pub source: Vec<SourceLine>,
}

/// Debug information is read only once there is a finding.
pub(crate) fn add_source_lines<'a>(object: &CodeObject, findings: impl IntoIterator<Item = &'a mut Finding>) {
    let lines = std::cell::LazyCell::new(|| object.source_lines());
    for finding in findings {
        finding.source = lines.as_ref().map(|lines| lines.at(finding.address)).unwrap_or_default();
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: {}\n  in `{}` at {:#x}: {}",
            self.kind, self.message, self.kernel, self.address, self.instruction
        )?;
        for (depth, line) in self.source.iter().enumerate() {
            write!(
                f,
                "\n  {} {line} in `{}`",
                if depth == 0 { "at" } else { "inlined at" },
                Printable(&line.function)
            )?;
        }
        if let Some(([x, y, z], wave)) = self.wave {
            write!(f, "\n  work-group ({x}, {y}, {z}), wave {wave}")?;
        }
        self.lane.map_or(Ok(()), |lane| write!(f, ", lane {lane}"))
    }
}

/// Why a launch gave no [`Outcome`](crate::Outcome).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The program, the case file or the launch is malformed, or they do not fit together.
    Input(String),
    Finding(Box<Finding>),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Input(message) => f.write_str(message),
            Error::Finding(finding) => finding.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Error {
        Error::Finding(Box::new(finding))
    }
}

/// A finding that does not know its place yet. Boxed, so that `Result<(), Fault>` fits a register.
#[derive(Debug)]
pub(crate) struct Fault(pub Box<(FindingKind, String, Option<u32>)>);

impl Fault {
    #[cold]
    pub fn new(kind: FindingKind, message: impl Into<String>) -> Fault {
        Fault(Box::new((kind, message.into(), None)))
    }

    pub fn at(self, kernel: &str, address: u64, instruction: String) -> Finding {
        let (kind, message, lane) = *self.0;
        Finding { kind, message, kernel: kernel.to_owned(), address, instruction, wave: None, lane, source: Vec::new() }
    }

    pub fn in_lane(mut self, lane: usize) -> Fault {
        self.0.2 = Some(lane as u32);
        self
    }
}
