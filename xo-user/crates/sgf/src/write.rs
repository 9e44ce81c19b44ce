// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Writing SGF. A game takes one line, and games written one after another form a collection.

use kxo_core::engine::{Cell, Side};

use crate::info::{letter, one_line};
use crate::scan::swallowed_property;
use crate::{Ending, Game, Info};

/// Which programs a file is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// With `GM[4]`, SGF's number for games of stones in a row.
    Standard,
    /// Without `GM`: GoGui refuses a file that names any game but Go.
    GoGui,
}

impl Dialect {
    /// The dialect that a `gogui` option asks for.
    pub fn new(gogui: bool) -> Self {
        match gogui {
            true => Self::GoGui,
            false => Self::Standard,
        }
    }
}

impl Game {
    /// The game as one line of SGF, newline included.
    pub fn to_sgf(&self, dialect: Dialect) -> String {
        let start = self.start();
        let (size, goal) = (start.rules().size(), start.rules().goal());
        let column_and_row = |cell: Cell| (cell.column(), cell.row());

        let game_type = match dialect {
            Dialect::Standard => "GM[4]",
            Dialect::GoGui => "",
        };
        let mut sgf = format!("(;FF[4]{game_type}CA[UTF-8]SZ[{size}]RU[mnk k={goal}]");
        let on_the_board = self.position().outcome().map(Ending::from);
        sgf += &info_properties(&self.info, self.info.ending.or(on_the_board));
        for side in Side::BOTH {
            let stones = start.stones(side).map(column_and_row);
            let points: String = stones.map(|stone| point(Some(stone), size)).collect();
            if !points.is_empty() {
                sgf += &format!("A{}{points}", letter(side));
            }
        }
        if self.moves().is_empty() && start.to_move() == Side::X {
            sgf += "PL[W]";
        }
        let moves = self.moves().iter();
        sgf + &nodes(moves.map(|m| (m.side, m.cell.map(column_and_row))), size)
    }
}

/// A game of Go as one line of SGF. A move is a side and, unless it passes, a column and a row,
/// counted from 0 at the bottom left.
///
/// # Panics
///
/// If `size` is over 26 or a move is off the board.
pub fn go_to_sgf(
    info: &Info,
    size: u8,
    komi: f64,
    moves: impl IntoIterator<Item = (Side, Option<(u8, u8)>)>,
) -> String {
    format!(
        "(;FF[4]GM[1]CA[UTF-8]SZ[{size}]RU[Japanese]KM[{komi}]{}{}",
        info_properties(info, info.ending),
        nodes(moves, size),
    )
}

fn info_properties(info: &Info, ending: Option<Ending>) -> String {
    let result = ending.map(|ending| ending.to_string()).unwrap_or_default();
    let [black, white] = &info.players;
    let properties = [
        ("GN", &info.name),
        ("PB", black),
        ("PW", white),
        ("RE", &result),
        ("GC", &info.comment),
    ];
    properties
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .fold(String::new(), |all, (name, text)| {
            all + name + "[" + &escape(text) + "]"
        })
}

fn escape(text: &str) -> String {
    let escaped = one_line(text).replace('\\', r"\\").replace(']', r"\]");
    match swallowed_property(&escaped) {
        // The reader would take this text for a damaged file.
        Some(_) => escaped.replace('[', r"\["),
        None => escaped,
    }
}

/// One node a move, and the end of the game tree.
fn nodes(moves: impl IntoIterator<Item = (Side, Option<(u8, u8)>)>, size: u8) -> String {
    let node = |(side, at)| format!(";{}{}", letter(side), point(at, size));
    moves.into_iter().map(node).collect::<String>() + ")\n"
}

fn point(at: Option<(u8, u8)>, size: u8) -> String {
    let Some((column, row)) = at else {
        return "[]".into();
    };
    assert!(size <= 26 && column < size && row < size, "off the board");
    let [x, y] = [column, size - 1 - row].map(|n| char::from(b'a' + n));
    format!("[{x}{y}]")
}
