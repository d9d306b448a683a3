//! An allocator that can measure the most memory that some work holds at once.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The bytes held now and at most, while [`peak_bytes`] runs.
    static HELD: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    if let Some((now, most)) = HELD.get() {
        HELD.set(Some((now + change, most.max(now + change))));
    }
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

pub fn peak_bytes<T>(work: impl FnOnce() -> T) -> (usize, T) {
    HELD.set(Some((0, 0)));
    let result = work();
    (HELD.take().map_or(0, |(_, most)| most as usize), result)
}
