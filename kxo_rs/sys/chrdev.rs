// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A character device. The `kernel` crate's `MiscDevice` has no `poll`.
//!
//! C headers: `include/linux/cdev.h`, `include/linux/fs.h`

use core::marker::PhantomData;
use core::mem::ManuallyDrop;

use kernel::error::to_result;
use kernel::fs::File;
use kernel::module::this_module;
use kernel::prelude::*;
use kernel::sync::poll::PollTable;
use kernel::sync::Arc;
use kernel::types::Opaque;
use kernel::uaccess::{UserSlice, UserSliceReader, UserSliceWriter};
use kernel::{bindings, container_of};

/// For [`Operations::poll`]: `read` would not block.
pub(crate) const READABLE: u32 = bindings::POLLIN | bindings::POLLRDNORM;
/// For [`Operations::poll`]: `write` would not block.
pub(crate) const WRITABLE: u32 = bindings::POLLOUT | bindings::POLLWRNORM;

/// The private data of an open file, which is a stream: it has no position. The last `close` drops
/// it. Threads can share a file, so the methods get only `&self`.
#[vtable]
pub(crate) trait Operations: Sized + Send + Sync {
    /// What all the files of the device share.
    type Shared: Send + Sync;

    fn open(shared: Arc<Self::Shared>) -> Result<KBox<Self>>;
    fn read(&self, file: &File, out: UserSliceWriter) -> Result<usize>;
    fn write(&self, data: UserSliceReader) -> Result<usize>;
    fn poll(&self, file: &File, table: PollTable<'_>) -> u32;
    /// Also gets 32-bit callers, so a record must be laid out alike for both.
    fn ioctl(&self, file: &File, command: u32, argument: UserPtr) -> Result;
}

/// A major and minor number, reserved until this is dropped.
///
/// # Invariants
///
/// The field is a region of one number that this value owns.
pub(crate) struct Number(bindings::dev_t);

impl Number {
    pub(crate) fn allocate(name: &CStr) -> Result<Self> {
        let mut number = 0;
        // SAFETY: `number` can be written to, and `name` is a C string, which is copied.
        to_result(unsafe { bindings::alloc_chrdev_region(&mut number, 0, 1, name.as_char_ptr()) })?;
        // INVARIANT: The region was just allocated.
        Ok(Self(number))
    }

