//! What the suites share: registration, the references that may be absent, and running LLVM's tools.

pub mod comgr;
mod compare;
mod faulty_cases;
pub mod filecheck;
pub mod fuzz;
pub mod launches;
pub mod llvm;
mod program;
mod random;
mod references;
mod suite;

pub use compare::same_code;
pub use faulty_cases::{WRITES_PAST_ITS_BUFFER, reads_past_a_buffer};
pub use libtest_mimic::Failed;
pub use program::{Finished, run_wavecc, wavecc};
pub use random::Random;
pub use references::{Need, files_in, folders, libclc, processors, shared, stem, workspace_root};
pub use suite::{Outcome, Suite, main};

/// The processors that stand for the instruction sets that differ.
pub const THE_TWELVE: [&str; 12] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100",
    "gfx1200",
];

/// Declares a `main` that runs these suite modules.
#[macro_export]
macro_rules! suites {
    ($($suite:ident,)*) => {
        fn main() -> std::process::ExitCode {
            $crate::main(&[$((stringify!($suite), $suite::register),)*])
        }
    };
}

/// Fails the test with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*).into());
        }
    };
}
