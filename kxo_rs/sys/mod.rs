// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Safe wrappers for what the `kernel` crate lacks. All the module's `unsafe` code is here.

pub(crate) mod chrdev;
pub(crate) mod class;
pub(crate) mod kfifo;
pub(crate) mod param;
pub(crate) mod records;
pub(crate) mod sysfs;
pub(crate) mod workqueue;

use kernel::bindings;
use kernel::ffi::c_uint;

extern "C" {
    fn kxo_num_online_cpus() -> c_uint;
}

/// How many CPUs are online at this moment.
pub(crate) fn online_cpus() -> usize {
    // SAFETY: The function has no preconditions.
    unsafe { kxo_num_online_cpus() as usize }
}

/// 64 bits from the kernel's random number generator.
pub(crate) fn random_u64() -> u64 {
    // SAFETY: The function has no preconditions.
    unsafe { bindings::get_random_u64() }
}
