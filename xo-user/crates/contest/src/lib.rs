// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The commands of xo-user through which other programs play: `gtp`, `match` and `nngs`.

#![forbid(unsafe_code)]

mod built_in;
mod convert;
mod gtp;
mod matches;
mod nngs;
mod program;

pub use gtp::{gtp, GtpArgs};
pub use matches::{run_match, MatchArgs};
pub use nngs::{nngs, NngsArgs};

/// Tells the user how things are going. Nothing depends on whether anyone listens.
fn note(text: &str) {
    use std::io::Write;
    let line = kxo_terminal::printable(text) + "\n";
    let _ = kxo_common::interrupt::stderr().write_all(line.as_bytes());
}

fn note_error(error: anyhow::Error) {
    note(&format!("xo-user: {error:#}"));
}
