// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The value of a position under perfect play.

use core::cmp::Ordering;

use super::super::{Outcome, Player, Position};
use super::negamax::Negamax;
use super::outlook::{Score, WIN};
use super::{Engine, Memory, Request, Root};

/// What perfect play brings the side to move. The winner hurries and the loser delays.
///
/// Values are ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// It makes a line with the last of this many plies.
    Win(u8),
    /// Nobody makes a line.
    Draw,
    /// The opponent makes a line with the last of this many plies.
    Loss(u8),
}

impl Value {
    fn of_score(score: Score, position: &Position) -> Self {
        let plies = || (position.empty_cells().len() as Score + WIN - score.abs()) as u8;
        match score {
            WIN.. => Self::Win(plies()),
            _ if score <= -WIN => Self::Loss(plies()),
            _ => Self::Draw,
        }
    }

    fn rank(self) -> i32 {
        match self {
            Self::Win(plies) => 256 - i32::from(plies),
            Self::Draw => 0,
            Self::Loss(plies) => i32::from(plies) - 256,
        }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A proof of a position's value, made in slices like a [`Search`](super::Search).
pub struct Solver<'m> {
    position: Position,
    /// `None` if the game is over.
    negamax: Option<Negamax<'m>>,
}

impl<'m> Solver<'m> {
    /// Starts a proof. It uses only `memory.entries`.
    pub fn new(position: &Position, memory: Memory<'m>) -> Self {
        let request = Request {
            position: *position,
            player: Player::Negamax,
            iterations: 0,
            depth: u8::MAX,
            seed: 0,
        };
        let negamax = Root::new(&request).map(|root| {
            let mut negamax = Negamax::new(&request, &root, memory.entries);
            negamax.seek_proof();
            negamax
        });
        Self {
            position: *position,
            negamax,
        }
    }

    /// Searches for one slice, and gives the value once it is known.
    pub fn step(&mut self) -> Option<Value> {
        if let Some(negamax) = &mut self.negamax {
            negamax.step();
        }
        let [worst, best] = self.bounds();
        (worst == best).then_some(worst)
    }

    /// The worst and the best that the value can be, by what is proved so far.
    pub fn bounds(&self) -> [Value; 2] {
        match (&self.negamax, self.position.outcome()) {
            (Some(negamax), _) => negamax
                .proven
                .map(|score| Value::of_score(score, &self.position)),
            (None, Some(Outcome::Win(side))) if side == self.position.to_move() => {
                [Value::Win(0); 2]
            }
            (None, Some(Outcome::Win(_))) => [Value::Loss(0); 2],
            (None, _) => [Value::Draw; 2],
        }
    }

    /// How many positions have been visited.
    pub fn nodes(&self) -> u64 {
        self.negamax.as_ref().map_or(0, Engine::nodes)
    }
}

/// The value of a position. This is instant up to 4x4; on bigger boards, step a [`Solver`].
pub fn exact_value(position: &Position, memory: Memory<'_>) -> Value {
    let mut solver = Solver::new(position, memory);
    loop {
        if let Some(value) = solver.step() {
            return value;
        }
    }
}