    pub(super) fn as_raw(&self) -> bindings::dev_t {
        self.0
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant we own the region.
        unsafe { bindings::unregister_chrdev_region(self.0, 1) }
    }
}

/// What `open` finds through its inode.
struct Inner<T: Operations> {
    cdev: Opaque<bindings::cdev>,
    shared: Arc<T::Shared>,
}

/// Routes a device number to `T` until it is dropped.
///
/// # Invariants
///
/// The `cdev` has been added, with `T`'s operations, and is never moved out of its box.
pub(crate) struct Registration<T: Operations>(ManuallyDrop<KBox<Inner<T>>>);

// SAFETY: A cdev may be deleted from any thread, and `T::Shared` is `Send` and `Sync`.
unsafe impl<T: Operations> Send for Registration<T> {}
// SAFETY: Nothing can be done through `&Registration`.
unsafe impl<T: Operations> Sync for Registration<T> {}

impl<T: Operations> Registration<T> {
    /// Files can be opened from the moment that this succeeds.
    pub(crate) fn new(number: &Number, shared: Arc<T::Shared>) -> Result<Self> {
        let cdev = Opaque::uninit();
        let inner = KBox::new(Inner { cdev, shared }, GFP_KERNEL)?;
        let cdev = inner.cdev.get();
        // SAFETY: `cdev` can be written to and is at its final address; `cdev_init` fills it in,
        // and the table is a static. If `cdev_add` fails, nothing keeps a pointer to it.
        to_result(unsafe {
            bindings::cdev_init(cdev, Callbacks::<T>::TABLE);
            (*cdev).owner = Callbacks::<T>::TABLE.owner;
            bindings::cdev_add(cdev, number.as_raw(), 1)
        })?;
        // INVARIANT: `cdev_add` succeeded.
        Ok(Self(ManuallyDrop::new(inner)))
    }
}

impl<T: Operations> Drop for Registration<T> {
    fn drop(&mut self) {
        // SAFETY: By the type's invariant the cdev has been added.
        unsafe { bindings::cdev_del(self.0.cdev.get()) };

        // A file that is open, or being opened, still points to the cdev. It also holds the
        // module, so there is none once the module is going. Any earlier, leak the memory.
        // SAFETY: A module's code can always read its own state. It changes only before `exit`
        // and after `init`, and an earlier value just leads to the leak.
        let state = unsafe { (&raw const (*Callbacks::<T>::TABLE.owner).state).read_volatile() };
        if state != bindings::module_state_MODULE_STATE_GOING {
            return;
        }
        if cfg!(CONFIG_DEBUG_KOBJECT_RELEASE) {
            // That option delays the cdev's release by seconds, with a timer inside the cdev.
            // SAFETY: No file can reach `shared` any more, and the leaked box won't drop it again.
            unsafe { (&raw mut self.0.shared).drop_in_place() };
        } else {
            // SAFETY: `cdev_del` put the last reference, which also made the inodes forget the
            // cdev. Nothing else points into the box, and we are done with it too.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}

/// Translates the VFS's calls into `T`'s.
struct Callbacks<T>(PhantomData<T>);

impl<T: Operations> Callbacks<T> {
    const TABLE: &'static bindings::file_operations = &bindings::file_operations {
        // This is what makes `rmmod` fail while a file is open.
        owner: this_module::<T::OwnerModule>().as_ptr(),
        open: Some(Self::open),
        release: Some(Self::release),
        read: Some(Self::read),
        write: Some(Self::write),
        poll: Some(Self::poll),
        unlocked_ioctl: Some(Self::ioctl),
        compat_ioctl: bindings::compat_ptr_ioctl,
        ..pin_init::zeroed()
    };

    /// # Safety
    ///
    /// Only the VFS may call this, for the cdev of a `Registration<T>`.
    unsafe extern "C" fn open(inode: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `chrdev_open` has set `i_cdev` to the cdev within an `Inner<T>`, and holds the
        // module, so `Registration` won't free it.
        let inner = unsafe {
            let cdev = Opaque::cast_from((*inode).__bindgen_anon_5.i_cdev.cast_const());
            &*container_of!(cdev, Inner<T>, cdev)
        };
        match T::open(inner.shared.clone()) {
            // SAFETY: The VFS passes a valid inode and a file that nobody else can see yet.
            // `stream_open` always succeeds, so `release` will free the data.
            Ok(data) => unsafe {
                (*file).private_data = KBox::into_raw(data).cast();
                bindings::stream_open(inode, file)
            },
            Err(error) => error.to_errno(),
        }
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for a file that `open` accepted.
    unsafe extern "C" fn release(_: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `open` stored a `KBox<T>` there. This is the file's last call, and no other is
        // running.
        drop(unsafe { KBox::<T>::from_raw((*file).private_data.cast()) });
        0
    }

    /// # Safety
    ///
    /// `file` must have been accepted by `open`, and must stay open for `'a`.
    unsafe fn resolve<'a>(file: *mut bindings::file) -> (&'a T, &'a File) {
        // SAFETY: `open` stored a `T` there, which lives until `release`. `File` also requires
        // that no `fdget_pos` call skipped the position's lock, and a stream has no such lock.
        unsafe { (&*(*file).private_data.cast(), File::from_raw_file(file)) }
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for a file that `open` accepted.
    unsafe extern "C" fn read(
        file: *mut bindings::file,
        buffer: *mut c_char,
        len: usize,
        _: *mut bindings::loff_t,
    ) -> isize {
        // SAFETY: The VFS keeps the file open during the call.
        let (this, file) = unsafe { Self::resolve(file) };
        let buffer = UserSlice::new(UserPtr::from_ptr(buffer.cast()), len);
        length_or_errno(this.read(file, buffer.writer()))
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for a file that `open` accepted.
    unsafe extern "C" fn write(
        file: *mut bindings::file,
        buffer: *const c_char,
        len: usize,
        _: *mut bindings::loff_t,
    ) -> isize {
        // SAFETY: The VFS keeps the file open during the call.
        let (this, _) = unsafe { Self::resolve(file) };
        let buffer = UserSlice::new(UserPtr::from_ptr(buffer.cast_mut().cast()), len);
        length_or_errno(this.write(buffer.reader()))
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for a file that `open` accepted.
    unsafe extern "C" fn poll(
        file: *mut bindings::file,
        table: *mut bindings::poll_table_struct,
    ) -> bindings::__poll_t {
        // SAFETY: The VFS keeps the file open during the call, and the table is null or valid.
        let ((this, file), table) = unsafe { (Self::resolve(file), PollTable::from_raw(table)) };
        this.poll(file, table)
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for a file that `open` accepted.
    unsafe extern "C" fn ioctl(file: *mut bindings::file, command: c_uint, arg: c_ulong) -> c_long {
        // SAFETY: The VFS keeps the file open during the call.
        let (this, file) = unsafe { Self::resolve(file) };
        let result = this.ioctl(file, command, UserPtr::from_addr(arg));
        length_or_errno(result.map(|()| 0))
    }
}

fn length_or_errno(result: Result<usize>) -> isize {
    result.map_or_else(|error| error.to_errno() as isize, |len| len as isize)
}
