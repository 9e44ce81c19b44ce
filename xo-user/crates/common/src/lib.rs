// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the commands of xo-user share: options, search memory, files, signals and the progress line.

#![deny(unsafe_code)]

pub mod args;
mod file;
#[allow(unsafe_code)]
pub mod interrupt;
mod progress;
pub mod search;
#[allow(unsafe_code)]
mod thread;

pub use file::{write_atomically, Archive};
pub use progress::Progress;
pub use thread::spawn;
