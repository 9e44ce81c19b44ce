// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the screen needs of a game, wherever it is played.

use anyhow::Result;
use kxo_core::engine::{Cell, Outcome, Position, Side};
use kxo_terminal::event_loop::Wake;

use crate::ai::Ais;

/// Where a person plays: at a table of the module, or in this process.
pub trait Game {
    /// The game to show.
    fn standing(&self) -> Standing;

    /// The AIs of this process, for hints.
    fn ais(&self) -> &Ais;

    /// Plays your move, which is legal and due.
    fn play(&mut self, cell: Cell) -> Result<()>;

    /// Whether moves can be taken back at all.
    fn can_undo(&self) -> bool {
        false
    }

    /// Takes back your last move, or says why not.
    fn undo(&mut self) -> Result<(), &'static str> {
        Err("Undo needs --user")
    }

    /// Goes on to the next game.
    fn next_game(&mut self) -> Result<()>;

    /// Gives the AIs a turn, takes in the other side's moves, and tells whether anything changed.
    fn update(&mut self) -> Result<bool>;

    /// What should wake the loop for the next `update`.
    fn wake(&self) -> Wake<'_>;

    /// Calls `stop`, which returns after Ctrl-Z and `fg`.
    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        stop()
    }
}

#[derive(Clone)]
pub struct Standing {
    pub you: Side,
    /// Where the game is, such as `Table 0 · game 7`.
    pub title: String,
    pub opponent: String,
    pub position: Position,
    pub last: Option<Cell>,
    /// How it has ended, if you took part in it.
    pub outcome: Option<Outcome>,
    /// Why nobody can move in an unfinished game.
    pub held_up: Option<&'static str>,
    /// The other program, once it has owed its move for a second.
    pub late_opponent: Option<String>,
    pub score: Score,
}

impl Standing {
    pub fn is_your_move(&self) -> bool {
        self.outcome.is_none() && self.position.to_move() == self.you && self.held_up.is_none()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Score {
    pub won: u32,
    pub drawn: u32,
    pub lost: u32,
}

impl Score {
    /// The score with one more game, if that has ended.
    pub fn with(mut self, outcome: Option<Outcome>, you: Side) -> Self {
        match outcome {
            Some(Outcome::Win(side)) if side == you => self.won += 1,
            Some(Outcome::Win(_)) => self.lost += 1,
            Some(Outcome::Draw) => self.drawn += 1,
            None => {}
        }
        self
    }
}
