// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The built-in players, and the options that `gtp` and `match` share.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use clap::{value_parser, Args, ValueEnum};
use kxo_core::engine::referee::Setting;
use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{BadRules, Cell, Player, Position, Rng, Rules, Side};

/// A day: longer than anyone waits for a move, and far from any overflow.
pub const MAX_TIME_MS: u64 = 86_400_000;

/// No game has more moves.
pub const MAX_DEPTH: u8 = 64;

/// How long negamax thinks without any limit, where it can't see to the end of the game.
const DEFAULT_NEGAMAX_TIME: Duration = Duration::from_secs(1);

/// The largest arena: 128 MiB.
const MAX_NODES: usize = 1 << 22;

/// The most that one iteration adds to a tree.
const NODES_AN_ITERATION: usize = 5;

/// Negamax's table on a board larger than the module's.
const LARGE_TABLE: usize = 16 * MODULE_ENTRIES;

/// As in the module.
pub const DEFAULT_ITERATIONS: u32 = Setting::MctsIterations.default();

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Algorithm {
    /// Monte Carlo tree search that proves what it can
    Mcts,
    /// Textbook Monte Carlo tree search
    Uct,
    /// Alpha-beta search with iterative deepening
    Negamax,
    /// Any legal move
    Random,
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uct => "uct",
            _ => self.player().name(),
        }
    }

    fn player(self) -> Player {
        match self {
            Self::Mcts | Self::Uct => Player::Mcts,
            Self::Negamax => Player::Negamax,
            Self::Random => Player::Random,
        }
    }
}

#[derive(Args, Clone, Copy, Debug)]
pub struct RulesArgs {
    /// Cells along one edge of the board, 3 to 8
    #[arg(long, value_name = "N", default_value_t = 4)]
    size: u8,
    /// Stones in a row that win [default: 3 up to 4x4, 4 up to 6x6, then 5]
    #[arg(long, value_name = "K")]
    goal: Option<u8>,
}

impl RulesArgs {
    pub fn rules(self) -> Result<Rules, BadRules> {
        self.with_size(self.size)
    }

    pub fn with_size(self, size: u8) -> Result<Rules, BadRules> {
        Rules::new(size, self.goal.unwrap_or(Rules::default_goal(size)))
    }
}

/// A search ends at the first limit that it reaches.
#[derive(Args, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Iterations a move, for mcts and uct [default without a time limit: 100000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub iterations: Option<u32>,
    /// Moves to look ahead, for negamax [default without a time limit: to the end up to 4x4, above
    /// that as far as 1 s allows]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=i64::from(MAX_DEPTH)))]
    pub depth: Option<u8>,
    /// Milliseconds a move
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_TIME_MS))]
    pub time_ms: Option<u64>,
}

/// A seed that differs from run to run, and is short enough to type again.
pub fn random_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}

/// A player with its limits and its memory.
pub struct BuiltIn {
    pub algorithm: Algorithm,
    limits: Limits,
    nodes: Vec<Node>,
    entries: Vec<Entry>,
}

impl BuiltIn {
    pub fn new(algorithm: Algorithm, limits: Limits, rules: Rules) -> Self {
        let mut built_in = Self {
            algorithm,
            limits,
            nodes: Vec::new(),
            entries: Vec::new(),
        };
        built_in.prepare(rules);
        built_in
    }

    /// Allocates for a board now, so that it takes nothing from the time for a move.
    pub fn prepare(&mut self, rules: Rules) {
        let large = rules.size() > 4;
        let iterations = self.limits.iterations.unwrap_or(u32::MAX) as usize;
        let whole_tree = iterations.min(MAX_NODES) * NODES_AN_ITERATION + 1;
        let (nodes, entries) = match self.algorithm {
            // It proves a small board long before that fills.
            Algorithm::Mcts if !large => (MODULE_NODES, 0),
            Algorithm::Mcts | Algorithm::Uct => (whole_tree.min(MAX_NODES), 0),
            Algorithm::Negamax if large => (0, LARGE_TABLE),
            Algorithm::Negamax => (0, MODULE_ENTRIES),
            Algorithm::Random => (0, 0),
        };
        self.nodes.resize(nodes, Node::default());
        self.entries.resize(entries, Entry::default());
    }

