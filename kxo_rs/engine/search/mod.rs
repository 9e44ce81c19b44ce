// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The players: searches that run in slices, in memory that the caller lends.
//!
//! A [`Search`] does about a fifth of a millisecond of work with each [`step`](Search::step).
//! Between steps the module yields the CPU, the client reads the keyboard, and a caller with a
//! time limit looks at its clock. The move depends only on the [`Request`] and on the lengths of
//! the [`Memory`].
//!
//! ```
//! use kxo_core::engine::search::{Memory, Node, Request, Search};
//! use kxo_core::engine::{Player, Position, Rules, Side};
//!
//! let request = Request {
//!     position: Position::new(Rules::FOUR_BY_THREE, Side::O),
//!     player: Player::Mcts,
//!     iterations: 100_000,
//!     depth: 16,
//!     seed: 1,
//! };
//! let nodes = &mut vec![Node::default(); 10_000];
//! let mut search = Search::new(&request, Memory { nodes, entries: &mut [] }).unwrap();
//! while search.step().is_none() {}
//! assert!(request.position.play(search.best()).is_ok());
//! ```

mod board;
mod mcts;
mod negamax;
mod outlook;
mod playout;
mod probe;
mod random;
mod root;
mod solver;
mod symmetry;
mod transpositions;
mod tree;
pub mod ucb;
mod uct;

pub use solver::{exact_value, Solver, Value};
pub use symmetry::images;
pub use transpositions::Entry;
pub use tree::Node;

use super::rl::{self, Policy, Untrained, Weights};
use super::{Cell, Player, Position};
use mcts::Mcts;
use negamax::Negamax;
use random::Random;
use root::Root;
use uct::Uct;

/// How many nodes the module lends each search: 4 MiB.
pub const MODULE_NODES: usize = 1 << 17;
/// How many entries the module lends each search: 1.5 MiB.
pub const MODULE_ENTRIES: usize = 1 << 16;

/// Everything that a move depends on, apart from the weights of [`Player::Rl`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Where to move.
    pub position: Position,
    /// Who chooses.
    pub player: Player,
    /// The most iterations that `mcts` and `uct` run. They stop at `i32::MAX` in any case.
    pub iterations: u32,
    /// How many plies negamax looks ahead, not counting forced moves. 0 counts as 1.
    pub depth: u8,
    /// Chooses among equal moves.
    pub seed: u64,
}

/// What a search may write to. Its old contents never matter, and any lengths will do: too little
/// makes MCTS weaker and negamax slower.
pub struct Memory<'m> {
    /// The arena of MCTS. It never fills if it has five nodes for each iteration, and one more.
    pub nodes: &'m mut [Node],
    /// The transposition table of negamax.
    pub entries: &'m mut [Entry],
}

/// What every player does.
trait Engine {
    /// Works for one slice, and says whether the move is chosen.
    fn step(&mut self) -> bool;

    /// The best move so far, which is legal even before the first step.
    fn best(&self) -> Cell;

    /// How much work has been done.
    fn nodes(&self) -> u64;
}

#[allow(clippy::large_enum_variant)] // There is no heap to box a variant on.
enum AnyEngine<'m> {
    Mcts(Mcts<'m>),
    Negamax(Negamax<'m>),
    Random(Random),
    Uct(Uct<'m>),
}

/// Evaluates `$body` with `$engine` bound to whichever engine `$any` holds.
macro_rules! with_engine {
    ($any:expr, $engine:ident => $body:expr) => {
        match $any {
            AnyEngine::Mcts($engine) => $body,
            AnyEngine::Negamax($engine) => $body,
            AnyEngine::Random($engine) => $body,
            AnyEngine::Uct($engine) => $body,
        }
    };
}

/// A move being chosen.
pub struct Search<'m>(AnyEngine<'m>);

// The module keeps one on its stack.
const _: () = assert!(core::mem::size_of::<Search<'_>>() <= 1200);

impl<'m> Search<'m> {
    /// Starts a search; `None` if the game is over. [`Player::Rl`] plays untrained.
    pub fn new(request: &Request, memory: Memory<'m>) -> Option<Self> {
        Self::with_weights(request, memory, &Untrained, Policy::Greedy)
    }

    /// Like [`new`](Self::new), but [`Player::Rl`] plays by these weights. It reads them only
    /// during this call. On a board that it can't learn, it plays at random.
    pub fn with_weights(
        request: &Request,
        memory: Memory<'m>,
        weights: &impl Weights,
        policy: Policy,
    ) -> Option<Self> {
        let root = Root::new(request)?;
        Some(Self(match request.player {
            Player::Mcts => match Mcts::new(request, &root, memory.nodes) {
                Some(mcts) => AnyEngine::Mcts(mcts),
                None => AnyEngine::Random(Random(root.any_move)),
            },
            Player::Negamax => AnyEngine::Negamax(Negamax::new(request, &root, memory.entries)),
            Player::Random => AnyEngine::Random(Random::new(request)?),
            Player::Uct => {
                let random = Random::new(request)?;
                Uct::new(request, random.best(), memory.nodes)
                    .map_or(AnyEngine::Random(random), AnyEngine::Uct)
            }
            Player::Rl => match rl::choose(weights, &request.position, policy, request.seed) {
                Some(cell) => AnyEngine::Random(Random(cell)),
                None => AnyEngine::Random(Random::new(request)?),
            },
        }))
    }

    /// Searches for one slice, and gives the move once it is chosen.
    pub fn step(&mut self) -> Option<Cell> {
        let finished = with_engine!(&mut self.0, engine => engine.step());
        finished.then(|| self.best())
    }

    /// The best move so far, which is always legal.
    pub fn best(&self) -> Cell {
        with_engine!(&self.0, engine => engine.best())
    }

    /// The iterations of MCTS, or the positions that negamax has visited, so far.
    pub fn nodes(&self) -> u64 {
        with_engine!(&self.0, engine => engine.nodes())
    }
}
