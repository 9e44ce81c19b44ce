// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The players: four that move, and the dealer, who adds tiles.

mod budget;
mod dealer;
mod evaluation;
mod expectimax;
mod flat;
mod playout;
#[cfg(test)]
mod tests;
mod uct;

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::LazyLock;
use std::time::Duration;

use clap::ValueEnum;
use kxo_core::engine::Rng;

pub use budget::Budget;
use budget::{thread_time, Meter};
pub use dealer::Deal;

use crate::board::{Board, Direction};

/// Each legal move with its value. More is better.
type Values = Vec<(Direction, f32)>;

/// A way to choose moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Strategy {
    /// Monte Carlo tree search over moves and new tiles, with no evaluation
    Uct,
    /// The same random playouts, without a tree
    Flat,
    /// Any legal move
    Random,
    /// A full-width search with an evaluation: the strongest
    Expectimax,
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        f.write_str(value.get_name())
    }
}

/// The player who moves. It remembers nothing from one move to the next.
#[derive(Clone, Copy, Debug)]
pub struct Mover {
    pub strategy: Strategy,
    pub budget: Budget,
}

/// What a [`Mover`] thinks of a board.
#[derive(Clone, Debug)]
pub struct Advice {
    pub best: Direction,
    values: Values,
    /// The CPU time that it took.
    pub time: Duration,
    /// With more memory, the search might have chosen another move.
    pub out_of_memory: bool,
}

impl Advice {
    /// `None` for an illegal move.
    pub fn value(&self, direction: Direction) -> Option<f32> {
        let found = self.values.iter().find(|(way, _)| *way == direction);
        found.map(|&(_, value)| value)
    }
}

impl Mover {
    /// Thinks until the budget is spent or `cancel` is set. Returns `None` if no move is legal.
    pub fn advise(self, board: Board, mut rng: Rng, cancel: &AtomicBool) -> Option<Advice> {
        // Tables are filled on first use, which must not come out of the first move's time.
        board.moves().next()?;
        if self.strategy == Strategy::Expectimax {
            LazyLock::force(&evaluation::LINES);
        }

        let started = thread_time();
        let meter = Meter::start(self.budget, cancel);
        let (values, out_of_memory) = match self.strategy {
            Strategy::Uct => uct::values(board, meter, &mut rng),
            Strategy::Flat => (flat::values(board, meter, &mut rng), false),
            Strategy::Random => (draw_lots(board, &mut rng), false),
            Strategy::Expectimax => (expectimax::values(board, meter), false),
        };
        let &(best, _) = values.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let time = thread_time() - started;
        Some(Advice {
            best,
            values,
            time,
            out_of_memory,
        })
    }
}

impl fmt::Display for Mover {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let strategy = self.strategy;
        match self.budget {
            _ if strategy == Strategy::Random => write!(f, "{strategy}"),
            Budget::Time(time) => write!(f, "{strategy}, {} ms a move", time.as_millis()),
            Budget::Iterations(1) => write!(f, "{strategy}, 1 iteration a move"),
            Budget::Iterations(count) => write!(f, "{strategy}, {count} iterations a move"),
        }
    }
}

/// A random value from 0 to 100 for each legal move.
fn draw_lots(board: Board, rng: &mut Rng) -> Values {
    let mut lot = || rng.below(1_000_000) as f32 / 10_000.0;
    board.moves().map(|(way, _)| (way, lot())).collect()
}
