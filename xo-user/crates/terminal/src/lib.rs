// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What xo-user's commands share of the terminal: the full screen, its event loop and keys, the
//! theme, and output that is safe to print.

#![forbid(unsafe_code)]

mod canvas;
pub mod coroutine;
pub mod event_loop;
mod input;
mod model;
mod modes;
mod output;
mod screen;
pub mod theme;
mod writer;

pub use input::{Input, Key};
pub use output::{is_closed_pipe, printable, warn};
pub use screen::{sleep_on, Mouse, Screen, ScreenArgs};
pub use theme::Theme;
