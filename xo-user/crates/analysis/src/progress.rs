// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Signs of life on standard error during a long proof.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// A proof that ends sooner says nothing.
const QUIET: Duration = Duration::from_secs(1);

/// A terminal gets one line that is rewritten; a log gets a new line, less often.
pub struct Progress {
    started: Instant,
    due: Duration,
    on_terminal: bool,
    /// How wide the line on the terminal is.
    width: usize,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            due: QUIET,
            on_terminal: io::stderr().is_terminal(),
            width: 0,
        }
    }

    /// Shows `state` if a report is due. A failure to show it is no reason to end the proof.
    pub fn report(&mut self, state: impl Display) {
        let elapsed = self.started.elapsed();
        if elapsed < self.due {
            return;
        }
        let line = format!("{} s: {state}", elapsed.as_secs());
        if self.on_terminal {
            self.width = self.width.max(line.len());
            let _ = write!(io::stderr(), "\r{line:0$}", self.width);
            self.due = elapsed + Duration::from_millis(250);
        } else {
            let _ = writeln!(io::stderr(), "{line}");
            self.due = elapsed + Duration::from_secs(10);
        }
    }

    /// Makes way for a line of results.
    pub fn clear(&mut self) {
        if self.width > 0 {
            let _ = write!(io::stderr(), "\r{:1$}\r", "", self.width);
            self.width = 0;
        }
    }
}
