// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What a record says about a game besides its moves.

use std::fmt;

use kxo_core::engine::{Outcome, Side};

/// The game information. Empty text is left out of the file; control characters become spaces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Info {
    /// The game's title, such as `game 7` (`GN`).
    pub name: String,
    /// The players, by [`Side::index`] (`PB` and `PW`).
    pub players: [String; 2],
    /// The result (`RE`). If this is `None`, a finished board supplies it when the game is written.
    pub ending: Option<Ending>,
    /// A remark, such as the reason for a forfeit (`GC`).
    pub comment: String,
}

/// How a game ended. Each side named is the winner. It displays as SGF and GTP write it: `B+R`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// Nobody won.
    Draw,
    /// Won on the board.
    Line(Side),
    /// Won by this many points, as in Go.
    Points(Side, f64),
    /// The opponent resigned.
    Resignation(Side),
    /// The opponent ran out of time.
    Time(Side),
    /// The opponent broke the rules.
    Forfeit(Side),
}

impl Ending {
    /// Who won, unless it is a draw.
    pub fn winner(self) -> Option<Side> {
        match self {
            Self::Draw => None,
            Self::Line(side)
            | Self::Points(side, _)
            | Self::Resignation(side)
            | Self::Time(side)
            | Self::Forfeit(side) => Some(side),
        }
    }

    /// The ending in a value of `RE`; `None` for `Void`, `?` and the like.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        let (winner, how) = match text.split_once('+') {
            Some(("B", how)) => (Side::O, how),
            Some(("W", how)) => (Side::X, how),
            _ => return matches!(&*text, "0" | "DRAW").then_some(Self::Draw),
        };
        Some(match how {
            "R" | "RESIGN" => Self::Resignation(winner),
            "T" | "TIME" => Self::Time(winner),
            "F" | "FORFEIT" => Self::Forfeit(winner),
            _ => match how.parse::<f64>() {
                Ok(points) if points.is_finite() => Self::Points(winner, points),
                _ => Self::Line(winner),
            },
        })
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Win(side) => Self::Line(side),
            Outcome::Draw => Self::Draw,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Draw => write!(f, "0"),
            Self::Line(side) => write!(f, "{}+", letter(side)),
            Self::Points(side, points) => write!(f, "{}+{points}", letter(side)),
            Self::Resignation(side) => write!(f, "{}+R", letter(side)),
            Self::Time(side) => write!(f, "{}+T", letter(side)),
            Self::Forfeit(side) => write!(f, "{}+F", letter(side)),
        }
    }
}

/// SGF's name for a side.
pub(crate) fn letter(side: Side) -> char {
    ['B', 'W'][side.index()]
}

/// The text as one line that is safe to print.
pub(crate) fn one_line(text: &str) -> String {
    text.replace("\r\n", " ").replace(char::is_control, " ")
}
