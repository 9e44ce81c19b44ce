// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The player who adds tiles. It has no choice to make: it throws dice.

use kxo_core::engine::Rng;

use crate::board::{Board, Cell};

/// One new tile in this many is a 4. The others are 2s.
const FOUR_IN: u32 = 10;

/// A new tile and its place.
#[derive(Clone, Copy)]
pub struct Deal {
    cell: Cell,
    rank: u8,
}

impl Deal {
    /// How many deals [`Self::index`] tells apart: two tiles in sixteen cells.
    pub const COUNT: usize = 32;

    /// A deal as in the original game: every empty cell is as likely as any other.
    pub fn random(board: Board, rng: &mut Rng) -> Self {
        Self::from_bits(board, rng.next_u64())
    }

    /// The deal that 64 random bits choose. The lowest few have next to no say in it.
    #[inline]
    pub fn from_bits(board: Board, bits: u64) -> Self {
        Self {
            cell: board.empty_cell_at((bits >> 32) as u32),
            rank: 1 + u8::from((bits as u32) < u32::MAX / FOUR_IN),
        }
    }

    /// Every possible deal, with its probability.
    pub fn all(board: Board) -> impl Iterator<Item = (Self, f32)> {
        let each_cell = 1.0 / board.empty_cells().count() as f32;
        let four = each_cell / FOUR_IN as f32;
        board.empty_cells().flat_map(move |cell| {
            [(1, each_cell - four), (2, four)].map(|(rank, odds)| (Self { cell, rank }, odds))
        })
    }

    #[inline]
    pub fn onto(self, board: Board) -> Board {
        board.with_tile(self.cell, self.rank)
    }

    pub fn index(self) -> usize {
        2 * self.cell.index() + usize::from(self.rank - 1)
    }
}
