// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A cell of the board and its name.

use core::fmt;

/// A cell such as B2, on a board of any size.
///
/// Rows are eight bits apart whatever the size, so a cell has one name and one bit everywhere.
/// The module's interface numbers the 4x4 cells 0 to 15 instead: see [`Cell::nibble`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u8);

impl Cell {
    /// The cell in this column and row, both from 0 to 7.
    pub const fn new(column: u8, row: u8) -> Option<Self> {
        if column < 8 && row < 8 {
            Some(Self(row * 8 + column))
        } else {
            None
        }
    }

    /// The cell with this name, in either letter case.
    pub fn parse(name: &str) -> Option<Self> {
        match *name.as_bytes() {
            [letter, digit] => Self::new(
                letter.to_ascii_uppercase().wrapping_sub(b'A'),
                digit.wrapping_sub(b'1'),
            ),
            _ => None,
        }
    }

    /// The cell at this bit of a bitboard. Only the low six bits of `bit` count.
    #[inline]
    pub const fn from_bit(bit: u32) -> Self {
        Self((bit % 64) as u8)
    }

    /// The 4x4 cell with this number. Only the low four bits of `nibble` count.
    pub const fn from_nibble(nibble: u8) -> Self {
        Self(nibble / 4 % 4 * 8 + nibble % 4)
    }

    /// The cell's bit in a bitboard.
    #[inline]
    pub const fn bit(self) -> u32 {
        self.0 as u32
    }

    /// The number of a cell of the 4x4 board: A1 is 0, B1 is 1, D4 is 15.
    pub const fn nibble(self) -> u8 {
        self.row() % 4 * 4 + self.column() % 4
    }

    /// 0 for column A.
    #[inline]
    pub const fn column(self) -> u8 {
        self.0 % 8
    }

    /// 0 for row 1.
    #[inline]
    pub const fn row(self) -> u8 {
        self.0 / 8
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", char::from(b'A' + self.column()), self.row() + 1)
    }
}
