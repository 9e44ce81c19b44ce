// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What [`serve`](crate::serve) needs of a player.

use std::fmt;

use crate::{Color, Move, TimeLeft, Vertex};

/// A game and a way of playing it.
///
/// Either colour may be asked to move at any time. Vertices are always on the board.
pub trait Engine {
    /// The game's name for GoGui, in one word.
    const GAME: &'static str;
    /// How `showboard` draws a black and a white stone.
    const STONES: [char; 2] = ['X', 'O'];
    /// Further commands, which go to [`Engine::extension`]. They may replace standard ones.
    const EXTENSIONS: &'static [&'static str] = &[];

    /// The engine's name.
    fn name(&self) -> String;

    /// Its version.
    fn version(&self) -> String {
        String::new()
    }

    /// Starts a game on an empty board, or changes nothing and says `false` to the size.
    fn reset(&mut self, size: u8) -> bool;

    /// Learns the points that White gets for moving second.
    fn komi(&mut self, _points: f64) {}

    /// Learns, before each [`Engine::generate`], the time that the mover has: `None` if unlimited.
    fn clock(&mut self, _left: Option<TimeLeft>) {}

    /// Chooses a move without playing it. Once the game has a score, it isn't asked.
    fn generate(&mut self, color: Color) -> Move;

    /// Whether `color` may place a stone here. Once the game has a score, it isn't asked.
    fn legal(&self, _color: Color, vertex: Vertex) -> bool {
        self.board().stone_at(vertex).is_none()
    }

    /// Places a legal stone, or passes (`None`).
    fn play(&mut self, color: Color, vertex: Option<Vertex>);

    /// Takes back the last stone or pass, or says `false` if it can't.
    fn undo(&mut self) -> bool {
        false
    }

    /// The game as it stands.
    fn board(&self) -> Board;

    /// The result, once the game is over.
    fn score(&self) -> Option<Score>;

    /// Answers one of [`Engine::EXTENSIONS`] with a success or a failure.
    fn extension(&mut self, _name: &str, _arguments: &[&str]) -> Result<String, String> {
        Err("unknown command".into())
    }
}

/// The stones of a game.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Board {
    /// Points along one edge.
    pub size: u8,
    /// Whose turn it is, or would be.
    pub to_move: Color,
    /// The stones, in any order.
    pub stones: Vec<(Color, Vertex)>,
}

impl Board {
    /// The colour of the stone on a point.
    pub fn stone_at(&self, vertex: Vertex) -> Option<Color> {
        let stone = self.stones.iter().find(|&&(_, at)| at == vertex);
        stone.map(|&(color, _)| color)
    }
}

/// The result of a finished game. It displays as `final_score` gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Score {
    /// This colour won by this many points: 1 in a game without points.
    Win(Color, f64),
    /// Nobody won.
    Draw,
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Win(Color::Black, points) => write!(f, "B+{points}"),
            Self::Win(Color::White, points) => write!(f, "W+{points}"),
            Self::Draw => write!(f, "0"),
        }
    }
}
