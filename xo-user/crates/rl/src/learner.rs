// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A learner that owns its weights.

use std::{fmt, io};

use kxo_common::args::UsageError;
use kxo_core::engine::rl::{self, Policy, GAMES, WEIGHT_COUNT};
use kxo_core::engine::{Cell, MoveList, PackedBoard, Player, Position, Rng, Rules, Side};
use kxo_core::referee::{next_request, ValidSettings};
use kxo_core::uapi::TableState;
use kxo_device::Device;

/// All that `rl` has learnt, for both goals. The default is untrained.
#[derive(Clone, PartialEq, Eq)]
pub struct Learner {
    /// How many games it has learnt from, in the order of [`GAMES`].
    pub(crate) games: [u64; GAMES.len()],
    pub(crate) weights: Box<[i16; WEIGHT_COUNT]>,
}

impl Default for Learner {
    fn default() -> Self {
        Self {
            games: [0; GAMES.len()],
            weights: Box::new([0; WEIGHT_COUNT]),
        }
    }
}

impl fmt::Debug for Learner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut learner = f.debug_struct("Learner");
        learner.field("games", &self.games).finish_non_exhaustive()
    }
}

impl Learner {
    /// A copy of the module's learner.
    pub fn from_module(device: &Device) -> io::Result<Self> {
        let mut learner = Self::default();
        learner.games = device.get_weights(&mut learner.weights)?;
        Ok(learner)
    }

    /// Replaces the module's learner with this one. The device must be open for writing.
    pub fn put_in_module(&self, device: &Device) -> io::Result<()> {
        device.set_weights(&self.weights, self.games)
    }

    /// How many games under these rules it has learnt from.
    pub fn games(&self, rules: Rules) -> u64 {
        rl::game_index(rules).map_or(0, |game| self.games[game])
    }

    /// The weights, to lend to a search.
    pub fn weights(&self) -> &[i16; WEIGHT_COUNT] {
        &self.weights
    }

    /// Chooses a move. `None` if the game is over, or the board is not 4x4.
    pub fn choose(&self, position: &Position, policy: Policy, seed: u64) -> Option<Cell> {
        rl::choose(self.weights(), position, policy, seed)
    }

    /// Learns from a finished game, if it was played on 4x4.
    pub fn learn(&mut self, rules: Rules, moves: MoveList) {
        if let Some(game) = rl::game_index(rules) {
            rl::learn(&mut *self.weights, rules, moves);
            self.games[game] = self.games[game].saturating_add(1);
        }
    }

    /// Plays one game against itself, and learns from it.
    ///
    /// It is the game that a module with this seed and one table plays, so both learn alike.
    pub fn train(&mut self, rules: Rules, seed: u64) {
        let mut table = TableState {
            seed,
            number: self.games(rules).saturating_add(1),
            board: PackedBoard::EMPTY.0,
            settings: ValidSettings::default().record(),
            ..TableState::default()
        };
        table.settings.player = [Player::Rl as u32; 2];
        table.game.goal = rules.goal();
        let mut side = Side::BOTH[(self.games(rules) % 2) as usize];
        let mut moves = MoveList::default();
        loop {
            table.to_move = side as u8;
            let cell = next_request(&table).and_then(|request| match request.player {
                Player::Rl => self.choose(&request.position, Policy::Exploring, request.seed),
                _ => Rng::new(request.seed).pick(request.position.legal_moves()),
            });
            let Some(cell) = cell else { break };
            table.board = PackedBoard(table.board).with_stone(cell, side).0;
            (moves, side) = (moves.with(cell), side.other());
        }
        self.learn(rules, moves);
    }
}

/// Refuses `rl` on a board that it can't learn.
pub fn check_rules(player: Player, rules: Rules) -> Result<(), UsageError> {
    if player == Player::Rl && rl::game_index(rules).is_none() {
        let size = rules.size();
        return Err(UsageError(format!("rl plays only 4x4, not {size}x{size}")));
    }
    Ok(())
}
