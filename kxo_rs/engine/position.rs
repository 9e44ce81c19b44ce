// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Stones on a board, and whose turn it is.

use core::fmt;

use super::{Bitboard, Cell, Rules, Side};

/// How a game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// This side made a line.
    Win(Side),
    /// The board filled up without a line.
    Draw,
}

/// Why a move was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IllegalMove {
    /// The board is too small to have this cell.
    OffBoard(Cell),
    /// This cell has a stone.
    Taken(Cell),
    /// The game had ended before this move.
    GameOver(Cell),
}

/// A game as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    stones: [Bitboard; 2],
    rules: Rules,
    to_move: Side,
    outcome: Option<Outcome>,
}

impl Position {
    /// The empty board, with `first` to move.
    pub const fn new(rules: Rules, first: Side) -> Self {
        Self {
            stones: [Bitboard::EMPTY; 2],
            rules,
            to_move: first,
            outcome: None,
        }
    }

    /// A board with these stones, by side. `None` if they overlap, lie off the board, or give
    /// both sides a line.
    pub fn from_stones(rules: Rules, stones: [Bitboard; 2], to_move: Side) -> Option<Self> {
        let [o, x] = stones;
        if !(o & x | (o | x) & !rules.cells()).is_empty() {
            return None;
        }
        let outcome = match stones.map(|own| !rules.lines(own).is_empty()) {
            [true, true] => return None,
            [true, false] => Some(Outcome::Win(Side::O)),
            [false, true] => Some(Outcome::Win(Side::X)),
            [false, false] => (o | x == rules.cells()).then_some(Outcome::Draw),
        };
        Some(Self {
            stones,
            rules,
            to_move,
            outcome,
        })
    }

    /// The same stones with `side` to move, for protocols that allow passing.
    pub const fn with_turn(mut self, side: Side) -> Self {
        self.to_move = side;
        self
    }

    /// The size and the goal.
    #[inline]
    pub const fn rules(&self) -> Rules {
        self.rules
    }

    /// Whose turn it is, or would be if the game went on.
    #[inline]
    #[allow(clippy::wrong_self_convention)] // The game's term, not a conversion.
    pub const fn to_move(&self) -> Side {
        self.to_move
    }

    /// One side's stones.
    #[inline]
    pub const fn stones(&self, side: Side) -> Bitboard {
        self.stones[side.index()]
    }

    /// Whose stone is on this cell.
    pub fn stone_at(&self, cell: Cell) -> Option<Side> {
        Side::BOTH
            .into_iter()
            .find(|&side| self.stones(side).contains(cell))
    }

    /// The cells without a stone.
    #[inline]
    pub fn empty_cells(&self) -> Bitboard {
        self.rules.cells() & !(self.stones[0] | self.stones[1])
    }

    /// The empty cells, or none once the game is over.
    #[inline]
    pub fn legal_moves(&self) -> Bitboard {
        match self.outcome {
            None => self.empty_cells(),
            Some(_) => Bitboard::EMPTY,
        }
    }

    /// How the game ended, if it has.
    #[inline]
    pub const fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    /// The stones that won the game; empty unless it is won.
    pub fn winning_line(&self) -> Bitboard {
        self.rules.lines(self.stones[0]) | self.rules.lines(self.stones[1])
    }

    /// The position after the side to move has played `cell`.
    pub fn play(mut self, cell: Cell) -> Result<Self, IllegalMove> {
        if !self.rules.cells().contains(cell) {
            return Err(IllegalMove::OffBoard(cell));
        }
        if self.outcome.is_some() {
            return Err(IllegalMove::GameOver(cell));
        }
        if !self.empty_cells().contains(cell) {
            return Err(IllegalMove::Taken(cell));
        }
        let mover = self.to_move;
        let own = self.stones(mover) | Bitboard::of(cell);
        self.stones[mover.index()] = own;
        self.to_move = mover.other();
        // The line comes first: the stone that fills the board can still win.
        if !self.rules.lines(own).is_empty() {
            self.outcome = Some(Outcome::Win(mover));
        } else if self.empty_cells().is_empty() {
            self.outcome = Some(Outcome::Draw);
        }
        Ok(self)
    }
}

impl fmt::Display for IllegalMove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OffBoard(cell) => write!(f, "{cell} is not on the board"),
            Self::Taken(cell) => write!(f, "{cell} is taken"),
            Self::GameOver(cell) => write!(f, "the game is over before {cell}"),
        }
    }
}

impl core::error::Error for IllegalMove {}
