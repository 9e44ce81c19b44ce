// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The kernel's ring buffer.
//!
//! C uses it through macros such as `kfifo_in`, which Rust can't call. They check the type of the
//! elements and then call the functions below. Here `Kfifo<T>` does the same.
//!
//! C header: `include/linux/kfifo.h`

use core::mem::MaybeUninit;

use kernel::alloc::Flags;
use kernel::error::to_result;
use kernel::prelude::*;

/// `struct __kfifo`. `helpers.c` checks the layout.
#[repr(C)]
struct RawFifo {
    /// How many elements have ever been added, and removed. Both counts wrap around.
    added: c_uint,
    removed: c_uint,
    mask: c_uint,
    element_size: c_uint,
    data: *mut c_void,
}

extern "C" {
    fn __kfifo_init(fifo: *mut RawFifo, data: *mut c_void, bytes: c_uint, esize: usize) -> c_int;
    fn __kfifo_in(fifo: &mut RawFifo, from: *const c_void, count: c_uint) -> c_uint;
    fn __kfifo_out_peek(fifo: &RawFifo, to: *mut c_void, count: c_uint) -> c_uint;
}

/// A queue of a fixed size. Every change needs `&mut self`, so the compiler checks the locking.
///
/// # Invariants
///
/// `__kfifo_init` has set up `raw` for elements of `T`, in the heap memory of `_buffer`.
pub(crate) struct Kfifo<T> {
    raw: RawFifo,
    _buffer: KVec<T>,
}

// SAFETY: The pointer in `raw` only leads into the buffer, which this value owns.
unsafe impl<T: Send> Send for Kfifo<T> {}
// SAFETY: Likewise, and nothing is written through `&Kfifo`.
unsafe impl<T: Sync> Sync for Kfifo<T> {}

impl<T: Copy> Kfifo<T> {
    /// A fifo for at least `capacity` elements. Its size is a power of two.
    pub(crate) fn new(capacity: usize, flags: Flags) -> Result<Self> {
        const { assert!(size_of::<T>() > 0) };
        let capacity = capacity.max(2).checked_next_power_of_two().ok_or(EINVAL)?;
        let bytes = c_uint::try_from(capacity.saturating_mul(size_of::<T>()))?;
        let mut buffer = KVec::<T>::with_capacity(capacity, flags)?;
        let (mut raw, data) = (MaybeUninit::uninit(), buffer.as_mut_ptr().cast());
        // SAFETY: `raw` can be written to, and `data` has room for `bytes`.
        to_result(unsafe { __kfifo_init(raw.as_mut_ptr(), data, bytes, size_of::<T>()) })?;
        // INVARIANT: `__kfifo_init` succeeded. Moving a `KVec` doesn't move its heap memory.
        Ok(Self {
            // SAFETY: `__kfifo_init` has set every field.
            raw: unsafe { raw.assume_init() },
            _buffer: buffer,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.raw.added.wrapping_sub(self.raw.removed) as usize
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds `element` at the back. Returns `false` if the fifo is full.
    pub(crate) fn put(&mut self, element: T) -> bool {
        // SAFETY: By the type's invariant the fifo is valid and holds `T`s. One is read.
        unsafe { __kfifo_in(&mut self.raw, (&raw const element).cast(), 1) == 1 }
    }

    /// Copies the oldest elements into `out` without removing them, and returns the part filled.
    pub(crate) fn peek<'a>(&self, out: &'a mut [T]) -> &'a [T] {
        let count = out.len().min(self.len());
        // SAFETY: By the type's invariant the fifo is valid and holds `T`s. The call only reads it,
        // and writes `count` of them to `out`, which has room.
        unsafe { __kfifo_out_peek(&self.raw, out.as_mut_ptr().cast(), count as c_uint) };
        &out[..count]
    }

    /// Removes the `count` oldest elements, or all of them if there are fewer.
    pub(crate) fn skip(&mut self, count: usize) {
        let count = count.min(self.len()) as c_uint;
        self.raw.removed = self.raw.removed.wrapping_add(count);
    }
}
