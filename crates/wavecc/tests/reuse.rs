//! A `Compiler` can be reused for ever and moved between threads. This is a binary of its own, for its allocator.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use wavecc::{Compiler, Dim, IntCC, Module, Target, Type};

thread_local! {
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every call to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Kernels with the same shape, but each with its own name and constants.
fn compile(compiler: &mut Compiler, seed: i32) -> Vec<u8> {
    let mut module = Module::new();
    let (mut b, [out]) = module.kernel(&format!("k{seed:06}"), [Type::GLOBAL_PTR]);
    let (id, zero, limit) = (b.global_id(Dim::X), b.i32(0), b.i32(1000 + seed));
    let [sum] = b.for_range(zero, id, [limit], |b, index, [sum]| [b.xor(sum, index)]);
    let is_small = b.icmp(IntCC::Slt, sum, limit);
    b.if_then(is_small, |b| b.store(out, sum));
    b.ret();
    compiler.compile(module).unwrap().into_bytes()
}

#[test]
fn memory_stays_flat() {
    let mut compiler = Compiler::new(&"gfx1100".parse().unwrap());
    (0..100).for_each(|seed| _ = compile(&mut compiler, seed));
    let warm = LIVE_BYTES.get();
    (100..if cfg!(debug_assertions) { 500 } else { 100_000 }).for_each(|seed| _ = compile(&mut compiler, seed));
    assert_eq!(LIVE_BYTES.get(), warm);
}

#[test]
fn eight_threads_give_the_bytes_of_one() {
    let target: Target = "gfx900".parse().unwrap();
    let mut compiler = Compiler::new(&target);
    let alone: Vec<_> = (0..8).map(|seed| compile(&mut compiler, seed)).collect();
    let together = thread::scope(|scope| {
        let spawn = |seed| {
            let mut compiler = Compiler::new(&target);
            scope.spawn(move || compile(&mut compiler, seed))
        };
        [0, 1, 2, 3, 4, 5, 6, 7].map(spawn).map(|thread| thread.join().unwrap())
    });
    assert_eq!(alone, together);
}
