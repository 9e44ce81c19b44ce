// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The positions on which a learner is scored. The solver judges them, and nothing learns from them.

use kxo_core::engine::rl::Policy;
use kxo_core::engine::search::{exact_value, Entry, Memory, Value};
use kxo_core::engine::{Bitboard, Position, Rng, Rules, Side};

use crate::Learner;

/// The engines' benchmark draws the same positions from this seed.
const SEED: u64 = 2026;

/// The length of the solver's transposition table, which is ample for 4x4.
const ENTRIES: usize = 1 << 12;

/// Positions from random play in which some move throws the result away: it turns a win into less,
/// or a draw into a loss. They are always the same, and in the same order.
pub struct TestSet {
    rules: Rules,
    rng: Rng,
    entries: Vec<Entry>,
    /// Each position, with the moves that throw its result away.
    positions: Vec<(Position, Bitboard)>,
}

impl TestSet {
    /// A set with no position yet.
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            rng: Rng::new(SEED),
            entries: vec![Entry::default(); ENTRIES],
            positions: Vec::new(),
        }
    }

    /// The positions so far, each with the moves that throw its result away.
    pub fn positions(&self) -> &[(Position, Bitboard)] {
        &self.positions
    }

    /// Adds positions until there are `len`.
    pub fn grow_to(&mut self, len: usize) {
        while self.positions.len() < len {
            let stones = self.rng.below(self.rules.cells().len());
            let position = loop {
                if let Some(position) = self.random_position(stones) {
                    break position;
                }
            };
            let mistakes = self.mistakes(&position);
            if !mistakes.is_empty() {
                self.positions.push((position, mistakes));
            }
        }
    }

    /// The share of the positions, from 0 to 1, in which `learner` throws the result away.
    pub fn error_rate(&self, learner: &Learner) -> f64 {
        let errs = |(seed, (position, mistakes)): &(u64, &(Position, Bitboard))| {
            let cell = learner.choose(position, Policy::Greedy, *seed);
            cell.is_some_and(|cell| mistakes.contains(cell))
        };
        let errors = (0..).zip(&self.positions).filter(errs).count();
        errors as f64 / self.positions.len().max(1) as f64
    }

    /// Plays this many random moves that don't end the game. `None` if it runs out of them.
    fn random_position(&mut self, stones: u32) -> Option<Position> {
        let mut position = Position::new(self.rules, Side::BOTH[self.rng.below(2) as usize]);
        for _ in 0..stones {
            let next = position.legal_moves().flat_map(|cell| position.play(cell));
            let quiet: Vec<_> = next.filter(|next| next.outcome().is_none()).collect();
            position = *quiet.get(self.rng.below(quiet.len() as u32) as usize)?;
        }
        Some(position)
    }

    fn mistakes(&mut self, position: &Position) -> Bitboard {
        // Only the result counts, and not how soon it comes.
        let mut result = |position: &Position| {
            let (nodes, entries) = (&mut [], &mut self.entries[..]);
            exact_value(position, Memory { nodes, entries }).cmp(&Value::Draw)
        };
        let best = result(position);
        let is_mistake = |&cell: &_| {
            let next = position.play(cell);
            next.is_ok_and(|next| result(&next).reverse() != best)
        };
        let mistakes = position.legal_moves().filter(is_mistake);
        mistakes.fold(Bitboard::EMPTY, |set, cell| set | Bitboard::of(cell))
    }
}
