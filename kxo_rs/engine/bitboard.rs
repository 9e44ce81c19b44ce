// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A set of cells in one machine word.

use core::ops::{BitAnd, BitOr, Not};

use super::Cell;

/// A set of cells: cell `c` is bit [`c.bit()`](Cell::bit). Iterating goes from A1 upwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bitboard(pub u64);

impl Bitboard {
    /// No cell.
    pub const EMPTY: Self = Self(0);

    /// Just this cell.
    #[inline]
    pub const fn of(cell: Cell) -> Self {
        Self(1 << cell.bit())
    }

    /// Whether the cell is in the set.
    #[inline]
    pub const fn contains(self, cell: Cell) -> bool {
        self.0 & Self::of(cell).0 != 0
    }

    /// Whether the set has no cell.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many cells the set has.
    #[inline]
    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }
}

impl Iterator for Bitboard {
    type Item = Cell;

    #[inline]
    fn next(&mut self) -> Option<Cell> {
        if self.0 == 0 {
            return None;
        }
        let lowest = Cell::from_bit(self.0.trailing_zeros());
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

impl BitAnd for Bitboard {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Bitboard {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Bitboard {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
