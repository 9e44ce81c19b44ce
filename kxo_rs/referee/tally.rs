// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The score, and each player's counters and load.

use core::array;

use super::load::Load;
use crate::engine::{Player, Side};
use crate::uapi::{Game, MoveTime, PlayerStats, Stats, FROM_USER, PLAYER_OTHER};

/// One more than the highest number of a player.
const NUMBERS: usize = {
    let last = Player::ALL[Player::ALL.len() - 1] as u8;
    1 + if last > PLAYER_OTHER {
        last
    } else {
        PLAYER_OTHER
    } as usize
};

/// What has happened so far.
pub(super) struct Tally {
    /// Only the counters that belong to no player are kept here.
    score: Stats,
    /// By the player's number, as are the loads.
    players: [PlayerStats; NUMBERS],
    loads: [Load; NUMBERS],
    /// The CPU time of the searches whose move was played.
    move_ns: [u64; NUMBERS],
}

impl Tally {
    pub(super) fn new(now: u64) -> Self {
        Self {
            score: Stats::default(),
            players: array::from_fn(|number| PlayerStats {
                player: number as u32,
                cpu: [PlayerStats::NO_CPU; 2],
                ..PlayerStats::default()
            }),
            loads: [Load::new(now); NUMBERS],
            move_ns: [0; NUMBERS],
        }
    }

    pub(super) fn count_move(&mut self) {
        self.score.moves += 1;
    }

    pub(super) fn count_search(&mut self, player: Player, think_ns: u64) {
        self.players[player as usize].searches += 1;
        let total = &mut self.move_ns[player as usize];
        *total = total.saturating_add(think_ns);
    }

    pub(super) fn count_game(&mut self, game: &Game) {
        let numbers = game.player.map(|player| usize::from(player & !FROM_USER));
        self.score.games += 1;
        for number in numbers {
            self.players[number].games += 1;
        }
        let Some(winner) = Side::from_number(game.result.into()) else {
            self.score.draws += 1;
            return;
        };
        self.score.wins[winner.index()] += 1;
        self.score.starter_wins += u64::from(game.result == game.first);
        self.players[numbers[winner.index()]].wins += 1;
    }

    pub(super) fn charge(&mut self, player: Player, busy_ns: u64, now: u64) {
        self.loads[player as usize].charge(busy_ns, now);
        let total = &mut self.players[player as usize].search_ns;
        *total = total.saturating_add(busy_ns);
    }

    pub(super) fn note_cpu(&mut self, player: Player, side: Side, cpu: u32) {
        self.players[player as usize].cpu[side.index()] = cpu;
    }

    pub(super) fn player_stats(&self, number: usize, now: u64) -> PlayerStats {
        PlayerStats {
            load: self.loads[number].millionths(now),
            ..self.players[number]
        }
    }

    pub(super) fn move_time(&self, number: usize) -> MoveTime {
        MoveTime {
            player: number as u32,
            reserved: 0,
            moves: self.players[number].searches,
            ns: self.move_ns[number],
        }
    }

    /// [`Stats`] has room for the first few players only.
    pub(super) fn stats(&self, now: u64) -> Stats {
        Stats {
            player_wins: array::from_fn(|number| self.players[number].wins),
            searches: array::from_fn(|number| self.players[number].searches),
            search_ns: array::from_fn(|number| self.players[number].search_ns),
            load: array::from_fn(|number| self.loads[number].millionths(now)),
            ..self.score
        }
    }
}
