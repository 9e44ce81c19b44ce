// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module's sysfs files.

use std::fs::{self, OpenOptions};
use std::io::Write;

use kxo_device::SYSFS;

use crate::{errno, Errno};

/// A file's value, which must end in exactly one newline.
#[track_caller]
pub fn get(name: &str) -> String {
    let text = fs::read_to_string(format!("{SYSFS}/{name}")).unwrap();
    let value = text.strip_suffix('\n').expect("no newline");
    assert_eq!(value, value.trim());
    value.to_owned()
}

/// A file's decimal value.
#[track_caller]
pub fn number(name: &str) -> u64 {
    get(name).parse().unwrap()
}

/// Writes `text` with one system call.
pub fn try_set(name: &str, text: impl AsRef<[u8]>) -> Result<(), Errno> {
    let mut file = errno(
        OpenOptions::new()
            .write(true)
            .open(format!("{SYSFS}/{name}")),
    )?;
    assert_eq!(errno(file.write(text.as_ref()))?, text.as_ref().len());
    Ok(())
}

/// Writes a value that must be accepted.
#[track_caller]
pub fn set(name: &str, text: &str) {
    assert_eq!(try_set(name, text), Ok(()), "writing {text:?} to {name}");
}

/// The files that can be written.
pub const WRITABLE: [&str; 13] = [
    "flags",
    "display",
    "resume",
    "end",
    "kxo_state",
    "tick_ms",
    "goal",
    "opening",
    "player_o",
    "player_x",
    "mcts_iterations",
    "negamax_depth",
    "learning",
];

/// The files that can only be read.
pub const READ_ONLY: [&str; 12] = [
    "board",
    "boards",
    "load_mcts",
    "load_negamax",
    "load_uct",
    "load_rl",
    "games",
    "wins_o",
    "wins_x",
    "draws",
    "tables",
    "seed",
];

/// The values of all the files that can be written.
pub fn controls() -> [String; 13] {
    WRITABLE.map(get)
}
