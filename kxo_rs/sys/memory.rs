// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Large allocations that fail rather than have a process killed.
//!
//! When memory runs out, `GFP_KERNEL` calls the OOM killer. `__GFP_RETRY_MAYFAIL` prevents that, but
//! the `kernel` crate doesn't offer it, so a C helper allocates here.
//!
//! C header: `include/linux/slab.h`

use kernel::bindings;
use kernel::page::PAGE_SIZE;
use kernel::prelude::*;

// It may be `safe`: `helpers.c` defines it with the same signature, and no preconditions.
unsafe extern "C" {
    #[link_name = "sys_helper_kvmalloc_mayfail"]
    safe fn kvmalloc_mayfail(bytes: usize, accounted: bool) -> *mut c_void;
}

/// Whose memory an allocation counts as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Account {
    /// The kernel's own, as with `GFP_KERNEL`.
    Kernel,
    /// That of the calling process's cgroup, as with `GFP_KERNEL_ACCOUNT`.
    Caller,
}

/// `MemAvailable` of `/proc/meminfo`: about how many bytes can be allocated without swapping.
pub(crate) fn available_bytes() -> usize {
    // SAFETY: The function has no preconditions.
    unsafe { bindings::si_mem_available() as usize * PAGE_SIZE }
}

/// A vector of `len` copies of `value`, or `ENOMEM` if reclaiming memory doesn't make room for it.
pub(crate) fn vec_or_fail<T: Clone>(value: T, len: usize, account: Account) -> Result<KVVec<T>> {
    // `kvmalloc` aligns to a page, or to the largest power of two that divides the size.
    const { assert!(size_of::<T>() > 0 && align_of::<T>() <= PAGE_SIZE) };
    let bytes = len.checked_mul(size_of::<T>()).ok_or(ENOMEM)?;
    if bytes == 0 {
        return Ok(KVVec::new());
    }
    let memory = kvmalloc_mayfail(bytes, account == Account::Caller);
    if memory.is_null() {
        return Err(ENOMEM);
    }
    // SAFETY: The memory comes from `kvmalloc`, as a `KVVec`'s does, and nobody else has it. It is
    // aligned for `T` and has room for `len` of them, which is at most `INT_MAX` bytes. The vector
    // starts empty, so none has to be initialised.
    let mut vec = unsafe { KVVec::from_raw_parts(memory.cast::<T>(), 0, len) };
    // There is room, so this doesn't allocate.
    vec.extend_with(len, value, GFP_KERNEL)?;
    Ok(vec)
}
