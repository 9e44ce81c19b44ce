// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The real client against the loaded module. `make test` runs this as root inside the VM, one
//! test at a time, with `xo-user` on the `PATH`.

mod matches;
mod measuring;
mod pipeline;
mod play;
mod rl;
mod rl_save;
mod script;
mod watch;

use std::fs;

use kxo_core::uapi::{Stats, TableState};
use kxo_device::{Device, SYSFS};
use kxo_testing::pty::Pty;
use kxo_testing::Program;

const XO_USER: Program = Program("xo-user");

fn read(file: &str) -> String {
    let text = fs::read_to_string(format!("{SYSFS}/{file}")).unwrap();
    text.trim_end().to_owned()
}

fn write(file: &str, value: &str) {
    fs::write(format!("{SYSFS}/{file}"), value).unwrap();
}

fn stats() -> Stats {
    Device::open_read_only().unwrap().stats().unwrap()
}

fn table(table: u8) -> TableState {
    Device::open_read_only().unwrap().table(table).unwrap()
}

/// Waits until `count` more games have ended.
#[track_caller]
fn wait_for_games(pty: &mut Pty, count: u64) {
    let goal = stats().games + count;
    pty.wait_until("more games", |_| stats().games >= goal);
}
