// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `rl` in the client. It is the one AI with something to carry when it changes places.
//!
//! The module doesn't learn for a seat that is taken. So while our AIs play, they learn on a copy
//! of its weights, and the copy goes back every second and when they leave.

use anyhow::Result;
use kxo_core::engine::rl::{Policy, GAMES};
use kxo_core::engine::{MoveList, Player, Rules, Side};
use kxo_core::uapi::{Game, LearnerState, TableState, FROM_USER};
use kxo_rl::Learner;

use super::Session;

/// How many games one call asks the history for.
const GAMES_AT_ONCE: usize = 256;

/// What is known about the copy that the AIs have.
pub(super) struct Carried {
    /// The source's learner, when it was last asked.
    source: LearnerState,
    /// The id of the last game that has been looked at.
    last_game: u64,
    /// Whether the copy has learnt since it last went back.
    changed: bool,
}

impl Session {
    /// The learner as it is now, wherever it runs.
    pub fn learner(&self) -> Result<Learner> {
        Ok(match self.carried {
            Some(_) => self.ais.learner().clone(),
            None => self.source.learner()?,
        })
    }

    /// Numbers that change whenever the learner does. They cost far less to fetch than it does.
    pub fn learner_version(&self) -> Result<[u64; 3]> {
        let state = self.source.learner_state()?;
        let [three, four] = match self.carried {
            Some(_) => GAMES.map(|rules| self.ais.learner().games(rules)),
            None => state.games,
        };
        Ok([three, four, state.replacements])
    }

    /// How `rl` is to choose a move at this table. The first table with `rl` fetches the weights.
    pub(super) fn prepare_learner(&mut self, table: &TableState) -> Result<Policy> {
        let players = Side::BOTH.map(|side| match table.seat[side.index()] {
            TableState::SEAT_TAKEN => table.seat_player[side.index()],
            _ => table.settings.player[side.index()] as u8,
        });
        if self.carried.is_none() && players.contains(&(Player::Rl as u8)) {
            let carried = Carried {
                source: self.source.learner_state()?,
                last_game: self.source.stats()?.games,
                changed: false,
            };
            self.ais.set_learner(self.source.learner()?);
            self.carried = Some(carried);
        }
        let learning = self
            .carried
            .as_ref()
            .is_some_and(|c| c.source.learning != 0);
        Ok(Policy::new(learning, players[0] == players[1]))
    }

    /// Learns from the games that have ended. The history has them whole, even if events were lost.
    pub(super) fn learn(&mut self) -> Result<()> {
        let Some(carried) = &mut self.carried else {
            return Ok(());
        };
        let state = self.source.learner_state()?;
        if state.replacements != carried.source.replacements {
            // Someone has run `rl load` or `rl reset`, and means those weights to count.
            self.ais.set_learner(self.source.learner()?);
            carried.changed = false;
        }
        carried.source = state;

        let is_ours = |game: &Game, side: Side| {
            game.player[side.index()] & !FROM_USER == Player::Rl as u8
                && (!self.source.is_module() || self.seats.contains(&(game.table, side)))
        };
        loop {
            let games = self.source.history(carried.last_game, GAMES_AT_ONCE)?;
            for game in &games {
                carried.last_game = game.id;
                if state.learning != 0 && Side::BOTH.iter().any(|&side| is_ours(game, side)) {
                    let moves = MoveList::from_bits(game.moves, game.n_moves);
                    self.ais.learn(Rules::new(4, game.goal)?, moves);
                    carried.changed = true;
                }
            }
            if games.len() < GAMES_AT_ONCE {
                return Ok(());
            }
        }
    }

    /// Gives the source what has been learnt so far.
    pub(super) fn store_learner(&mut self) -> Result<()> {
        self.learn()?;
        if let Some(carried) = self.carried.as_mut().filter(|carried| carried.changed) {
            self.source.set_learner(&self.ais.learner())?;
            carried.source.replacements += 1;
            carried.changed = false;
        }
        Ok(())
    }
}

/// Closing the device hands the seats back, so the weights must go back before that.
impl Drop for Session {
    fn drop(&mut self) {
        // There is no one left to tell of a failure, and it loses at most a second's games.
        let _ = self.store_learner();
    }
}
