// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The commands of xo-user through which other programs play: `gtp`, `match` and `nngs`.

#![forbid(unsafe_code)]

mod built_in;
mod convert;
mod gtp;

pub use gtp::{gtp, GtpArgs};