    /// The move for `position`, or `None` if the game is over. The search also ends when `budget`
    /// is spent or `stop` says so.
    pub fn choose(
        &mut self,
        position: Position,
        seed: u64,
        budget: Option<Duration>,
        stop: impl Fn() -> bool,
    ) -> Option<Cell> {
        let started = Instant::now();
        let (request, time) = self.plan(position, seed, budget);
        let memory = Memory {
            nodes: &mut self.nodes,
            entries: &mut self.entries,
        };
        let mut search = match self.algorithm {
            Algorithm::Uct => Search::plain_uct(&request, memory),
            _ => Search::new(&request, memory),
        }?;
        loop {
            if let Some(cell) = search.step() {
                return Some(cell);
            }
            if stop() || time.is_some_and(|time| started.elapsed() >= time) {
                return Some(search.best());
            }
        }
    }

    /// The search and its time. The defaults apply only where nothing else would end it.
    fn plan(
        &self,
        position: Position,
        seed: u64,
        budget: Option<Duration>,
    ) -> (Request, Option<Duration>) {
        let Limits {
            iterations,
            depth,
            time_ms,
        } = self.limits;
        let time = time_ms
            .map(Duration::from_millis)
            .into_iter()
            .chain(budget)
            .min();
        let [o, x] = Side::BOTH.map(|side| position.stones(side).0);
        let request = Request {
            position,
            player: self.algorithm.player(),
            iterations: iterations.unwrap_or(match time {
                Some(_) => u32::MAX,
                None => DEFAULT_ITERATIONS,
            }),
            depth: depth.unwrap_or(MAX_DEPTH),
            seed: Rng::mix(&[seed, o, x]),
        };
        let endless =
            request.player == Player::Negamax && depth.is_none() && position.rules().size() > 4;
        (request, time.or(endless.then_some(DEFAULT_NEGAMAX_TIME)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(
        algorithm: Algorithm,
        limits: Limits,
        size: u8,
        budget_ms: Option<u64>,
    ) -> (u32, u8, Option<u128>) {
        let position = Position::new(Rules::new(size, 3).unwrap(), Side::O);
        let player = BuiltIn::new(algorithm, limits, Rules::FOUR_BY_THREE);
        let (request, time) = player.plan(position, 0, budget_ms.map(Duration::from_millis));
        (
            request.iterations,
            request.depth,
            time.map(|time| time.as_millis()),
        )
    }

    #[test]
    fn uct_gets_room_for_its_whole_tree_up_to_the_limit() {
        let nodes = |iterations| {
            let limits = Limits {
                iterations,
                ..Limits::default()
            };
            BuiltIn::new(Algorithm::Uct, limits, Rules::FOUR_BY_THREE)
                .nodes
                .len()
        };
        assert_eq!(nodes(Some(100_000)), 500_001);
        assert_eq!(nodes(None) * size_of::<Node>(), 128 << 20);
    }

    #[test]
    fn the_tightest_limit_counts_and_defaults_fill_in() {
        let none = Limits::default();
        let timed = Limits {
            time_ms: Some(50),
            ..none
        };
        let shallow = Limits {
            depth: Some(2),
            ..none
        };
        assert_eq!(plan(Algorithm::Mcts, none, 8, None), (100_000, 64, None));
        assert_eq!(
            plan(Algorithm::Mcts, timed, 8, Some(70)),
            (u32::MAX, 64, Some(50))
        );
        assert_eq!(plan(Algorithm::Mcts, timed, 8, Some(20)).2, Some(20));
        assert_eq!(plan(Algorithm::Negamax, none, 4, None).2, None);
        assert_eq!(plan(Algorithm::Negamax, none, 5, None).2, Some(1000));
        assert_eq!(
            plan(Algorithm::Negamax, shallow, 5, None),
            (100_000, 2, None)
        );
    }
}
