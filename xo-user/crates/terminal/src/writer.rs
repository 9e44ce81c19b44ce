// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Writing to a terminal that may have stopped reading, as one behind a hung ssh has.

use std::io;
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::fcntl::{fcntl, FcntlArg, OFlag};
use nix::poll::{poll, PollFd, PollFlags};
use nix::unistd::write;

/// How long [`send_patiently`] waits for a terminal that takes nothing.
const PATIENCE_MS: u16 = 500;

/// Writes as much of `unsent` to standard output as it takes without blocking, and leaves the rest.
///
/// It never fails: a terminal that has gone away is noticed where keys are read.
pub(crate) fn send(unsent: &mut Vec<u8>) {
    if unsent.is_empty() {
        return;
    }
    match write_without_blocking(unsent) {
        Ok(count) => drop(unsent.drain(..count)),
        Err(Errno::EAGAIN | Errno::EINTR) => {}
        Err(_) => unsent.clear(),
    }
}

/// Sends `bytes` for as long as the terminal keeps taking them, and tells whether it took all.
pub(crate) fn send_patiently(bytes: &[u8]) -> bool {
    let (stdout, mut unsent) = (io::stdout(), bytes.to_vec());
    loop {
        let before = unsent.len();
        let mut writable = [PollFd::new(stdout.as_fd(), PollFlags::POLLOUT)];
        let _ = poll(&mut writable, PATIENCE_MS);
        send(&mut unsent);
        if unsent.is_empty() || unsent.len() == before {
            return unsent.is_empty();
        }
    }
}

/// The shell shares this open file and its flags, so `O_NONBLOCK` is set for the one call only.
fn write_without_blocking(bytes: &[u8]) -> nix::Result<usize> {
    let stdout = io::stdout();
    let flags = OFlag::from_bits_retain(fcntl(&stdout, FcntlArg::F_GETFL)?);
    fcntl(&stdout, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))?;
    let written = write(&stdout, bytes);
    fcntl(&stdout, FcntlArg::F_SETFL(flags))?;
    written
}
