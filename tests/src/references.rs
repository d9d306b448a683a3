//! Finds what lies outside the repository: the shared material, LLVM's tools and ROCm's comgr.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

/// Something that a test cannot run without.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// The folder of cases and reference tables.
    Shared,
    /// A program on `PATH`, such as `llc-22`.
    Tool(&'static str),
    /// The shared library that `WAVECC_COMGR` names.
    Comgr,
    /// The bitcode at [`libclc`].
    Libclc,
    /// Its limits on a process.
    Linux,
}

impl Need {
    pub(crate) fn is_met(self) -> bool {
        match self {
            Self::Shared => shared("cases").is_dir(),
            Self::Tool(name) => {
                env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(name).is_file())
            }
            Self::Comgr => env::var_os("WAVECC_COMGR").is_some_and(|path| Path::new(&path).is_file()),
            Self::Libclc => libclc().is_file(),
            Self::Linux => cfg!(target_os = "linux"),
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shared => write!(f, "the shared folder (WAVECC_SHARED)"),
            Self::Tool(name) => write!(f, "the program `{name}`"),
            Self::Comgr => write!(f, "libamd_comgr (WAVECC_COMGR)"),
            Self::Libclc => write!(f, "libclc's bitcode (WAVECC_LIBCLC)"),
            Self::Linux => write!(f, "Linux"),
        }
    }
}

pub fn workspace_root() -> &'static Path {
    // Cargo's word at run time wins, since checkouts may share a build, as those of the manual's pages do.
    static PACKAGE: std::sync::LazyLock<PathBuf> = std::sync::LazyLock::new(|| {
        std::env::var_os("CARGO_MANIFEST_DIR").map_or(env!("CARGO_MANIFEST_DIR").into(), PathBuf::from)
    });
    PACKAGE.parent().expect("this crate is a member of the workspace")
}

/// A path in the shared material, which is `WAVECC_SHARED` or else `../shared` from the workspace root.
pub fn shared(relative: &str) -> PathBuf {
    workspace_root().join(env::var_os("WAVECC_SHARED").unwrap_or_else(|| "../shared".into())).join(relative)
}

/// libclc's bitcode for HSA, which is `WAVECC_LIBCLC` or else where Debian installs it.
pub fn libclc() -> PathBuf {
    env::var_os("WAVECC_LIBCLC").unwrap_or_else(|| "/usr/lib/clc/amdgcn-amd-amdhsa.bc".into()).into()
}

/// The files with an extension in a folder, sorted. A missing folder has none.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    files.sort();
    files
}

pub fn stem(file: &Path) -> &str {
    file.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// The processors to test: those in `WAVECC_PROCESSORS` (a list with commas, or `all` for the twelve), or `default`.
pub fn processors(default: &[&'static str]) -> Vec<&'static str> {
    match env::var("WAVECC_PROCESSORS") {
        Ok(list) if list == "all" => crate::THE_TWELVE.to_vec(),
        Ok(list) => list.leak().split(',').collect(),
        Err(_) => default.to_vec(),
    }
}

/// The folders of cases to test: those in `WAVECC_FOLDERS` (a list with commas), or `default`.
pub fn folders(default: &[&'static str]) -> Vec<&'static str> {
    env::var("WAVECC_FOLDERS").map_or(default.to_vec(), |list| list.leak().split(',').collect())
}
