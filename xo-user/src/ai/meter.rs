// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The loads of the client's AIs, worked out as the module works out its own.

use std::time::Instant;

use kxo_core::engine::load::Load;
use kxo_core::engine::Player;
use kxo_core::uapi::Stats;

/// What one engine has done so far in one place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Moves chosen.
    pub searches: u64,
    /// The time spent on them.
    pub search_ns: u64,
    /// Its share of a CPU over 1, 5 and 15 minutes, in millionths.
    pub load: [u32; 3],
}

impl Work {
    /// The work of MCTS and of negamax inside the module.
    pub fn in_kernel(stats: &Stats) -> [Self; 2] {
        [0, 1].map(|engine| Self {
            searches: stats.searches[engine],
            search_ns: stats.search_ns[engine],
            load: stats.load[engine],
        })
    }
}

/// Measures MCTS and negamax. The random player takes no time worth showing.
pub(super) struct Meter {
    started: Instant,
    engines: [(Work, Load); 2],
}

impl Meter {
    pub(super) fn new() -> Self {
        Self {
            started: Instant::now(),
            engines: [(Work::default(), Load::new(0)); 2],
        }
    }

    /// Runs one slice of a search, and charges its time to `player`.
    pub(super) fn time<T>(&mut self, player: Player, slice: impl FnOnce() -> T) -> T {
        let start = self.now();
        let result = slice();
        let end = self.now();
        if let Some((work, load)) = self.engines.get_mut(player as usize) {
            work.search_ns += end - start;
            load.charge(end - start, end);
        }
        result
    }

    pub(super) fn count_search(&mut self, player: Player) {
        if let Some((work, _)) = self.engines.get_mut(player as usize) {
            work.searches += 1;
        }
    }

    pub(super) fn read(&self) -> [Work; 2] {
        self.engines.map(|(work, load)| Work {
            load: load.millionths(self.now()),
            ..work
        })
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }
}
