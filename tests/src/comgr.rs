//! Asks ROCm's own reader, comgr, what it finds in a code object.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;

use crate::{Outcome, ensure};

/// All of comgr's handles are a struct of one 64-bit number.
type Handle = u64;

const DATA_KIND_EXECUTABLE: c_int = 8;
const SYMBOL_INFO_SIZE: c_int = 3;

/// Calls a function of the library, which fails if it returns anything but 0.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        let function = unsafe { library()?.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name).as_bytes()) }?;
        // SAFETY: the types are those of `amd_comgr.h`, and each pointer is to a live value of the size that it asks.
        let status = unsafe { function($($argument),*) };
        ensure!(status == 0, "{} returned {status}", stringify!($name));
    }};
}

fn library() -> Outcome<&'static Library> {
    static LIBRARY: OnceLock<Result<Library, libloading::Error>> = OnceLock::new();
    // SAFETY: the variable names comgr.
    Ok(LIBRARY
        .get_or_init(|| unsafe { Library::new(std::env::var_os("WAVECC_COMGR").unwrap_or_default()) })
        .as_ref()?)
}

#[derive(Debug)]
pub struct Reading {
    pub isa_name: String,
    /// Each kernel of the metadata, with the sizes of its code symbol and its descriptor symbol.
    pub kernels: Vec<(String, u64, u64)>,
}

pub fn read(bytes: &[u8]) -> Outcome<Reading> {
    let (mut data, mut root, mut count) = (0, 0, 0);
    call!(amd_comgr_create_data(DATA_KIND_EXECUTABLE => c_int, &mut data => *mut Handle));
    call!(amd_comgr_set_data(data => Handle, bytes.len() => usize, bytes.as_ptr() => *const u8));
    call!(amd_comgr_get_data_metadata(data => Handle, &mut root => *mut Handle));
    let list = lookup(root, c"amdhsa.kernels")?;
    call!(amd_comgr_get_metadata_list_size(list => Handle, &mut count => *mut usize));
    let kernel = |index| {
        let mut node = 0;
        call!(amd_comgr_index_list_metadata(list => Handle, index => usize, &mut node => *mut Handle));
        let (name, descriptor) =
            (metadata_string(lookup(node, c".name")?)?, metadata_string(lookup(node, c".symbol")?)?);
        Ok((name.clone(), symbol_size(data, &name)?, symbol_size(data, &descriptor)?))
    };
    let kernels = (0..count).map(kernel).collect::<Outcome<_>>()?;
    let isa_name = string(|size, text| {
        call!(amd_comgr_get_data_isa_name(data => Handle, size => *mut usize, text => *mut u8));
        Ok(())
    })?;
    call!(amd_comgr_release_data(data => Handle));
    Ok(Reading { isa_name, kernels })
}

fn lookup(map: Handle, key: &CStr) -> Outcome<Handle> {
    let mut value = 0;
    call!(amd_comgr_metadata_lookup(map => Handle, key.as_ptr() => *const c_char, &mut value => *mut Handle));
    Ok(value)
}

/// Asks first for the size, and then for the text.
fn string(get: impl Fn(&mut usize, *mut u8) -> Outcome) -> Outcome<String> {
    let mut size = 0;
    get(&mut size, null_mut())?;
    let mut text = vec![0; size + 1];
    get(&mut size, text.as_mut_ptr())?;
    Ok(CStr::from_bytes_until_nul(&text)?.to_str()?.into())
}

fn metadata_string(node: Handle) -> Outcome<String> {
    string(|size, text| {
        call!(amd_comgr_get_metadata_string(node => Handle, size => *mut usize, text => *mut u8));
        Ok(())
    })
}

fn symbol_size(data: Handle, name: &str) -> Outcome<u64> {
    let (name, mut symbol, mut size) = (std::ffi::CString::new(name)?, 0, 0u64);
    call!(amd_comgr_symbol_lookup(data => Handle, name.as_ptr() => *const c_char, &mut symbol => *mut Handle));
    call!(amd_comgr_symbol_get_info(symbol => Handle, SYMBOL_INFO_SIZE => c_int, (&raw mut size).cast() => *mut c_void));
    Ok(size)
}
