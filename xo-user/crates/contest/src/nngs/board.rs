// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The two games that the bridge carries, and their records.
//!
//! The server referees Go, and would capture our stones. So cell (c, r) of an m,n,k game is played
//! at point (2c, 2r) of a larger board, where no two stones touch, and we referee it ourselves.

use kxo_core::engine::{Position, Rules, Side};
use kxo_gtp::{Color, Move, Vertex};
use kxo_sgf::{Dialect, Ending, Game, Info};

use crate::convert;

/// The server's komi between equals, which we assume until it has told us.
pub const USUAL_KOMI: f64 = 6.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// So many in a row.
    Mnk(Rules),
    /// Real Go, on a board of this size.
    Go(u8),
}

impl Variant {
    /// The size of the engine's board.
    pub fn size(self) -> u8 {
        match self {
            Self::Mnk(rules) => rules.size(),
            Self::Go(size) => size,
        }
    }

    pub fn goal(self) -> Option<u8> {
        match self {
            Self::Mnk(rules) => Some(rules.goal()),
            Self::Go(_) => None,
        }
    }

    /// What bridges tell each other.
    pub fn terms(self) -> String {
        match self.goal() {
            Some(goal) => format!("kxo size {} goal {goal}", self.size()),
            None => format!("kxo size {} go", self.size()),
        }
    }

    /// The reverse of [`Self::terms`]; `None` for anything else that a player may say.
    pub fn from_terms(text: &str) -> Option<Self> {
        match text.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            ["kxo", "size", size, "go"] => size.parse().ok().map(Self::Go),
            ["kxo", "size", size, "goal", goal] => {
                Rules::new(size.parse().ok()?, goal.parse().ok()?)
                    .ok()
                    .map(Self::Mnk)
            }
            _ => None,
        }
    }

    pub fn server_size(self) -> u8 {
        self.spacing() * (self.size() - 1) + 1
    }

    pub fn encode(self, played: Move) -> Move {
        let Move::Stone(Vertex { column, row }) = played else {
            return played;
        };
        Move::Stone(Vertex {
            column: column * self.spacing(),
            row: row * self.spacing(),
        })
    }

    /// The engine's move for one of the server's; `None` for a point between the cells.
    pub fn decode(self, on_server: Move) -> Option<Move> {
        let Move::Stone(Vertex { column, row }) = on_server else {
            return Some(on_server);
        };
        let played = Move::Stone(Vertex {
            column: column / self.spacing(),
            row: row / self.spacing(),
        });
        (self.encode(played) == on_server).then_some(played)
    }

    fn spacing(self) -> u8 {
        match self {
            Self::Mnk(_) => 2,
            Self::Go(_) => 1,
        }
    }
}

/// The game so far, in the engine's coordinates.
pub struct Board {
    pub info: Info,
    pub komi: f64,
    size: u8,
    /// Every move that the server has counted, Black's first.
    moves: Vec<Move>,
    /// Our own referee, except in Go.
    mnk: Option<Game>,
}

impl Board {
    pub fn new(variant: Variant, players: [String; 2]) -> Self {
        Self {
            info: Info {
                players,
                ..Info::default()
            },
            komi: USUAL_KOMI,
            size: variant.size(),
            moves: Vec::new(),
            mnk: match variant {
                Variant::Mnk(rules) => Some(Game::new(Position::new(rules, Side::O))),
                Variant::Go(_) => None,
            },
        }
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    pub fn to_move(&self) -> Color {
        mover(self.moves.len())
    }

    /// The result by our own referee.
    pub fn verdict(&self) -> Option<Ending> {
        self.mnk.as_ref()?.position().outcome().map(Ending::from)
    }

    /// Why the next move may not be this, as far as we can tell.
    pub fn objection(&self, played: Move) -> Option<String> {
        match (played, self.mnk.as_ref().map(Game::position)) {
            (Move::Stone(at), _) if !at.is_on(self.size) => {
                Some(format!("{at} is not on the board"))
            }
            (Move::Stone(at), Some(position)) => {
                Some(position.play(convert::cell(at)?).err()?.to_string())
            }
            (Move::Pass, Some(position)) if position.outcome().is_none() => {
                Some("it passed".into())
            }
            _ => None,
        }
    }

    /// Adds a move to which there is no objection.
    pub fn push(&mut self, played: Move) {
        let side = convert::side(self.to_move());
        if let (Some(game), Move::Stone(at)) = (&mut self.mnk, played) {
            game.play(side, convert::cell(at))
                .expect("there was no objection");
        }
        self.moves.push(played);
    }

    /// One stone of each of `color`'s groups among the `dead`: the server removes a whole group.
    pub fn groups(&self, color: Color, mut dead: Vec<Vertex>) -> Vec<Vertex> {
        let owner = |at| {
            self.moves
                .iter()
                .rposition(|&played| played == Move::Stone(at))
                .map(mover)
        };
        dead.retain(|&at| owner(at) == Some(color));
        let mut groups = Vec::new();
        while let Some(first) = dead.pop() {
            groups.push(first);
            let mut unexplored = vec![first];
            while let Some(stone) = unexplored.pop() {
                let touches = |at: &Vertex| {
                    at.column.abs_diff(stone.column) + at.row.abs_diff(stone.row) <= 1
                };
                unexplored.extend(dead.iter().copied().filter(touches));
                dead.retain(|at| !touches(at));
            }
        }
        groups
    }

    pub fn to_sgf(&self, dialect: Dialect) -> String {
        if let Some(mut game) = self.mnk.clone() {
            game.info = self.info.clone();
            return game.to_sgf(dialect);
        }
        let moves = self.moves.iter().enumerate().map(|(number, played)| {
            let at = match played {
                Move::Stone(at) => Some((at.column, at.row)),
                _ => None,
            };
            (convert::side(mover(number)), at)
        });
        kxo_sgf::go_to_sgf(&self.info, self.size, self.komi, moves)
    }
}

fn mover(number: usize) -> Color {
    [Color::Black, Color::White][number % 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_board_is_spread_over_fifteen_lines_without_an_i() {
        let variant = Variant::Mnk(Rules::new(8, 5).unwrap());
        assert_eq!(variant.server_size(), 15);
        for (cell, point) in [("A1", "A1"), ("D2", "G3"), ("E1", "J1"), ("H8", "P15")] {
            assert_eq!(variant.encode(cell.parse().unwrap()).to_string(), point);
            assert_eq!(variant.decode(point.parse().unwrap()), cell.parse().ok());
        }
        assert_eq!(variant.decode("A2".parse().unwrap()), None);
    }

    #[test]
    fn each_dead_group_of_ours_is_named_once() {
        let mut board = Board::new(Variant::Go(5), Default::default());
        let stones = ["A1", "B1", "A3", "C1", "A2", "D1", "E5"].map(|at| at.parse().unwrap());
        stones
            .into_iter()
            .for_each(|at| board.push(Move::Stone(at)));
        assert_eq!(
            board.groups(Color::Black, stones.into()),
            [stones[6], stones[4]]
        );
    }
}
