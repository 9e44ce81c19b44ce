// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The position that a search starts from.

use super::super::{Bitboard, Cell, Rng};
use super::board::{Board, Lines};
use super::outlook::{several, Outlook};
use super::symmetry::distinct_moves;
use super::Request;

pub(super) struct Root {
    pub(super) lines: Lines,
    pub(super) board: Board,
    pub(super) outlook: Outlook,
    /// The moves to choose from: the outlook's, but only one of those that symmetry makes alike.
    pub(super) moves: u64,
    /// One of `moves`, to play if the search gets no further.
    pub(super) any_move: Cell,
}

impl Root {
    /// `None` if the game is over.
    pub(super) fn new(request: &Request) -> Option<Self> {
        if request.position.outcome().is_some() {
            return None;
        }
        let lines = Lines::new(request.position.rules());
        let board = Board::of(&request.position);
        let outlook = Outlook::of(&lines, board);
        let mut rng = Rng::new(request.seed);
        let moves = distinct_moves(lines.rules, board, outlook.moves, rng.next_u64());
        Some(Self {
            lines,
            board,
            outlook,
            moves,
            any_move: rng.pick(Bitboard(moves))?,
        })
    }

    /// Whether `any_move` is as good as any: it is the only one, or the game is won or lost.
    pub(super) fn is_obvious(&self) -> bool {
        !several(self.moves) || self.outlook.lower > 0 || self.outlook.upper < 0
    }
}
