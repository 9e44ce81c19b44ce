// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Flat Monte Carlo: the same number of playouts after each legal move, and no tree.

use kxo_core::engine::Rng;

use super::budget::Meter;
use super::dealer::Deal;
use super::playout::{self, Sampler, Tally};
use super::Values;
use crate::board::{Board, Direction};

/// The mean number of moves survived after each legal move, that move included.
pub fn values(board: Board, meter: Meter, rng: &mut Rng) -> Values {
    let mut flat = Flat {
        moves: board.moves().collect(),
        tallies: Default::default(),
        started: 0,
        meter,
    };
    playout::run(&mut flat, rng);
    let tallied = flat.moves.iter().zip(flat.tallies);
    tallied
        .map(|(&(way, _), tally)| (way, tally.mean()))
        .collect()
}

struct Flat<'a> {
    moves: Vec<(Direction, Board)>,
    tallies: [Tally; 4],
    started: usize,
    meter: Meter<'a>,
}

impl Sampler for Flat<'_> {
    /// An index into `moves`.
    type Ticket = usize;

    fn start(&mut self, rng: &mut Rng) -> Option<(Board, usize)> {
        // However small the budget, every move gets one playout.
        if !self.meter.take() && self.started >= self.moves.len() {
            return None;
        }
        let turn = self.started % self.moves.len();
        self.started += 1;
        let (_, slid) = self.moves[turn];
        Some((Deal::random(slid, rng).onto(slid), turn))
    }

    fn finish(&mut self, turn: usize, moves: u32) {
        self.tallies[turn].add(1 + moves);
    }
}
