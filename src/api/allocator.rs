//! Takes the module's memory from the server, so that it shows in the server's accounts.
//!
//! A server whose `malloc` cannot tell a block's size, as on musl, keeps that in a word before the block.
//! Its blocks are then aligned to one word only, which crashes the vector instructions of a hash table.
//! So a stricter layout gets a larger block, and the block's address is kept in the word before its own.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;

use redis_module::alloc::RedisAlloc;

const WORD: usize = size_of::<*mut u8>();

#[global_allocator]
static ALLOCATOR: AlignedAllocator = AlignedAllocator;

struct AlignedAllocator;

/// The layout of a block that has room for `layout` at its alignment, after at least one word.
fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size().checked_add(layout.align())?, WORD).ok()
}

// SAFETY: the server's blocks are aligned to a word, and a stricter layout is aligned within its block.
unsafe impl GlobalAlloc for AlignedAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= WORD {
            // SAFETY: the caller's promise.
            return unsafe { RedisAlloc.alloc(layout) };
        }
        let Some(padded) = padded(layout) else { return ptr::null_mut() };
        // SAFETY: the server aborts rather than return null. The gap is a whole number of words, from
        // one word to the alignment, so both the saved address and the layout lie in the block.
        unsafe {
            let block = RedisAlloc.alloc(padded);
            let start = block.add(layout.align() - block.addr() % layout.align());
            start.cast::<*mut u8>().sub(1).write(block);
            start
        }
    }

    #[inline]
    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: `alloc` returned `start` for this layout, and saved the block's address if it padded it.
        unsafe {
            if layout.align() <= WORD {
                RedisAlloc.dealloc(start, layout);
            } else if let Some(padded) = padded(layout) {
                RedisAlloc.dealloc(start.cast::<*mut u8>().sub(1).read(), padded);
            }
        }
    }
}
