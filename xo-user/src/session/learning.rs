// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `rl` in the client.
//!
//! The source owns the weights, and learns from every game, wherever the moves were chosen. Our AIs
//! only read: they play by a copy, which is fetched again when the source's weights have changed.

use anyhow::Result;
use kxo_core::engine::rl::Policy;
use kxo_core::engine::Side;
use kxo_core::uapi::{LearnerState, TableState};
use kxo_rl::Learner;

use super::Session;

impl Session {
    /// The learner as it is now.
    pub fn learner(&self) -> Result<Learner> {
        Ok(self.source.learner()?)
    }

    /// A value that changes whenever the learner does. It costs far less to fetch.
    pub fn learner_version(&self) -> Result<LearnerState> {
        Ok(self.source.learner_state()?)
    }

    /// Brings the AIs' copy up to date, and tells how `rl` is to choose a move at this table.
    pub(super) fn prepare_learner(&mut self, table: &TableState) -> Result<Policy> {
        // The version comes first. A change between the two calls then causes another fetch.
        let version = self.learner_version()?;
        if self.copied_learner != Some(version) {
            self.ais.set_learner(self.learner()?);
            self.copied_learner = Some(version);
        }
        let [o, x] = Side::BOTH.map(|side| match table.seat[side.index()] {
            TableState::SEAT_TAKEN => table.seat_player[side.index()],
            _ => table.settings.player[side.index()] as u8,
        });
        Ok(Policy::new(version.learning != 0, o == x))
    }
}
