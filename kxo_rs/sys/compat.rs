// SPDX-License-Identifier: GPL-2.0 OR MIT

//! All that differs between Linux 7.0 and 7.3. Where one form works in every series, it is used in
//! all of them. For the rest, Kbuild names the series in `cfg(linux)`.

use kernel::bindings;
use kernel::prelude::*;
use kernel::time::Delta;

/// C's `THIS_MODULE`, which is `kernel::module::this_module` from 7.3 on.
#[cfg(MODULE)]
pub(super) const THIS_MODULE: *mut bindings::module = &raw mut bindings::__this_module;
/// Code that is built into the kernel has no module.
#[cfg(not(MODULE))]
pub(super) const THIS_MODULE: *mut bindings::module = core::ptr::null_mut();

/// `ESTALE`, which the `kernel` crate has from 7.3 on.
pub(crate) fn estale() -> Error {
    Error::from_errno(-(bindings::ESTALE as c_int))
}

/// A span of at least `nanos` nanoseconds. `Delta::from_nanos` came with 7.1.
pub(crate) fn delta_from_nanos(nanos: i64) -> Delta {
    Delta::from_micros(nanos.saturating_add(999) / 1000)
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
    #[cfg(any(linux = "7.0", linux = "7.1"))]
    {
        attribute.show = Some(show);
        attribute.store = Some(store);
    }
    // From 7.2 on, each callback shares a union with a `const` form of itself.
    #[cfg(not(any(linux = "7.0", linux = "7.1")))]
    {
        attribute.__bindgen_anon_1.show = Some(show);
        attribute.__bindgen_anon_2.store = Some(store);
    }
    attribute
}
