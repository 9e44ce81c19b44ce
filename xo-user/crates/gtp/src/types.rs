// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Colours, vertices and moves. They parse from any letter case and display as GTP writes them.

use std::fmt;
use std::str::FromStr;

/// Go skips the letter I.
const COLUMNS: &[u8; 25] = b"ABCDEFGHJKLMNOPQRSTUVWXYZ";

/// The text is not what was expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("syntax error")]
pub struct SyntaxError;

/// One of the two players.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Color {
    /// Usually moves first.
    Black,
    /// Usually moves second.
    White,
}

/// A point of the board. A1, at the bottom left, is column 0 and row 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vertex {
    /// From 0 to 24.
    pub column: u8,
    /// From 0 to 24.
    pub row: u8,
}

/// What a player does with its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// It places a stone.
    Stone(Vertex),
    /// It leaves the board as it is.
    Pass,
    /// It gives up.
    Resign,
}

impl Color {
    /// The opponent.
    pub fn other(self) -> Self {
        match self {
            Self::Black => Self::White,
            Self::White => Self::Black,
        }
    }
}

impl Vertex {
    /// The largest board whose points have names.
    pub const MAX_SIZE: u8 = COLUMNS.len() as u8;

    /// Every point of a board, row by row from A1.
    pub fn all(size: u8) -> impl Iterator<Item = Self> {
        (0..size).flat_map(move |row| (0..size).map(move |column| Self { column, row }))
    }

    /// Whether a board of this size has the point.
    pub fn is_on(self, size: u8) -> bool {
        self.column < size && self.row < size
    }
}

pub(crate) fn column_letter(column: u8) -> char {
    COLUMNS.get(usize::from(column)).map_or('?', |&c| c.into())
}

impl FromStr for Color {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        match &*text.to_ascii_lowercase() {
            "b" | "black" => Ok(Self::Black),
            "w" | "white" => Ok(Self::White),
            _ => Err(SyntaxError),
        }
    }
}

impl FromStr for Vertex {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let [letter, b'1'..=b'9', ..] = text.as_bytes() else {
            return Err(SyntaxError);
        };
        let column = COLUMNS.iter().position(|c| c.eq_ignore_ascii_case(letter));
        let column = column.ok_or(SyntaxError)? as u8;
        match text[1..].parse() {
            Ok(row @ 1..=Self::MAX_SIZE) => Ok(Self {
                column,
                row: row - 1,
            }),
            _ => Err(SyntaxError),
        }
    }
}

impl FromStr for Move {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        match &*text.to_ascii_lowercase() {
            "pass" => Ok(Self::Pass),
            "resign" => Ok(Self::Resign),
            vertex => vertex.parse().map(Self::Stone),
        }
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["black", "white"][*self as usize])
    }
}

impl fmt::Display for Vertex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            column_letter(self.column),
            u16::from(self.row) + 1
        )
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stone(vertex) => vertex.fmt(f),
            Self::Pass => f.write_str("pass"),
            Self::Resign => f.write_str("resign"),
        }
    }
}
