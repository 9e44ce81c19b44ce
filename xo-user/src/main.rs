// SPDX-License-Identifier: GPL-2.0 OR MIT

//! xo-user: watch, play and script the games of the kxo kernel module.
//!
//! A move arrives from a [`source`], which is the module or a referee in this process. It wakes the
//! [`event_loop`], and [`watch`] draws it; or [`script`] prints it. After Ctrl-R the coroutines in
//! [`ai`] choose the moves.

#![forbid(unsafe_code)]

mod ai;
mod cli;
mod event_loop;
mod play;
mod record;
mod review;
mod script;
mod source;
mod watch;
mod widgets;

use std::io::{self, Write};
use std::process::ExitCode;

use kxo_common::args::UsageError;
use kxo_terminal::{is_closed_pipe, printable};

fn main() -> ExitCode {
    match cli::run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(error.as_ref()) => ExitCode::SUCCESS,
        Err(error) => {
            let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
            warn(&lines.join("\n"));
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

/// Unlike `eprintln!`, this doesn't panic when standard error is gone.
fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "xo-user: {message}");
}
