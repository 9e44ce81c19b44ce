// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What xo-user's commands share of the terminal: the full screen, its keys, the theme, and
//! output that is safe to print.

#![forbid(unsafe_code)]

mod input;
mod modes;
mod output;
mod screen;
pub mod theme;

pub use input::{Input, Key};
pub use output::{is_closed_pipe, printable};
pub use screen::{Mouse, Screen};
pub use theme::Theme;
