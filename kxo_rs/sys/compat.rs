// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Everything that differs between the supported kernels.

use kernel::bindings;
use kernel::prelude::*;
use kernel::time::Delta;

/// C's `THIS_MODULE`. It is null in code that is built into the kernel.
pub(super) const THIS_MODULE: *mut bindings::module =
    kernel::module::this_module::<crate::LocalModule>().as_ptr();

/// `ESTALE`.
pub(crate) fn estale() -> Error {
    ESTALE
}

/// A span of at least `nanos` nanoseconds.
pub(crate) fn delta_from_nanos(nanos: i64) -> Delta {
    Delta::from_nanos(nanos)
}

type Show = unsafe extern "C" fn(
    *mut bindings::device,
    *mut bindings::device_attribute,
    *mut c_char,
) -> isize;
type Store = unsafe extern "C" fn(
    *mut bindings::device,
    *mut bindings::device_attribute,
    *const c_char,
    usize,
) -> isize;

/// A `struct device_attribute` with these callbacks, and zeros elsewhere.
pub(super) const fn device_attribute(show: Show, store: Store) -> bindings::device_attribute {
    let mut attribute: bindings::device_attribute = pin_init::zeroed();
    attribute.__bindgen_anon_1.show = Some(show);
    attribute.__bindgen_anon_2.store = Some(store);
    attribute
}
