// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How much a player may think about one move.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::time::ClockId;

/// A limit on each move.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    /// CPU time of the thinking thread, so that a busy machine plays as well as an idle one.
    Time(Duration),
    /// Playouts, or the chance nodes that expectimax expands. Only this limit is reproducible.
    Iterations(u32),
}

/// Reading a thread's clock is a system call, so it is read once in this many iterations.
const CHECK_EVERY: u32 = 64;

/// The CPU time that this thread has used.
pub fn thread_time() -> Duration {
    let now = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    now.expect("Linux has a clock for every thread").into()
}

/// Counts one search's work against its [`Budget`].
pub struct Meter<'a> {
    budget: Budget,
    cancel: &'a AtomicBool,
    started: Duration,
    /// The time used when the clock was last read.
    elapsed: Duration,
    iterations: u32,
    spent: bool,
}

impl<'a> Meter<'a> {
    /// Starts the clock. Another thread may set `cancel` to end the search early.
    pub fn start(budget: Budget, cancel: &'a AtomicBool) -> Self {
        Self {
            budget,
            cancel,
            started: thread_time(),
            elapsed: Duration::ZERO,
            iterations: 0,
            spent: false,
        }
    }

    /// Pays for one more iteration, if it can.
    #[inline]
    pub fn take(&mut self) -> bool {
        if self.spent {
            return false;
        }
        self.iterations += 1;
        self.spent = match self.budget {
            Budget::Iterations(limit) if self.iterations >= limit => true,
            _ => self.iterations % CHECK_EVERY == 0 && self.must_stop(),
        };
        true
    }

    /// The share of the budget that has gone, from 0 to 1.
    pub fn used(&self) -> f32 {
        match self.budget {
            Budget::Time(limit) => self.elapsed.div_duration_f32(limit),
            Budget::Iterations(limit) => self.iterations as f32 / limit as f32,
        }
    }

    fn must_stop(&mut self) -> bool {
        if self.cancel.load(Ordering::Relaxed) {
            return true;
        }
        let Budget::Time(limit) = self.budget else {
            return false;
        };
        let elapsed = thread_time() - self.started;
        let stretch = elapsed - std::mem::replace(&mut self.elapsed, elapsed);
        // Stop now if one more stretch like the last would pass the limit.
        elapsed + stretch >= limit
    }
}
