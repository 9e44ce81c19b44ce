// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The built-in players, and the limits that `gtp` and `match` put on them.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use kxo_common::args::number;
use kxo_common::search::{Capacity, Searcher};
use kxo_core::engine::rl::Policy;
use kxo_core::engine::search::Request;
use kxo_core::engine::{Cell, Player, Position, Rng, Rules, Side};
use kxo_core::referee::Setting;
use kxo_rl::Learner;

/// A day: longer than anyone waits for a move, and far from any overflow.
pub const MAX_TIME_MS: u64 = 86_400_000;

/// The longest game has this many moves.
pub const MAX_DEPTH: u8 = 64;

/// How long negamax thinks without any limit, where it can't see to the end of the game.
const DEFAULT_NEGAMAX_TIME: Duration = Duration::from_secs(1);

/// The module's default.
pub const DEFAULT_ITERATIONS: u32 = Setting::MctsIterations.default();

/// A search ends at the first limit that it reaches.
#[derive(clap::Args, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Iterations a move, for mcts and uct [default without a time limit: 100000]
    #[arg(long, value_name = "N", value_parser = number(1..=u32::MAX))]
    pub iterations: Option<u32>,
    /// Moves to look ahead, for negamax [default without a time limit: to the end up to 4x4, above
    /// that as far as 1 s allows]
    #[arg(long, value_name = "N", value_parser = number(1..=MAX_DEPTH))]
    pub depth: Option<u8>,
    /// Milliseconds a move
    #[arg(long, value_name = "N", value_parser = number(1..=MAX_TIME_MS))]
    pub time_ms: Option<u64>,
}

/// A player with its limits and its memory.
pub struct BuiltIn {
    pub player: Player,
    limits: Limits,
    searcher: Searcher,
    /// What `rl` plays by. It learns nothing here, so that a match measures one fixed player.
    learner: Learner,
}

impl BuiltIn {
    pub fn new(
        player: Player,
        limits: Limits,
        weights: Option<&Path>,
        rules: Rules,
    ) -> Result<Self> {
        let mut built_in = Self {
            player,
            limits,
            searcher: Searcher::default(),
            learner: Learner::load_or_default(weights)?,
        };
        built_in.prepare(rules)?;
        Ok(built_in)
    }

    /// Allocates the memory for a board. After a failure, it still has what it had.
    pub fn prepare(&mut self, rules: Rules) -> Result<()> {
        kxo_rl::check_rules(self.player, rules)?;
        let iterations = self.limits.iterations.unwrap_or(u32::MAX);
        let capacity = Capacity::for_player(self.player, rules, iterations);
        if capacity != self.searcher.capacity() {
            self.searcher = Searcher::new(capacity)?;
        }
        Ok(())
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
        let (request, time) = self.plan(position, seed, budget);
        let limit = time.unwrap_or(Duration::MAX);
        let weights = self.learner.weights();
        let search = self
            .searcher
            .search_with(&request, limit, weights, Policy::Greedy);
        Some(search?.finish(stop))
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
            player: self.player,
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
        player: Player,
        limits: Limits,
        size: u8,
        budget_ms: Option<u64>,
    ) -> (u32, u8, Option<u128>) {
        let position = Position::new(Rules::new(size, 3).unwrap(), Side::O);
        let player = BuiltIn::new(player, limits, None, Rules::FOUR_BY_THREE).unwrap();
        let (request, time) = player.plan(position, 0, budget_ms.map(Duration::from_millis));
        (
            request.iterations,
            request.depth,
            time.map(|time| time.as_millis()),
        )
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
        assert_eq!(plan(Player::Mcts, none, 8, None), (100_000, 64, None));
        assert_eq!(
            plan(Player::Mcts, timed, 8, Some(70)),
            (u32::MAX, 64, Some(50))
        );
        assert_eq!(plan(Player::Mcts, timed, 8, Some(20)).2, Some(20));
        assert_eq!(plan(Player::Negamax, none, 4, None).2, None);
        assert_eq!(plan(Player::Negamax, none, 5, None).2, Some(1000));
        assert_eq!(plan(Player::Negamax, shallow, 5, None), (100_000, 2, None));
    }
}
