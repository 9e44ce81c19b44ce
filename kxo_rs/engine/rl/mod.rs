// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The player that learns: temporal-difference learning on the 4x4 board, in fixed point.
//!
//! It estimates the value of an *afterstate*, the board just after a move, for the side that made
//! the move. The estimate is a sum of weights, one for each of the board's `features`. [`choose`]
//! takes the move with the best afterstate, and [`learn`] corrects the weights after a game.
//!
//! The caller owns the weights, as it owns a search's memory. They start at zero.

mod features;

use super::{Bitboard, Cell, MoveList, Outcome, Position, Rng, Rules, Side};
use features::{Features, TABLE_LEN};

/// The games that it can learn. Each has its own weights, in this order.
pub const GAMES: [Rules; 2] = [Rules::FOUR_BY_THREE, Rules::FOUR_BY_FOUR];

/// How many weights there are in all.
pub const WEIGHT_COUNT: usize = GAMES.len() * TABLE_LEN;

/// The value of a win. A draw is 0 and a loss is `-ONE`.
const ONE: i32 = 1 << 12;

/// The inverse of the learning rate. A board has 32 features, so one update halves its error.
const STEP_DIVISOR: i32 = 64;

/// The share of random moves while it explores.
const EXPLORATION_PERCENT: u32 = 40;

/// [`WEIGHT_COUNT`] weights that can be read. Any values are valid.
pub trait Weights {
    /// The weight at `index`.
    fn weight(&self, index: usize) -> i16;
}

/// Weights that can also be changed.
pub trait WeightsMut: Weights {
    /// Replaces the weight at `index`.
    fn set_weight(&mut self, index: usize, weight: i16);
}

impl Weights for [i16; WEIGHT_COUNT] {
    #[inline]
    fn weight(&self, index: usize) -> i16 {
        self[index]
    }
}

impl WeightsMut for [i16; WEIGHT_COUNT] {
    #[inline]
    fn set_weight(&mut self, index: usize, weight: i16) {
        self[index] = weight;
    }
}

/// Weights that are all zero. With them it completes a line if it can, and otherwise guesses.
pub struct Untrained;

impl Weights for Untrained {
    fn weight(&self, _index: usize) -> i16 {
        0
    }
}

/// How a move is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Always the move that looks best.
    Greedy,
    /// Some moves are random, so that it meets positions that it would otherwise avoid.
    Exploring,
}

impl Policy {
    /// It explores only while it learns, and only against itself.
    pub const fn new(learning: bool, self_play: bool) -> Self {
        if learning && self_play {
            Self::Exploring
        } else {
            Self::Greedy
        }
    }
}

/// Where `rules` is in [`GAMES`], if it is there.
pub fn game_index(rules: Rules) -> Option<usize> {
    GAMES.iter().position(|&game| game == rules)
}

/// Chooses a move; `seed` decides among equals. `None` if the game is over, or not in [`GAMES`].
pub fn choose(
    weights: &impl Weights,
    position: &Position,
    policy: Policy,
    seed: u64,
) -> Option<Cell> {
    let game = game_index(position.rules())?;
    let mut rng = Rng::new(seed);
    let candidates = match policy {
        Policy::Exploring if rng.below(100) < EXPLORATION_PERCENT => position.legal_moves(),
        _ => best_moves(weights, game, position).0,
    };
    rng.pick(candidates)
}

/// Learns from the moves of a game, whoever made them. It ignores rules that are not in [`GAMES`],
/// and stops at an illegal move.
pub fn learn(weights: &mut impl WeightsMut, rules: Rules, moves: MoveList) {
    let Some(game) = game_index(rules) else {
        return;
    };
    // Features tell the sides apart only by who moved last, so it doesn't matter who started.
    let mut position = Position::new(rules, Side::O);
    let mut afterstates = [None; 16];
    for (afterstate, cell) in afterstates.iter_mut().zip(moves.iter()) {
        match position.play(cell) {
            Ok(next) if next.outcome().is_none() => position = next,
            _ => break,
        }
        *afterstate = Some(position);
    }
    // Going backwards carries the result all the way to the opening in one game.
    for afterstate in afterstates.iter().rev().flatten() {
        update(weights, game, afterstate);
    }
}

/// One TD(0) update: an afterstate is as good for its mover as the best reply is bad.
///
/// The target comes from the best reply, not from the one that was played. That is why random
/// moves and weak opponents teach it nothing false.
fn update(weights: &mut impl WeightsMut, game: usize, afterstate: &Position) {
    let features = Features::of(game, afterstate, afterstate.to_move().other());
    // No result lies beyond a win or a loss. Clamping both sides spares the weights from fitting
    // the exact height of a sum that is already high enough.
    let estimate = value(weights, features).clamp(-ONE, ONE);
    let target = -best_moves(weights, game, afterstate).1.clamp(-ONE, ONE);
    // The error is at most `2 * ONE`, so the step is at most 128 either way.
    let step = ((target - estimate) / STEP_DIVISOR) as i16;
    for index in features.indices() {
        weights.set_weight(index, weights.weight(index).saturating_add(step));
    }
}

/// The legal moves with the greatest value, and that value.
fn best_moves(weights: &impl Weights, game: usize, position: &Position) -> (Bitboard, i32) {
    let features = Features::of(game, position, position.to_move());
    let (mut best, mut best_value) = (Bitboard::EMPTY, i32::MIN);
    for cell in position.legal_moves() {
        let value = match position.play(cell).map(|next| next.outcome()) {
            // A sure win ranks above any estimate.
            Ok(Some(Outcome::Win(_))) => i32::MAX,
            Ok(Some(Outcome::Draw)) => 0,
            _ => value(weights, features.with_own(cell)),
        };
        if value > best_value {
            (best, best_value) = (Bitboard::of(cell), value);
        } else if value == best_value {
            best = best | Bitboard::of(cell);
        }
    }
    (best, best_value)
}

/// The sum of 32 weights of 16 bits, which needs only 21 bits whatever the weights are.
fn value(weights: &impl Weights, features: Features) -> i32 {
    let weight = |index| i32::from(weights.weight(index));
    features.indices().map(weight).sum()
}
