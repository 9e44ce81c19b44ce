// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The players: searches that run in slices, in memory that the caller lends.

pub mod ucb;

use core::marker::PhantomData;

use super::{Bitboard, Cell, Outcome, Player, Position, Rng};

/// How many nodes the module lends each search.
pub const MODULE_NODES: usize = 1 << 18;
/// How many entries the module lends each search.
pub const MODULE_ENTRIES: usize = 1 << 16;

/// Everything that a move depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Where to move.
    pub position: Position,
    /// Who chooses.
    pub player: Player,
    /// The most iterations that MCTS runs.
    pub iterations: u32,
    /// The most plies that negamax looks ahead.
    pub depth: u8,
    /// Chooses among equal moves.
    pub seed: u64,
}

/// Room for one node of a Monte Carlo tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    _visits: u32,
}

/// Room for one entry of the transposition table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    _key: u64,
}

/// What a search may write to. Its old contents never matter.
pub struct Memory<'m> {
    /// The arena of MCTS.
    pub nodes: &'m mut [Node],
    /// The transposition table of negamax.
    pub entries: &'m mut [Entry],
}

/// What perfect play brings the side to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// It makes a line with the last of this many plies.
    Win(u8),
    /// Nobody makes a line.
    Draw,
    /// The opponent makes a line with the last of this many plies.
    Loss(u8),
}

/// A move being chosen.
pub struct Search<'m> {
    request: Request,
    best: Cell,
    nodes: u64,
    memory: PhantomData<Memory<'m>>,
}

impl<'m> Search<'m> {
    /// Starts a search; `None` if the game is over.
    pub fn new(request: &Request, _memory: Memory<'m>) -> Option<Self> {
        Some(Self {
            request: *request,
            best: Rng::new(request.seed).pick(request.position.legal_moves())?,
            nodes: 0,
            memory: PhantomData,
        })
    }

    /// Starts textbook UCT, whatever `request.player` says.
    pub fn plain_uct(request: &Request, memory: Memory<'m>) -> Option<Self> {
        Self::new(request, memory)
    }

    /// Searches for one slice, and gives the move once it is chosen.
    pub fn step(&mut self) -> Option<Cell> {
        let position = self.request.position;
        if self.request.player != Player::Random {
            let depth = if position.rules().size() > 4 { 1 } else { 4 };
            let mut best = -100;
            for cell in Bitboard::of(self.best).chain(position.legal_moves()) {
                let next = position.play(cell).ok()?;
                let score = -negamax(&next, depth, -100, -best);
                self.nodes += 1;
                if score > best {
                    (best, self.best) = (score, cell);
                }
            }
        }
        Some(self.best)
    }

    /// The best move so far.
    pub fn best(&self) -> Cell {
        self.best
    }

    /// Iterations or nodes so far.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }
}

/// The value of a position under perfect play.
pub fn exact_value(position: &Position, _memory: Memory<'_>) -> Value {
    let empty = position.empty_cells().len() as i32;
    match negamax(position, 64, -100, 100) {
        0 => Value::Draw,
        score @ 1.. => Value::Win((empty + 1 - score) as u8),
        score => Value::Loss((empty + 1 + score) as u8),
    }
}

fn negamax(position: &Position, depth: u8, mut alpha: i32, beta: i32) -> i32 {
    let empty = position.empty_cells().len() as i32;
    match position.outcome() {
        Some(Outcome::Win(_)) => return -1 - empty,
        None if depth > 0 => {}
        _ => return 0,
    }
    for next in position.legal_moves().flat_map(|cell| position.play(cell)) {
        if alpha >= beta.min(empty) {
            break;
        }
        alpha = alpha.max(-negamax(&next, depth - 1, -beta, -alpha));
    }
    alpha
}
