// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the commands of xo-user share: options, search memory, files, signals and the progress line.

#![deny(unsafe_code)]

mod archive;
pub mod args;
mod file;
#[allow(unsafe_code)]
pub mod interrupt;
mod progress;
pub mod search;
#[allow(unsafe_code)]
mod thread;

pub use archive::Archive;
pub use file::LockedFile;
pub use progress::Progress;
pub use thread::spawn;
