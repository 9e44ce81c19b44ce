// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The progress of a long job, on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::interrupt;

/// A job that ends sooner shows nothing on a terminal.
const QUIET: Duration = Duration::from_secs(1);

/// How often a log, which cannot be overwritten, gets a line.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// A line that is rewritten in place on a terminal, or added to a log now and then.
///
/// Write errors are ignored: progress that cannot be shown is no reason to end the job.
pub struct Progress {
    started: Instant,
    due: Duration,
    on_terminal: bool,
    /// The width of the line that is on the terminal now.
    width: usize,
}

impl Progress {
    /// How often the line on a terminal can change.
    pub const REFRESH: Duration = Duration::from_millis(250);

    /// Starts the clock. A log gets its first line after `quiet_in_log`.
    pub fn new(quiet_in_log: Duration) -> Self {
        let on_terminal = io::stderr().is_terminal();
        Self {
            started: Instant::now(),
            due: if on_terminal { QUIET } else { quiet_in_log },
            on_terminal,
            width: 0,
        }
    }

    /// The time since the job started.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Shows `state` after the elapsed time, if a line is due.
    pub fn show(&mut self, state: impl Display) {
        let elapsed = self.elapsed();
        if elapsed < self.due {
            return;
        }
        let line = format!("{} s: {state}", elapsed.as_secs());
        let (text, pause) = if self.on_terminal {
            self.width = self.width.max(line.len());
            (format!("\r{line:0$}", self.width), Self::REFRESH)
        } else {
            (line + "\n", LOG_EVERY)
        };
        let _ = interrupt::stderr().write_all(text.as_bytes());
        self.due = elapsed + pause;
    }

    /// Erases the line, to make room for other output.
    pub fn clear(&mut self) {
        let width = std::mem::take(&mut self.width);
        if width > 0 {
            let _ = interrupt::stderr().write_all(format!("\r{:width$}\r", "").as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
