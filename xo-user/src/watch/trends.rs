// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The last minutes of each engine's work, one sample a second, for the charts.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::ai::Work;

/// More than the widest chart shows.
const SAMPLES: usize = 512;

/// A little under a second, so that the frame at each tick of the clock takes a sample.
const SAMPLE_GAP: Duration = Duration::from_millis(950);

/// What one engine did between two samples, in the kernel and here together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Its time on a CPU for each second.
    pub busy_ns: u64,
    /// Its mean time for a move.
    pub think_ns: u64,
}

/// Searches, and the nanoseconds that they took.
type Totals = (u64, u64);

#[derive(Default)]
pub struct Trends {
    /// Of MCTS and of negamax, newest first.
    pub samples: VecDeque<[Sample; 2]>,
    last: Option<(Instant, [Totals; 2])>,
}

impl Trends {
    /// Takes a sample if one is due.
    pub fn record(&mut self, kernel: [Work; 2], client: [Work; 2]) {
        let totals = [0, 1].map(|engine| {
            let (kernel, client) = (kernel[engine], client[engine]);
            (
                kernel.searches + client.searches,
                kernel.search_ns + client.search_ns,
            )
        });
        self.record_at(Instant::now(), totals);
    }

    fn record_at(&mut self, now: Instant, totals: [Totals; 2]) {
        if let Some((then, before)) = self.last {
            if now - then < SAMPLE_GAP {
                return;
            }
            self.samples.truncate(SAMPLES - 1);
            self.samples.push_front([0, 1].map(|engine| {
                let searches = totals[engine].0 - before[engine].0;
                let busy_ns = totals[engine].1 - before[engine].1;
                Sample {
                    busy_ns: (busy_ns as f64 / (now - then).as_secs_f64()) as u64,
                    think_ns: busy_ns.checked_div(searches).unwrap_or(0),
                }
            }));
        }
        self.last = Some((now, totals));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_come_once_a_second_and_old_ones_go() {
        let (mut trends, start) = (Trends::default(), Instant::now());
        // Every half second, MCTS has made two more moves in 0.1 s.
        for half in 0..4 * SAMPLES as u64 {
            let now = start + Duration::from_millis(500 * half);
            trends.record_at(now, [(2 * half, 100_000_000 * half), (0, 0)]);
        }
        let samples = [(200_000_000, 50_000_000), (0, 0)]
            .map(|(busy_ns, think_ns)| Sample { busy_ns, think_ns });
        assert_eq!(trends.samples, vec![samples; SAMPLES]);
    }
}
