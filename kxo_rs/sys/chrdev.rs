// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A character device in a class of its own: `/dev/NAME` and `/sys/class/NAME/NAME`.
//!
//! The usual way is the `kernel` crate's `MiscDevice`. That has neither `poll` nor sysfs files.
//!
//! C headers: `include/linux/cdev.h`, `include/linux/device.h`

use core::ptr;

use kernel::error::{from_err_ptr, to_result};
use kernel::prelude::*;
use kernel::sync::{new_mutex, Arc, Completion, Mutex};
use kernel::types::Opaque;
use kernel::{bindings, container_of};

use super::fops::{Callbacks, Operations};
use super::sysfs::Attribute;

/// A device whose files are `T`s. Dropping it removes the device, and waits until every file is
/// closed. In a module's `exit` they all are, since an open file holds the module.
///
/// # Invariants
///
/// `inner.device` has been initialised, and this value owns a reference to it. If `inner.added` is
/// set, the device and the cdev have been added.
pub(crate) struct Registration<T: Operations> {
    inner: Pin<KBox<Inner<T>>>,
    class: Class,
    number: Number,
}

// SAFETY: A device may be removed from any thread, and `T::Data` is `Send` and `Sync`.
unsafe impl<T: Operations> Send for Registration<T> {}
// SAFETY: Nothing can be done through `&Registration`.
unsafe impl<T: Operations> Sync for Registration<T> {}

/// Everything that the kernel keeps pointers into.
#[pin_data]
struct Inner<T: Operations> {
    /// The entry in sysfs, for which devtmpfs makes the node.
    #[pin]
    device: Opaque<bindings::device>,
    /// Routes the device's number to our callbacks. It holds a reference to `device`.
    #[pin]
    cdev: Opaque<bindings::cdev>,
    /// Locked while the two are being added, so that an early `open` waits for the outcome.
    #[pin]
    added: Mutex<bool>,
    /// Signalled when the last reference to `device` is gone.
    #[pin]
    released: Completion,
    groups: KBox<Groups>,
    data: Arc<T::Data>,
}

impl<T: Operations> Registration<T> {
    const FOPS: &'static bindings::file_operations = &bindings::file_operations {
        open: Some(Self::open),
        ..Callbacks::<T>::TABLE
    };

    /// The node, of mode 0600, can be opened from the moment that it appears. Make this the last
    /// step of `init` that can fail: a failed `init` frees the module's code even if it is in use.
    pub(crate) fn new(
        name: &'static CStr,
        attributes: &'static [Attribute<T::Data>],
        data: Arc<T::Data>,
    ) -> Result<Self> {
        let (number, class) = (Number::allocate(name)?, Class::new(name)?);
        let inner = try_pin_init!(Inner::<T> {
            device: Opaque::zeroed(),
            cdev: Opaque::zeroed(),
            added <- new_mutex!(false, "chrdev::added"),
            released <- Completion::new(),
            groups: Groups::new(attributes)?,
            data,
        });
        let inner = KBox::pin_init(inner, GFP_KERNEL)?;
        let (device, cdev) = (inner.device.get(), inner.cdev.get());
        // SAFETY: Both are zeroed, pinned and not yet shared.
        unsafe {
            bindings::device_initialize(device);
            (*device).release = Some(Self::release);
            bindings::cdev_init(cdev, Self::FOPS);
            (*cdev).owner = Self::FOPS.owner;
        }
        // INVARIANT: `device_initialize` gave us a reference.
        let this = Self {
            inner,
            class,
            number,
        };

        let mut added = this.inner.added.lock();
        // SAFETY: The class, the groups and the data all live until `drop` has removed the device.
        // The data is what the attributes expect. The format takes the one string that it is given.
        unsafe {
            (*device).devt = this.number.0;
            (*device).class = this.class.0;
            (*device).groups = this.inner.groups.list.as_ptr().cast_mut();
            (*device).driver_data = ptr::from_ref(&this.inner.data).cast_mut().cast();
            to_result(bindings::dev_set_name(
                device,
                c"%s".as_char_ptr(),
                name.as_char_ptr(),
            ))?;
            to_result(bindings::cdev_device_add(cdev, device))?;
        }
        *added = true;
        drop(added);
        Ok(this)
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for the cdev of an `Inner<T>`.
    unsafe extern "C" fn open(inode: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `chrdev_open` has set `i_cdev` and holds a reference to it, for which `drop` waits.
        let inner = unsafe {
            let cdev = Opaque::cast_from((*inode).__bindgen_anon_5.i_cdev.cast_const());
            &*container_of!(cdev, Inner<T>, cdev)
        };
        if !*inner.added.lock() {
            return ENXIO.to_errno();
        }
        // SAFETY: The rest of `FOPS` comes from `Callbacks<T>`.
        unsafe { Callbacks::<T>::open(inode, file, inner.data.clone()) }
    }

    /// # Safety
    ///
    /// Only the driver core may call this, for the device of an `Inner<T>`.
    unsafe extern "C" fn release(device: *mut bindings::device) {
        let device = Opaque::cast_from(device.cast_const());
        // SAFETY: `drop` keeps the `Inner<T>` until this has signalled.
        unsafe { &(*container_of!(device, Inner<T>, device)).released }.complete_all();
    }
}

