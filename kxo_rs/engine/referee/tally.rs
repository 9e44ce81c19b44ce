// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The counters and the load averages.

use super::super::load::Load;
use super::super::{Player, Side};
use crate::uapi::{Game, Stats, FROM_USER};

/// What has happened so far.
pub(super) struct Tally {
    counters: Stats,
    /// Of MCTS and negamax. Other players take no time worth showing.
    loads: [Load; 2],
}

impl Tally {
    pub(super) fn new(now: u64) -> Self {
        Self {
            counters: Stats::default(),
            loads: [Load::new(now); 2],
        }
    }

    pub(super) fn count_move(&mut self) {
        self.counters.moves += 1;
    }

    pub(super) fn count_search(&mut self, player: Player) {
        if let Some(searches) = self.counters.searches.get_mut(player as usize) {
            *searches += 1;
        }
    }

    pub(super) fn count_game(&mut self, game: &Game) {
        let counters = &mut self.counters;
        counters.games += 1;
        let Some(winner) = Side::from_number(game.result.into()) else {
            counters.draws += 1;
            return;
        };
        counters.wins[winner.index()] += 1;
        counters.starter_wins += u64::from(game.result == game.first);
        let player = game.player[winner.index()] & !FROM_USER;
        if let Some(wins) = counters.player_wins.get_mut(usize::from(player)) {
            *wins += 1;
        }
    }

    pub(super) fn charge(&mut self, player: Player, busy_ns: u64, now: u64) {
        if let Some(load) = self.loads.get_mut(player as usize) {
            load.charge(busy_ns, now);
            let total = &mut self.counters.search_ns[player as usize];
            *total = total.saturating_add(busy_ns);
        }
    }

    pub(super) fn stats(&self, now: u64) -> Stats {
        Stats {
            load: self.loads.map(|load| load.millionths(now)),
            ..self.counters
        }
    }
}
