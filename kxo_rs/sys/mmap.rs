// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Memory that a driver shares with user space, through `mmap`.
//!
//! The `kernel` crate can map a `Page`, but reaches into one only by copying bytes.
//!
//! C header: `include/linux/vmalloc.h`

use core::ptr::NonNull;
use core::slice;

use kernel::error::to_result;
use kernel::mm::virt::{flags, VmaNew};
use kernel::prelude::*;
use kernel::sync::atomic::Atomic;

// The kernel's Rust bindings leave these out.
extern "C" {
    fn vmalloc_user_noprof(size: c_ulong) -> *mut c_void;
    fn vfree(start: *const c_void);
    fn remap_vmalloc_range(vma: *mut c_void, start: *mut c_void, first_page: c_ulong) -> c_int;
}

/// An array of 64-bit words that processes can map.
///
/// A process may change any word at any moment. That would break the promise of a `&u64`, so the
/// words are atomics. Their values are input from user space: load one once, and check it.
///
/// # Invariants
///
/// `start` is memory from `vmalloc_user` that this value owns, with room for `len` words.
pub(crate) struct SharedMemory {
    start: NonNull<Atomic<u64>>,
    len: usize,
}

// SAFETY: The memory may be freed from any thread.
unsafe impl Send for SharedMemory {}
// SAFETY: `&SharedMemory` gives only atomic access, and mapping changes nothing in it.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    /// Allocates `len` words, all zero. It may sleep.
    pub(crate) fn new(len: usize) -> Result<Self> {
        let bytes = len.checked_mul(size_of::<u64>()).ok_or(EINVAL)?;
        if bytes == 0 {
            return Err(EINVAL);
        }
        // SAFETY: The function takes any size but 0. It zeroes whole pages, so a mapping shows
        // nothing of what they held before.
        let start = unsafe { vmalloc_user_noprof(bytes) };
        let start = NonNull::new(start.cast()).ok_or(ENOMEM)?;
        // INVARIANT: The memory was just allocated, with that size.
        Ok(Self { start, len })
    }

    pub(crate) fn words(&self) -> &[Atomic<u64>] {
        // SAFETY: By the type's invariant the words live as long as `self`. They are aligned to a
        // page, and an `Atomic<u64>` is laid out as a `u64`, for which any bits are valid.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    /// Maps the memory into `vma`, from the offset that was given to `mmap`.
    ///
    /// Fails with `EINVAL` if the mapping reaches beyond the last page. So it does for
    /// `MAP_PRIVATE`, under which a process's first write would leave it with a copy.
    pub(crate) fn map(&self, vma: &VmaNew) -> Result {
        if vma.flags() & flags::MAYSHARE == 0 {
            return Err(EINVAL);
        }
        let (vma, start) = (vma.as_ptr(), self.start.as_ptr().cast());
        // SAFETY: The area is being set up, and by the type's invariant the memory comes from
        // `vmalloc_user`. The mapping takes a reference to each page, so it may outlive `self`.
        to_result(unsafe { remap_vmalloc_range(vma.cast(), start, (*vma).vm_pgoff) })
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant we own the memory.
        unsafe { vfree(self.start.as_ptr().cast()) }
    }
}
