// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the learner sees of a board: an n-tuple network.
//!
//! A *tuple* is a fixed set of cells. Read as digits (0 empty, 1 own, 2 the opponent's), its cells
//! make a number in base three, which picks one weight from the tuple's own table. Each tuple is
//! laid on the board in all eight rotations and reflections, and those share the table.
//!
//! Saved weights depend on this layout. A change here needs a new version of their file.

use super::super::{Cell, Position, Side};

/// The tuples, as sets of cell numbers: A1 is bit 0, and each hex digit is a row.
///
/// ```text
/// . . . .    . . . .    . . . .    # . . #
/// # # # .    . . . .    # # # #    . # # .
/// # # # .    # # # #    . . . .    . # # .
/// # # # .    # # # #    # # # #    # . . #
/// ```
const TUPLES: [u16; 4] = [0x0777, 0x00ff, 0x0f0f, 0x9669];

const SYMMETRIES: usize = 8;

/// A feature is one tuple in one symmetry.
const FEATURES: usize = TUPLES.len() * SYMMETRIES;

/// How many weights one game has: the tuples' tables, one after another.
pub(super) const TABLE_LEN: usize = table_start(TUPLES.len()) as usize;

/// For each cell and feature, the power of three that the cell stands for; 0 if it is not read.
static PLACE_VALUES: [[u16; FEATURES]; 16] = {
    let mut place_values = [[0; FEATURES]; 16];
    let mut feature = 0;
    while feature < FEATURES {
        let (mut cells, mut power) = (TUPLES[feature / SYMMETRIES], 1);
        while cells != 0 {
            let cell = image(cells.trailing_zeros() as usize, feature % SYMMETRIES);
            place_values[cell][feature] = power;
            (cells, power) = (cells & (cells - 1), 3 * power);
        }
        feature += 1;
    }
    place_values
};

/// The weight that each feature of a board picks.
#[derive(Clone, Copy)]
pub(super) struct Features {
    /// Where this game's weights start.
    offset: usize,
    /// Each is below [`TABLE_LEN`], because a cell holds at most one stone.
    indices: [u16; FEATURES],
}

impl Features {
    /// The features of a 4x4 position as `side` sees it, in the weights of game number `game`.
    pub(super) fn of(game: usize, position: &Position, side: Side) -> Self {
        const STARTS: [u16; TUPLES.len()] = [0, table_start(1), table_start(2), table_start(3)];
        let mut features = Self {
            offset: game * TABLE_LEN,
            indices: core::array::from_fn(|feature| STARTS[feature / SYMMETRIES]),
        };
        for (digit, side) in [(1, side), (2, side.other())] {
            for cell in position.stones(side) {
                features.add(cell, digit);
            }
        }
        features
    }

    /// The features after that side has played the empty `cell`.
    #[inline]
    pub(super) fn with_own(mut self, cell: Cell) -> Self {
        self.add(cell, 1);
        self
    }

    #[inline]
    pub(super) fn indices(&self) -> impl Iterator<Item = usize> + '_ {
        let index = |&index: &u16| self.offset + usize::from(index);
        self.indices.iter().map(index)
    }

    #[inline]
    fn add(&mut self, cell: Cell, digit: u16) {
        let place_values = &PLACE_VALUES[usize::from(cell.nibble())];
        for (index, place_value) in self.indices.iter_mut().zip(place_values) {
            *index += digit * place_value;
        }
    }
}

/// Where a tuple's table starts: after those of the tuples before it.
const fn table_start(tuple: usize) -> u16 {
    match tuple.checked_sub(1) {
        None => 0,
        Some(before) => table_start(before) + 3u16.pow(TUPLES[before].count_ones()),
    }
}

/// Where a symmetry takes a cell. Its three bits mirror the columns, the rows and the diagonal.
const fn image(cell: usize, symmetry: usize) -> usize {
    let column = (cell % 4) ^ if symmetry & 1 == 0 { 0 } else { 3 };
    let row = (cell / 4) ^ if symmetry & 2 == 0 { 0 } else { 3 };
    if symmetry & 4 == 0 {
        4 * row + column
    } else {
        4 * column + row
    }
}
