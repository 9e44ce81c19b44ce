// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The moves of a 4x4 game, at four bits each.

use super::Cell;

/// Up to 16 moves in one word.
///
/// The length is kept apart: A1 is nibble 0, so the bits can't tell where the game ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MoveList {
    bits: u64,
    len: u8,
}

impl MoveList {
    const CAPACITY: u8 = 16;

    /// The first `len` moves in `bits`; no more than 16 are taken.
    pub fn from_bits(bits: u64, len: u8) -> Self {
        let all = Self {
            bits,
            len: len.min(Self::CAPACITY),
        };
        // Pushing one by one clears the unused bits without a shift by 64, which would overflow.
        all.iter().fold(Self::default(), Self::with)
    }

    /// The list with one more move. A full list stays as it is, like the full board it stands for.
    pub fn with(mut self, cell: Cell) -> Self {
        if self.len < Self::CAPACITY {
            self.bits |= u64::from(cell.nibble()) << (4 * self.len);
            self.len += 1;
        }
        self
    }

    /// Move `i` is in bits `4i` to `4i + 3`; the rest are zero.
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// How many moves there are.
    pub const fn len(self) -> u8 {
        self.len
    }

    /// Whether there is no move.
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The moves, first to last.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Cell> + ExactSizeIterator {
        (0..self.len).map(move |i| Cell::from_nibble((self.bits >> (4 * i)) as u8))
    }
}
