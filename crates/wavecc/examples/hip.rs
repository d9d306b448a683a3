//! Builds a kernel, and runs it through HIP's module calls. HIP is opened at run time, so building needs no ROCm.
//!
//! `cargo run -p wavecc --example hip -- gfx1100 [path/to/libamdhip64.so]`, with the name that `rocminfo` gives the GPU.
//!
//! This has not run on a GPU. It is tested against `tests/data/mock_hip.c`, which puts the simulator behind these calls.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use libloading::Library;
use wavecc::{Compiler, Dim, IntCC, Module, Type};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// A module, a function, a stream or an address on the device.
type Handle = *mut c_void;

const BLOCK: u32 = 64;

/// Calls a function of `hip_runtime_api.h`, with each argument as the type that it has there.
macro_rules! call {
    ($hip:ident.$name:ident($($argument:expr => $type:ty),*)) => {
        match $hip.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name).as_bytes())?($($argument),*) {
            0 => {}
            code => {
                let describe = $hip.get::<unsafe extern "C" fn(c_int) -> *const c_char>(b"hipGetErrorString")?;
                Err(format!("{}: {}", stringify!($name), CStr::from_ptr(describe(code)).to_string_lossy()))?
            }
        }
    };
}

/// `data[i] *= factor` for `i < count`.
fn scale_kernel() -> Module {
    let mut module = Module::new();
    let (mut b, [count, data, factor]) = module.kernel("scale", [Type::I32, Type::GLOBAL_PTR, Type::F32]);
    b.set_workgroup_size([BLOCK, 1, 1]);
    let id = b.global_id(Dim::X);
    let is_inside = b.icmp(IntCC::Ult, id, count);
    b.if_then(is_inside, |b| {
        let slot = b.element_ptr(Type::F32, data, id);
        let element = b.load(Type::F32, slot);
        let product = b.fmul(element, factor);
        b.store(slot, product);
    });
    b.ret();
    module
}

/// # Safety
/// `hip` must be HIP, and `object` must come from [`scale_kernel`].
unsafe fn scale(hip: &Library, object: &[u8], data: &mut [f32], mut factor: f32) -> Result<()> {
    let (mut module, mut function, mut buffer): (Handle, Handle, Handle) = (null_mut(), null_mut(), null_mut());
    let (mut count, bytes, host) = (data.len() as u32, size_of_val(data), data.as_mut_ptr().cast());
    unsafe {
        call!(hip.hipInit(0 => c_uint));
        call!(hip.hipModuleLoadData(&mut module => *mut Handle, object.as_ptr().cast() => *const c_void));
        call!(hip.hipModuleGetFunction(&mut function => *mut Handle, module => Handle, c"scale".as_ptr() => *const c_char));
        call!(hip.hipMalloc(&mut buffer => *mut Handle, bytes => usize));
        call!(hip.hipMemcpyHtoD(buffer => Handle, host => *mut c_void, bytes => usize));

        // A pointer to each argument. HIP lays them out from the object's metadata, and adds the hidden ones.
        let mut arguments: [*mut c_void; 3] =
            [(&raw mut count).cast(), (&raw mut buffer).cast(), (&raw mut factor).cast()];
        // HIP's grid counts work-groups, where the simulator's counts work-items.
        call!(hip.hipModuleLaunchKernel(
            function => Handle,
            count.div_ceil(BLOCK) => c_uint, 1 => c_uint, 1 => c_uint,
            BLOCK => c_uint, 1 => c_uint, 1 => c_uint,
            0 => c_uint, null_mut() => Handle,
            arguments.as_mut_ptr() => *mut *mut c_void, null_mut() => *mut *mut c_void
        ));

        // The copy waits for the kernel, since both are on the null stream.
        call!(hip.hipMemcpyDtoH(host => *mut c_void, buffer => Handle, bytes => usize));
        call!(hip.hipFree(buffer => Handle));
        call!(hip.hipModuleUnload(module => Handle));
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let target = arguments.next().ok_or("name the GPU, as in gfx1100")?.parse()?;
    let object = Compiler::new(&target).compile(scale_kernel())?;

    let hip = unsafe { Library::new(arguments.next().as_deref().unwrap_or("libamdhip64.so")) }?;
    let mut data: Vec<f32> = (0..100u8).map(f32::from).collect();
    unsafe { scale(&hip, object.bytes(), &mut data, 0.5) }?;
    assert!(data.iter().copied().eq((0..100u8).map(|index| f32::from(index) / 2.0)));
    println!("{:?} ... {:?}", &data[..4], &data[98..]);
    Ok(())
}
