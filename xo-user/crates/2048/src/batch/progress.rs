// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How far a batch has come, on standard error.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// How often a log, which cannot be overwritten, gets a line.
const LOG_EVERY: Duration = Duration::from_secs(30);

/// One line that a terminal overwrites in place. Dropping it wipes the line.
pub struct Progress {
    games: u32,
    in_place: bool,
    started: Instant,
    last_shown: Instant,
    /// The width of the line that is on the terminal now.
    width: usize,
}

impl Progress {
    /// How often [`Self::show`] has something new to say.
    pub const REFRESH: Duration = Duration::from_millis(250);

    pub fn new(games: u32) -> Self {
        let now = Instant::now();
        Self {
            games,
            in_place: io::stderr().is_terminal(),
            started: now,
            last_shown: now,
            width: 0,
        }
    }

    pub fn show(&mut self, done: usize) {
        let pause = if self.in_place {
            Self::REFRESH
        } else {
            LOG_EVERY
        };
        if self.last_shown.elapsed() < pause {
            return;
        }
        self.last_shown = Instant::now();
        let line = describe(done as u64, self.games.into(), self.started.elapsed());
        if self.in_place {
            self.hide();
            self.width = line.len();
            say(&line);
        } else {
            say(&(line + "\n"));
        }
    }

    /// Makes room for other output.
    pub fn hide(&mut self) {
        let width = std::mem::take(&mut self.width);
        if width > 0 {
            say(&format!("\r{:width$}\r", ""));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.hide();
    }
}

/// Progress that cannot be shown is no reason to lose the games.
fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn describe(done: u64, games: u64, elapsed: Duration) -> String {
    let clock = |seconds: u64| format!("{}:{:02}", seconds / 60, seconds % 60);
    let seconds = elapsed.as_secs();
    let so_far = format!("{done}/{games} games in {}", clock(seconds));
    match (seconds * (games - done)).checked_div(done) {
        Some(left) => format!("{so_far}, about {} to go", clock(left)),
        None => so_far,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_waits_for_the_first_game() {
        let elapsed = Duration::from_secs(65);
        assert_eq!(describe(0, 8, elapsed), "0/8 games in 1:05");
        assert_eq!(
            describe(2, 8, elapsed),
            "2/8 games in 1:05, about 3:15 to go"
        );
    }
}
