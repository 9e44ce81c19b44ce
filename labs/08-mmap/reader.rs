// SPDX-License-Identifier: GPL-2.0 OR MIT

//! User space's side of lab 8: the moves to expect, the ioctls, and the mapped ring.

use std::ffi::c_int;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;
use std::{iter, ptr, slice};

use nix::request_code_none;

use crate::prelude::*;

pub(super) const HEAD: usize = 0;
pub(super) const TAIL: usize = 8;
pub(super) const SLEEPING: usize = 9;
pub(super) const FIRST_SLOT: usize = 16;
pub(super) const SLOTS: usize = 1024;
pub(super) const RING_BYTES: usize = 8 * (FIRST_SLOT + SLOTS);

pub(super) const PLAY_INTO_RING: libc::Ioctl = request_code_none!(b'x', 1);
pub(super) const PLAY_INTO_FIFO: libc::Ioctl = request_code_none!(b'x', 2);

/// The events of a file, from its first on.
pub(super) fn events() -> impl Iterator<Item = u64> {
    const EMPTY: u64 = 0xaaaa_aaaa;
    let (mut number, mut board) = (0u64, EMPTY);
    iter::repeat_with(move || {
        let (cell, side) = (7 * number % 16, number % 2);
        if number % 16 == 0 {
            board = EMPTY;
        }
        board = (board & !(3 << (2 * cell))) | (side << (2 * cell));
        let event = board | ((number & 0xffff) << 32) | (cell << 48) | (side << 56);
        number += 1;
        event
    })
}

/// Has the driver play up to `count` moves, and returns how many it did.
pub(super) fn play(file: &Device, command: libc::Ioctl, count: usize) -> Result<usize, Errno> {
    // SAFETY: Both commands take a number, and touch none of our memory but the ring.
    let played = unsafe { libc::ioctl(file.as_raw_fd(), command, count) };
    Errno::result(played).map(|played| played as usize)
}

/// Maps the device for the rest of the process, which is the rest of the check.
pub(super) fn map(file: &Device, len: usize, flags: c_int) -> Result<&'static [AtomicU64], Errno> {
    let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
    // SAFETY: The kernel chooses an address that is not in use.
    let start = Errno::result(unsafe { libc::mmap(ptr::null_mut(), len, access, flags, fd, 0) })?;
    // SAFETY: That many bytes are mapped, from a page's start, and are never unmapped.
    Ok(unsafe { slice::from_raw_parts(start.cast(), len / 8) })
}

pub(super) fn map_ring(file: &Device) -> Outcome<&'static [AtomicU64]> {
    step(format!("mmap {RING_BYTES} bytes, MAP_SHARED"));
    map(file, RING_BYTES, libc::MAP_SHARED)
        .map_err(|errno| Failure::new("a mapping", format!("Err({errno:?})"), "`Ring::map`"))
}
