// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A workqueue of one's own.
//!
//! C header: `include/linux/workqueue.h`

use core::ptr::NonNull;

use kernel::bindings;
use kernel::prelude::*;
use kernel::workqueue::{Queue, RawWorkItem};

/// A queue whose work runs on any CPU and pauses for a suspend.
///
/// Dropping it waits until it is empty. So drop it neither from its own work nor under a lock that
/// its work takes, and only once that work has stopped queueing more.
///
/// # Invariants
///
/// The pointer is a live workqueue that this value owns.
pub(crate) struct OwnedQueue(NonNull<bindings::workqueue_struct>);

// SAFETY: A workqueue may be destroyed from any thread.
unsafe impl Send for OwnedQueue {}
// SAFETY: Any number of threads may queue work at once.
unsafe impl Sync for OwnedQueue {}

impl OwnedQueue {
    pub(crate) fn new(name: &CStr) -> Result<Self> {
        let flags = bindings::wq_flags_WQ_UNBOUND | bindings::wq_flags_WQ_FREEZABLE;
        // SAFETY: The format takes one C string and is given one, which is copied. 0 asks for the
        // default limit on active work.
        let queue = unsafe {
            bindings::alloc_workqueue_noprof(c"%s".as_char_ptr(), flags, 0, name.as_char_ptr())
        };
        // INVARIANT: A pointer that isn't null is a new workqueue.
        NonNull::new(queue).map(Self).ok_or(ENOMEM)
    }

    /// See [`Queue::enqueue`]. The queue itself is not handed out: it would allow delayed work,
    /// whose timer could fire after the queue is gone.
    pub(crate) fn enqueue<W: RawWorkItem<0> + Send + 'static>(&self, work: W) -> W::EnqueueOutput {
        // SAFETY: By the type's invariant, the queue lives as long as `self` is borrowed.
        unsafe { Queue::from_raw(self.0.as_ptr()) }.enqueue(work)
    }
}

impl Drop for OwnedQueue {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant we own the queue, and `&mut self` shows that nobody can
        // still queue work. Pending work is run first.
        unsafe { bindings::destroy_workqueue(self.0.as_ptr()) }
    }
}
