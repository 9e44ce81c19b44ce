// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A kfifo of events.
//!
//! C header: `include/linux/kfifo.h`

use kernel::bindings;
use kernel::error::to_result;
use kernel::prelude::*;

use crate::uapi::Event;

/// Room for a `kxo_fifo`; `helpers.c` checks that it is enough.
#[repr(C)]
struct RawFifo([u64; 4]);

extern "C" {
    fn kxo_kfifo_alloc(fifo: &mut RawFifo, size: c_uint, flags: bindings::gfp_t) -> c_int;
    fn kxo_kfifo_free(fifo: &mut RawFifo);
    fn kxo_kfifo_len(fifo: &RawFifo) -> c_uint;
    fn kxo_kfifo_in(fifo: &mut RawFifo, events: *const Event, count: c_uint) -> c_uint;
    fn kxo_kfifo_out_peek(fifo: &mut RawFifo, events: *mut Event, count: c_uint) -> c_uint;
    fn kxo_kfifo_skip_count(fifo: &mut RawFifo, count: c_uint);
}

/// A ring of events. Every change needs `&mut self`, so the compiler checks the locking.
///
/// # Invariants
///
/// The field holds a fifo that `kfifo_alloc` set up and that has not been freed. Such a fifo has no
/// pointer to itself, so it may move.
pub(crate) struct Kfifo(RawFifo);

impl Kfifo {
    /// A fifo for at least `size` events, charged to the calling process's cgroup.
    pub(crate) fn new(size: u32) -> Result<Self> {
        let mut raw = RawFifo([0; 4]);
        // SAFETY: `raw` is large and aligned enough for a fifo, which this call initialises.
        to_result(unsafe { kxo_kfifo_alloc(&mut raw, size, bindings::GFP_KERNEL_ACCOUNT) })?;
        // INVARIANT: `kfifo_alloc` succeeded.
        Ok(Self(raw))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn len(&self) -> u32 {
        // SAFETY: The fifo is valid by the type's invariant.
        unsafe { kxo_kfifo_len(&self.0) }
    }

    /// Adds as many of `events` as there is room for; returns how many.
    pub(crate) fn put(&mut self, events: &[Event]) -> usize {
        let count = c_uint::try_from(events.len()).unwrap_or(c_uint::MAX);
        // SAFETY: The fifo is valid by the type's invariant. `Event` is `struct kxo_event`, and at
        // most `count` of them are read.
        unsafe { kxo_kfifo_in(&mut self.0, events.as_ptr(), count) as usize }
    }

    /// Copies the oldest events into `events` without removing them; returns how many.
    pub(crate) fn peek(&mut self, events: &mut [Event]) -> usize {
        let room = c_uint::try_from(events.len()).unwrap_or(c_uint::MAX);
        // SAFETY: The fifo is valid by the type's invariant. At most `room` events are written,
        // and `events` has at least that many.
        unsafe { kxo_kfifo_out_peek(&mut self.0, events.as_mut_ptr(), room) as usize }
    }

    /// Removes the `count` oldest events, or all if there are fewer.
    pub(crate) fn skip(&mut self, count: usize) {
        let count = count.min(self.len() as usize) as c_uint;
        // SAFETY: The fifo is valid by the type's invariant, and holds at least `count` events.
        unsafe { kxo_kfifo_skip_count(&mut self.0, count) }
    }
}

impl Drop for Kfifo {
    fn drop(&mut self) {
        // SAFETY: The fifo is valid by the type's invariant, and is not used after this.
        unsafe { kxo_kfifo_free(&mut self.0) }
    }
}
