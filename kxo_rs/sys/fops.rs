// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `struct file_operations`, built from a trait.
//!
//! C header: `include/linux/fs.h`

use core::marker::PhantomData;

use kernel::bindings;
use kernel::error::VTABLE_DEFAULT_ERROR;
use kernel::fs::File;
use kernel::prelude::*;
use kernel::sync::poll::PollTable;
use kernel::sync::Arc;
use kernel::uaccess::{UserSlice, UserSliceReader, UserSliceWriter};

/// For [`Operations::poll`]: `read` would not block.
pub(crate) const READABLE: u32 = bindings::POLLIN | bindings::POLLRDNORM;
/// For [`Operations::poll`]: `write` would not block.
pub(crate) const WRITABLE: u32 = bindings::POLLOUT | bindings::POLLWRNORM;

/// The private data of an open file, which the last `close` drops. The file is a stream: it has no
/// position. Threads can share it, so the methods get only `&self`.
///
/// A method that is left out becomes a null pointer in the table, and the VFS answers for it.
#[vtable]
pub(crate) trait Operations: Sized + Send + Sync + 'static {
    /// What all the files of the device share.
    type Data: Send + Sync + 'static;

    fn open(data: Arc<Self::Data>) -> Result<Pin<KBox<Self>>>;

    /// Returns how many bytes it wrote to `out`.
    fn read(&self, _file: &File, _out: UserSliceWriter) -> Result<usize> {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    /// Returns how many bytes of `data` it took.
    fn write(&self, _data: UserSliceReader) -> Result<usize> {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    /// Registers a wait queue with `table`, and returns [`READABLE`], [`WRITABLE`], both or 0.
    fn poll(&self, _file: &File, _table: PollTable<'_>) -> u32 {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    /// Returns the system call's value. It also gets 32-bit callers, so a record must be laid out
    /// alike for both.
    fn ioctl(&self, _file: &File, _command: u32, _argument: UserPtr) -> Result<usize> {
        build_error!(VTABLE_DEFAULT_ERROR)
    }
}

/// Translates the VFS's calls into `T`'s.
pub(super) struct Callbacks<T>(PhantomData<T>);

impl<T: Operations> Callbacks<T> {
    /// Everything but `open`, which depends on the kind of device and ends in [`Self::open`].
    pub(super) const TABLE: bindings::file_operations = bindings::file_operations {
        // This is what makes `rmmod` fail while a file is open.
        owner: super::compat::THIS_MODULE,
        release: Some(Self::release),
        read: if T::HAS_READ { Some(Self::read) } else { None },
        write: if T::HAS_WRITE {
            Some(Self::write)
        } else {
            None
        },
        poll: if T::HAS_POLL { Some(Self::poll) } else { None },
        unlocked_ioctl: if T::HAS_IOCTL {
            Some(Self::ioctl)
        } else {
            None
        },
        compat_ioctl: bindings::compat_ptr_ioctl,
        ..pin_init::zeroed()
    };

    /// # Safety
    ///
    /// `inode` and `file` must be the arguments of an `open` whose other callbacks are ours.
    pub(super) unsafe fn open(
        inode: *mut bindings::inode,
        file: *mut bindings::file,
        data: Arc<T::Data>,
    ) -> c_int {
        match T::open(data) {
            // SAFETY: The inode is valid, and nobody else can see the file yet. The `T` is never
            // moved out of its box. `stream_open` always succeeds, so `release` will free it.
            Ok(private) => unsafe {
                (*file).private_data = KBox::into_raw(Pin::into_inner_unchecked(private)).cast();
                bindings::stream_open(inode, file)
            },
            Err(error) => error.to_errno(),
        }
    }

    /// # Safety
    ///
    /// Only the VFS may call this, for a file that `open` accepted.
    unsafe extern "C" fn release(_: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `open` stored a `KBox<T>` there, which is dropped in place. This is the file's
        // last call, and no other is running.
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
        value_or_errno(this.read(file, buffer.writer()))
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
        value_or_errno(this.write(buffer.reader()))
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
        value_or_errno(this.ioctl(file, command, UserPtr::from_addr(arg)))
    }
}

/// A system call returns its result, or an error as a negative number.
fn value_or_errno(result: Result<usize>) -> isize {
    result.map_or_else(|error| error.to_errno() as isize, |value| value as isize)
}
