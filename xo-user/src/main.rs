// SPDX-License-Identifier: GPL-2.0 OR MIT

//! xo-user: watch, play and script the games of the kxo kernel module.
//!
//! A move arrives from a [`source`], which is the module or a referee in this process. The
//! [`session`] puts it into its copy of the table, and [`watch`] draws that copy; or [`script`]
//! prints the move. After Ctrl-R the coroutines in [`ai`] choose the moves.

#![forbid(unsafe_code)]

mod ai;
mod cli;
mod play;
mod record;
mod review;
mod script;
mod session;
mod source;
mod watch;
mod widgets;

use std::process::ExitCode;

use kxo_common::args::UsageError;
use kxo_terminal::{is_closed_pipe, warn};

fn main() -> ExitCode {
    match cli::run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(error.as_ref()) => ExitCode::SUCCESS,
        Err(error) => {
            warn(&format!("{error:#}"));
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}