impl<T: Operations> Drop for Registration<T> {
    fn drop(&mut self) {
        let (device, cdev) = (self.inner.device.get(), self.inner.cdev.get());
        if *self.inner.added.lock() {
            // SAFETY: By the type's invariant both have been added. This waits for running `show`
            // and `store` calls.
            unsafe { bindings::cdev_device_del(cdev, device) };
        }
        // SAFETY: By the type's invariant we own a reference.
        unsafe { bindings::put_device(device) };
        self.inner.released.wait_for_completion();
    }
}

/// A major and minor number.
///
/// # Invariants
///
/// The field is a region of one number that this value owns.
struct Number(bindings::dev_t);

impl Number {
    fn allocate(name: &CStr) -> Result<Self> {
        let mut number = 0;
        // SAFETY: `number` can be written to, and `name` is a C string, which is copied.
        to_result(unsafe { bindings::alloc_chrdev_region(&mut number, 0, 1, name.as_char_ptr()) })?;
        // INVARIANT: The region was just allocated.
        Ok(Self(number))
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant we own the region.
        unsafe { bindings::unregister_chrdev_region(self.0, 1) }
    }
}

/// A folder in `/sys/class`.
///
/// # Invariants
///
/// The pointer is a class from `class_create` that this value owns.
struct Class(*mut bindings::class);

impl Class {
    fn new(name: &'static CStr) -> Result<Self> {
        // SAFETY: `name` is a C string that outlives the class, which keeps the pointer.
        from_err_ptr(unsafe { bindings::class_create(name.as_char_ptr()) }).map(Self)
    }
}

impl Drop for Class {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant we own the class. `Registration` has removed its device.
        unsafe { bindings::class_destroy(self.0) }
    }
}

/// The sysfs files as C wants them: a list of groups of files. A null pointer ends each list.
struct Groups {
    list: [*const bindings::attribute_group; 2],
    group: bindings::attribute_group,
    files: KVec<*const bindings::attribute>,
}

impl Groups {
    fn new<T>(attributes: &'static [Attribute<T>]) -> Result<KBox<Self>> {
        let groups = Self {
            list: [ptr::null(); 2],
            group: pin_init::zeroed(),
            files: KVec::from_elem(ptr::null(), attributes.len() + 1, GFP_KERNEL)?,
        };
        let mut groups = KBox::new(groups, GFP_KERNEL)?;
        for (slot, attribute) in groups.files.iter_mut().zip(attributes) {
            *slot = attribute.as_raw();
        }
        groups.group.__bindgen_anon_2.attrs_const = groups.files.as_ptr();
        groups.list[0] = &raw const groups.group;
        Ok(groups)
    }
}
