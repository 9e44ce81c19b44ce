// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the tests and the benchmark inside the VM share.

pub mod cpu;
pub mod memory;
pub mod raw;
pub mod replay;
pub mod sysfs;
pub mod trace;
pub mod udev;

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::thread;
use std::time::{Duration, Instant};

use kxo_core::engine::Player;
use kxo_core::uapi::{Event, PlayerStats};
use kxo_device::Device;
pub use nix::errno::Errno;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// Waits for a condition that nothing announces.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The device, opened for reading and writing.
#[track_caller]
pub fn open() -> Device {
    Device::open().unwrap()
}

/// Waits until `count` games have finished since the module was loaded.
#[track_caller]
pub fn wait_for_games(count: u64) {
    wait_until("enough games are played", || {
        sysfs::number("games") >= count
    });
}

/// The parameters for searches that each take a million iterations.
pub const LONGEST_SEARCHES: &str =
    "tick_ms=0 goal=4 opening=0 player_o=uct player_x=uct mcts_iterations=1000000";

/// The parameters for `rl` against itself, flat out.
pub const SELF_PLAY: &str = "tick_ms=0 player_o=rl player_x=rl";

/// The figures of `uct`, the one player whose searches outlast a slice.
#[track_caller]
pub fn uct(device: &Device) -> PlayerStats {
    device.player_stats(Player::Uct as u32).unwrap()
}

/// The next events, at least one.
#[track_caller]
pub fn next_events(device: &Device) -> Vec<Event> {
    assert!(device.wait(PATIENCE).unwrap(), "no event came");
    device.events().unwrap()
}

/// Reads until an event of `kind` has come, and returns it. Other events are dropped.
#[track_caller]
pub fn next_of_kind(device: &Device, kind: u8) -> Event {
    loop {
        if let Some(event) = next_events(device).into_iter().find(|e| e.kind == kind) {
            return event;
        }
    }
}

/// The errno of a call, for comparing.
pub fn errno<T>(result: io::Result<T>) -> Result<T, Errno> {
    result.map_err(|error| Errno::from_raw(error.raw_os_error().expect("not an errno")))
}

/// The kernel's log from the moment that this is made.
pub struct KernelLog(File);

impl KernelLog {
    /// Starts at the log's end.
    pub fn from_now() -> Self {
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let mut file = options.open("/dev/kmsg").unwrap();
        file.seek(SeekFrom::End(0)).unwrap();
        Self(file)
    }

    /// The module's new lines, without those in which the kernel notes its taint.
    pub fn lines(&mut self) -> Vec<String> {
        let mut lines = self.all_lines();
        lines.retain(|text| text.starts_with("kxo") && !text.contains("taint"));
        lines
    }

    /// The new lines, whoever wrote them.
    pub fn all_lines(&mut self) -> Vec<String> {
        let mut buffer = [0; 8192];
        let mut lines = Vec::new();
        while let Ok(len) = self.0.read(&mut buffer) {
            let record = String::from_utf8_lossy(&buffer[..len]);
            lines.push(record.split_once(';').unwrap().1.trim_end().to_owned());
        }
        lines
    }
}
