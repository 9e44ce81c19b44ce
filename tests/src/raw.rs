// SPDX-License-Identifier: GPL-2.0 OR MIT

//! System calls without the care that `Device` takes, for passing what it never would.

use std::fs::{File, OpenOptions};
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd};
use std::ptr;

use kxo_core::uapi::{ioctl, Event};

use crate::{errno, Errno};

/// An address that is never mapped.
pub const UNMAPPED: usize = 8;
/// An address that belongs to the kernel.
pub const KERNEL: usize = usize::MAX - 0xfff;

/// Every ioctl that takes a record.
pub fn commands() -> Vec<u32> {
    let numbers = ioctl::ALL.iter().map(|&(_, number)| number);
    numbers.filter(|&number| number != ioctl::STEP).collect()
}

/// The device, for reading and writing, with reads that block.
pub fn open_blocking() -> Result<File, Errno> {
    errno(
        OpenOptions::new()
            .read(true)
            .write(true)
            .open(kxo_device::PATH),
    )
}

/// One `read` with room for `count` events, which must give whole records.
pub fn read_events(mut file: &File, count: usize) -> Result<Vec<Event>, Errno> {
    let mut bytes = vec![0; count * Event::SIZE];
    let len = errno(file.read(&mut bytes))?;
    assert!(len > 0 && len % Event::SIZE == 0, "read gave {len} bytes");
    let records = bytes[..len].chunks(Event::SIZE);
    Ok(records
        .map(|r| Event::from_bytes(r.try_into().unwrap()))
        .collect())
}

/// An ioctl on `record`, which it returns as the module left it.
///
/// # Safety
///
/// `Record` must take any bit pattern, and be at least as large as the command's argument. An
/// address in it must be writable as the command requires, or else not be mapped.
pub unsafe fn ioctl<Record>(
    file: impl AsFd,
    command: u32,
    mut record: Record,
) -> Result<Record, Errno> {
    // SAFETY: Passed on to the caller.
    unsafe {
        ioctl_at(
            file,
            command,
            ptr::from_mut(&mut record).expose_provenance(),
        )
    }?;
    Ok(record)
}

/// An ioctl on whatever is at `address`.
///
/// # Safety
///
/// As for [`ioctl()`], unless the address is not mapped.
pub unsafe fn ioctl_at(file: impl AsFd, command: u32, address: usize) -> Result<(), Errno> {
    // SAFETY: Passed on to the caller.
    Errno::result(unsafe { libc::ioctl(file.as_fd().as_raw_fd(), command as _, address) }).map(drop)
}

/// A `read` into `address`.
///
/// # Safety
///
/// Whatever is mapped in the `len` bytes there may be overwritten.
pub unsafe fn read_at(file: impl AsFd, address: usize, len: usize) -> Result<isize, Errno> {
    let buffer = ptr::with_exposed_provenance_mut(address);
    // SAFETY: Passed on to the caller.
    Errno::result(unsafe { libc::read(file.as_fd().as_raw_fd(), buffer, len) })
}

/// A `write` from `address`.
pub fn write_at(file: impl AsFd, address: usize, len: usize) -> Result<isize, Errno> {
    let buffer = ptr::with_exposed_provenance(address);
    // SAFETY: The kernel only reads there, and checks the address itself.
    Errno::result(unsafe { libc::write(file.as_fd().as_raw_fd(), buffer, len) })
}
