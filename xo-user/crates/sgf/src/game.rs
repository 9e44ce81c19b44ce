// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A game, move by move.

use kxo_core::engine::{Cell, IllegalMove, Position, Side};

use crate::Info;

/// A stone or a pass. SGF and GTP let a side move twice in a row, so each move names its side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// Who moved.
    pub side: Side,
    /// Where; `None` is a pass.
    pub cell: Option<Cell>,
    /// The position after the move.
    pub position: Position,
}

/// A starting position and the legal moves that followed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Game {
    /// The players, the result and so on.
    pub info: Info,
    start: Position,
    moves: Vec<Move>,
}

impl Game {
    /// A game that starts here and has no move yet.
    pub fn new(start: Position) -> Self {
        Self {
            info: Info::default(),
            start,
            moves: Vec::new(),
        }
    }

    /// The position before the first move. It has stones only if the game was set up with some.
    pub fn start(&self) -> Position {
        self.start
    }

    /// The position after the last move.
    pub fn position(&self) -> Position {
        self.moves.last().map_or(self.start, |last| last.position)
    }

    /// The moves, first to last.
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// Adds a move, whoever's turn it is. A pass (`None`) is legal even once the game is over.
    pub fn play(&mut self, side: Side, cell: Option<Cell>) -> Result<(), IllegalMove> {
        let position = match cell {
            Some(cell) => self.position().with_turn(side).play(cell)?,
            None => self.position().with_turn(side.other()),
        };
        if self.moves.is_empty() {
            self.start = self.start.with_turn(side);
        }
        self.moves.push(Move {
            side,
            cell,
            position,
        });
        Ok(())
    }

    /// Takes back the last move, if there is one, and with it any recorded ending.
    pub fn undo(&mut self) -> Option<Move> {
        let undone = self.moves.pop()?;
        self.info.ending = None;
        Some(undone)
    }
}
