// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Keeps the VM's udev, where it has one, out of a test's way.

use std::fs;

use nix::sys::signal::{kill, Signal};
use nix::unistd::Pid;

/// udev is stopped until this is dropped.
pub struct Paused(Vec<Pid>);

/// Stops udev, for a test that uses up the memory.
///
/// Each `insmod` may make udev list its rules. Listing a 9p folder takes 512 KiB in one piece, and
/// the kernel warns if it has none.
pub fn pause() -> Paused {
    let daemons = fs::read_dir("/proc").unwrap().filter_map(|entry| {
        let entry = entry.ok()?;
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let name = fs::read_to_string(entry.path().join("comm")).ok()?;
        (name == "systemd-udevd\n" && kill(pid, Signal::SIGSTOP).is_ok()).then_some(pid)
    });
    Paused(daemons.collect())
}

impl Drop for Paused {
    fn drop(&mut self) {
        for &pid in &self.0 {
            // A process that has gone needs no waking.
            let _ = kill(pid, Signal::SIGCONT);
        }
    }
}
