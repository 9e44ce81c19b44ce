// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The player that takes any legal move.

use super::super::{Cell, Rng};
use super::{Engine, Request};

/// A move that took no search.
pub(super) struct Random(pub(super) Cell);

impl Random {
    /// `None` if the game is over.
    pub(super) fn new(request: &Request) -> Option<Self> {
        let moves = request.position.legal_moves();
        Rng::new(request.seed).pick(moves).map(Self)
    }
}

impl Engine for Random {
    fn step(&mut self) -> bool {
        true
    }

    fn best(&self) -> Cell {
        self.0
    }

    fn nodes(&self) -> u64 {
        0
    }
}
