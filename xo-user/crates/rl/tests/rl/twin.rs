// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The learner's rule in `f64`, to show what fixed point costs. It shares only the game's rules.

use kxo_core::engine::{Cell, Outcome, Position, Rng, Rules, Side};

const TUPLES: [&[usize]; 4] = [
    &[0, 1, 2, 4, 5, 6, 8, 9, 10],
    &[0, 1, 2, 3, 4, 5, 6, 7],
    &[0, 1, 2, 3, 8, 9, 10, 11],
    &[0, 3, 5, 6, 9, 10, 12, 15],
];
const LEARNING_RATE: f64 = 1.0 / 64.0;
const EXPLORATION_PERCENT: u32 = 40;
const OPENING: usize = 3;

pub struct Twin {
    rules: Rules,
    rng: Rng,
    /// A table for each tuple.
    weights: [Vec<f64>; 4],
}

impl Twin {
    pub fn new(rules: Rules, seed: u64) -> Self {
        Self {
            rules,
            rng: Rng::new(seed),
            weights: TUPLES.map(|tuple| vec![0.0; 3usize.pow(tuple.len() as u32)]),
        }
    }

    /// Plays one game against itself, and learns from it.
    pub fn train(&mut self) {
        let mut position = Position::new(self.rules, Side::O);
        let mut afterstates = Vec::new();
        loop {
            let cell = if afterstates.len() < OPENING || self.rng.below(100) < EXPLORATION_PERCENT {
                self.rng.pick(position.legal_moves()).unwrap()
            } else {
                self.best(&position).0
            };
            position = position.play(cell).unwrap();
            if position.outcome().is_some() {
                break;
            }
            afterstates.push(position);
        }
        for afterstate in afterstates.iter().rev() {
            let target = -self.best(afterstate).1.clamp(-1.0, 1.0);
            let error = target - self.value(afterstate).clamp(-1.0, 1.0);
            for (tuple, index) in features(afterstate) {
                self.weights[tuple][index] += LEARNING_RATE * error;
            }
        }
    }

    /// One of the best moves, and its value.
    pub fn best(&mut self, position: &Position) -> (Cell, f64) {
        let mut ties = Rng::new(self.rng.next_u64());
        let rate = |cell| {
            let value = self.value(&position.play(cell).unwrap());
            (value, ties.next_u64(), cell)
        };
        let rated = position.legal_moves().map(rate);
        let (value, _, cell) = rated.max_by(|a, b| a.partial_cmp(b).unwrap()).unwrap();
        (cell, value)
    }

    fn value(&self, afterstate: &Position) -> f64 {
        let weight = |(tuple, index): (usize, usize)| self.weights[tuple][index];
        match afterstate.outcome() {
            Some(Outcome::Win(_)) => f64::INFINITY,
            Some(Outcome::Draw) => 0.0,
            None => features(afterstate).into_iter().map(weight).sum(),
        }
    }
}

/// Each tuple's number and what it reads, on each image of the board.
fn features(afterstate: &Position) -> [(usize, usize); 32] {
    let mut board = [0; 16];
    let to_move = afterstate.to_move();
    for (digit, side) in [(1, to_move.other()), (2, to_move)] {
        for cell in afterstate.stones(side) {
            board[usize::from(cell.nibble())] = digit;
        }
    }
    let mut features = [(0, 0); 32];
    for (image, features) in features.chunks_mut(4).enumerate() {
        for (tuple, cells) in TUPLES.iter().enumerate() {
            let index = cells.iter().fold(0, |index, &cell| 3 * index + board[cell]);
            features[tuple] = (tuple, index);
        }
        // Mirroring and transposing in turns visits all eight images.
        let from = |i: usize| [i ^ 3, i % 4 * 4 + i / 4][image % 2];
        board = std::array::from_fn(|i| board[from(i)]);
    }
    features
}
