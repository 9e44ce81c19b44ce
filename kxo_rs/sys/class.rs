// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A device in a class of its own: `/sys/class/NAME/NAME`, and the node `/dev/NAME`.
//!
//! C header: `include/linux/device/class.h`

use core::ptr;

use kernel::bindings;
use kernel::error::from_err_ptr;
use kernel::prelude::*;
use kernel::sync::Arc;

use super::chrdev::Number;
use super::sysfs::Attribute;

/// # Invariants
///
/// The pointer is a class from `class_create` that this value owns.
struct Class(*mut bindings::class);

impl Drop for Class {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant we own the class. `Device` has removed its device.
        unsafe { bindings::class_destroy(self.0) }
    }
}

/// The lists that C wants, each ended by a null pointer.
struct Groups {
    attributes: KVec<*const bindings::attribute>,
    group: bindings::attribute_group,
    list: [*const bindings::attribute_group; 2],
}

/// A device whose sysfs files get a `&T`. It is removed when dropped.
///
/// # Invariants
///
/// `raw` is a registered device of `_class`, whose driver data points to `_data`'s `T` and whose
/// groups are in `_groups`.
pub(crate) struct Device<T> {
    raw: *mut bindings::device,
    _class: Class,
    _groups: KBox<Groups>,
    _data: Arc<T>,
}

// SAFETY: A device may be unregistered from any thread, and `Arc<T>` is `Send` for such a `T`.
unsafe impl<T: Send + Sync> Send for Device<T> {}
// SAFETY: Nothing can be done through `&Device`.
unsafe impl<T: Send + Sync> Sync for Device<T> {}

impl<T: Send + Sync> Device<T> {
    /// The files exist before user space is told of the device. The node's mode is 0600.
    pub(crate) fn new(
        name: &'static CStr,
        number: &Number,
        attributes: &'static [Attribute<T>],
        data: Arc<T>,
    ) -> Result<Self> {
        let groups = Groups {
            attributes: KVec::from_elem(ptr::null(), attributes.len() + 1, GFP_KERNEL)?,
            group: pin_init::zeroed(),
            list: [ptr::null(); 2],
        };
        let mut groups = KBox::new(groups, GFP_KERNEL)?;
        for (slot, attribute) in groups.attributes.iter_mut().zip(attributes) {
            *slot = attribute.as_raw();
        }
        groups.group.__bindgen_anon_2.attrs_const = groups.attributes.as_ptr();
        groups.list[0] = &raw const groups.group;

        // SAFETY: `name` is a C string that outlives the class, which keeps the pointer.
        let class = from_err_ptr(unsafe { bindings::class_create(name.as_char_ptr()) })?;
        // INVARIANT: `class_create` succeeded.
        let class = Class(class);

        // SAFETY: The class is valid, and the format takes the one C string that it is given. The
        // lists end in null and are on the heap, where they stay until the device is gone. The
        // driver data is the `T` that the attributes expect.
        let raw = from_err_ptr(unsafe {
            bindings::device_create_with_groups(
                class.0,
                ptr::null_mut(),
                number.as_raw(),
                Arc::as_ptr(&data).cast_mut().cast(),
                groups.list.as_mut_ptr(),
                c"%s".as_char_ptr(),
                name.as_char_ptr(),
            )
        })?;
        // INVARIANT: The device was just registered with these very parts.
        Ok(Self {
            raw,
            _class: class,
            _groups: groups,
            _data: data,
        })
    }
}

impl<T> Drop for Device<T> {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant the device is registered. This waits for running `show`
        // and `store` calls, so the fields, which are dropped next, are no longer in use.
        unsafe { bindings::device_unregister(self.raw) }
    }
}
