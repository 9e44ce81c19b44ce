// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the commands of xo-user share: options, search memory and the progress line.

#![forbid(unsafe_code)]

pub mod args;
mod atomic;
mod progress;
pub mod search;

pub use atomic::write_atomically;
pub use progress::Progress;
