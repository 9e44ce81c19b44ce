// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Running the engine's searches in user space.
//!
//! The engine neither allocates nor reads a clock. A [`Searcher`] owns the memory that a search
//! borrows, and a [`Timed`] search keeps its time limit.

use std::task::Poll;
use std::time::{Duration, Instant};

use kxo_core::engine::rl::{Policy, Untrained, Weights};
use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, Solver, Value, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Player, Position, Rules};

/// The largest arena: 128 MiB.
const MAX_NODES: usize = 1 << 22;

/// The most nodes that one iteration adds to a tree.
const NODES_PER_ITERATION: usize = 5;

/// How much memory a search gets. A search that runs out of room may choose another move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// The length of the arena of a tree search.
    pub nodes: usize,
    /// The length of the transposition table.
    pub entries: usize,
}

impl Capacity {
    /// What the module lends, so that every player chooses the move that it would there.
    pub const MODULE: Self = Self {
        nodes: MODULE_NODES,
        entries: MODULE_ENTRIES,
    };

    /// What one player can use in searches of up to `iterations`.
    pub fn for_player(player: Player, rules: Rules, iterations: u32) -> Self {
        let large = rules.size() > 4;
        let whole_tree = (iterations as usize).min(MAX_NODES) * NODES_PER_ITERATION + 1;
        let (nodes, entries) = match player {
            // It proves a small board long before the module's arena fills.
            Player::Mcts if !large => (MODULE_NODES, 0),
            Player::Mcts | Player::Uct => (whole_tree.min(MAX_NODES), 0),
            Player::Negamax if large => (0, 16 * MODULE_ENTRIES),
            Player::Negamax => (0, MODULE_ENTRIES),
            _ => (0, 0),
        };
        Self { nodes, entries }
    }
}

/// An allocation of this many bytes failed.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("out of memory: the search cannot get {} MiB", .0.div_ceil(1 << 20))]
pub struct OutOfMemory(pub usize);

/// Like `vec![T::default(); len]`, which would abort the process if memory ran out.
pub fn try_vec<T: Clone + Default>(len: usize) -> Result<Vec<T>, OutOfMemory> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(len)
        .or(Err(OutOfMemory(len.saturating_mul(size_of::<T>()))))?;
    items.resize(len, T::default());
    Ok(items)
}

/// The memory for one search at a time. The default has none, which only makes searches weak.
#[derive(Default)]
pub struct Searcher {
    nodes: Vec<Node>,
    entries: Vec<Entry>,
}

impl Searcher {
    /// Allocates now, so that this takes nothing from the time for a move.
    pub fn new(capacity: Capacity) -> Result<Self, OutOfMemory> {
        Ok(Self {
            nodes: try_vec(capacity.nodes)?,
            entries: try_vec(capacity.entries)?,
        })
    }

    /// How much it has.
    pub fn capacity(&self) -> Capacity {
        Capacity {
            nodes: self.nodes.len(),
            entries: self.entries.len(),
        }
    }

    /// Lends the memory, for a caller that drives the engine itself.
    pub fn memory(&mut self) -> Memory<'_> {
        Memory {
            nodes: &mut self.nodes,
            entries: &mut self.entries,
        }
    }

    /// Starts choosing a move; `None` if the game is over.
    pub fn search(&mut self, request: &Request, limit: Duration) -> Option<Timed<Search<'_>>> {
        self.search_with(request, limit, &Untrained, Policy::Greedy)
    }

    /// Like [`search`](Self::search), but `rl` plays by these weights.
    pub fn search_with(
        &mut self,
        request: &Request,
        limit: Duration,
        weights: &impl Weights,
        policy: Policy,
    ) -> Option<Timed<Search<'_>>> {
        let started = Instant::now();
        let search = Search::with_weights(request, self.memory(), weights, policy)?;
        Some(Timed::new(search, started, limit))
    }

    /// Starts proving the value of a position.
    pub fn solve(&mut self, position: &Position, limit: Duration) -> Timed<Solver<'_>> {
        let started = Instant::now();
        Timed::new(Solver::new(position, self.memory()), started, limit)
    }
}

/// A search or a proof with a time limit. Only its own slices count, so a coroutine loses nothing
/// by yielding between them.
pub struct Timed<S> {
    inner: S,
    spent: Duration,
    limit: Duration,
}

impl<S> Timed<S> {
    fn new(inner: S, started: Instant, limit: Duration) -> Self {
        Self {
            inner,
            spent: started.elapsed(),
            limit,
        }
    }

    /// The time that it has taken so far.
    pub fn spent(&self) -> Duration {
        self.spent
    }

    /// Runs one slice. `Ready(None)` means that the time is up.
    fn slice<T>(&mut self, step: impl FnOnce(&mut S) -> Option<T>) -> Poll<Option<T>> {
        let started = Instant::now();
        let result = step(&mut self.inner);
        self.spent += started.elapsed();
        match result {
            None if self.spent < self.limit => Poll::Pending,
            _ => Poll::Ready(result),
        }
    }
}

impl Timed<Search<'_>> {
    /// Searches for one slice. When the time is up, the move is the best one so far.
    pub fn step(&mut self) -> Poll<Cell> {
        self.slice(Search::step).map(|_| self.inner.best())
    }

    /// Searches until the move is chosen, the time is up or `stop` returns true.
    pub fn finish(&mut self, stop: impl Fn() -> bool) -> Cell {
        while self.step().is_pending() && !stop() {}
        self.inner.best()
    }

    /// The iterations run, or the positions visited, so far.
    pub fn nodes(&self) -> u64 {
        self.inner.nodes()
    }
}

impl Timed<Solver<'_>> {
    /// Works on the proof for one slice. `Ready(None)` means that the time is up.
    pub fn step(&mut self) -> Poll<Option<Value>> {
        self.slice(Solver::step)
    }
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::Side;

    use super::*;

    #[test]
    fn uct_gets_room_for_its_whole_tree_up_to_the_limit() {
        let nodes = |n| Capacity::for_player(Player::Uct, Rules::FOUR_BY_THREE, n).nodes;
        assert_eq!(nodes(100_000), 500_001);
        assert_eq!(nodes(u32::MAX) * size_of::<Node>(), 128 << 20);
    }

    #[test]
    fn a_proof_without_time_stops_after_one_slice() {
        let mut searcher = Searcher::new(Capacity::MODULE).unwrap();
        let position = Position::new(Rules::new(8, 5).unwrap(), Side::O);
        let mut first_step = |limit| searcher.solve(&position, limit).step();
        assert_eq!(first_step(Duration::MAX), Poll::Pending);
        assert_eq!(first_step(Duration::ZERO), Poll::Ready(None));
    }
}
