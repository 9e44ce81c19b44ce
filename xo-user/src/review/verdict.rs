// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What a position is worth with perfect play, and which move decided a game.

use std::fmt;

use kxo_core::engine::search::Value;
use kxo_core::engine::{Position, Side};

/// How a game ends if both sides play perfectly from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// `None` is a draw.
    pub winner: Option<Side>,
    /// The moves of both sides until the win.
    moves: u8,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.winner, self.moves) {
            (None, _) => write!(f, "draw"),
            (Some(side), 0) => write!(f, "{side} has won"),
            (Some(side), moves) => write!(f, "{side} wins in {moves}"),
        }
    }
}

impl Verdict {
    /// The verdict on a position that has this `value` for the side to move.
    pub fn new(position: &Position, value: Value) -> Self {
        let mover = position.to_move();
        let (winner, moves) = match value {
            Value::Win(plies) => (Some(mover), plies),
            Value::Draw => (None, 0),
            Value::Loss(plies) => (Some(mover.other()), plies),
        };
        Self { winner, moves }
    }
}

/// The number of the last move that changed who should win, given the verdict at the start and
/// after each move. 0 if none did, and `None` if that move lies among the unsolved positions.
pub fn deciding_move(verdicts: &[Option<Verdict>]) -> Option<usize> {
    let winner = verdicts.last().copied()??.winner;
    let agrees = |verdict: &Option<Verdict>| verdict.is_some_and(|v| v.winner == winner);
    match verdicts.iter().rposition(|verdict| !agrees(verdict)) {
        None => Some(0),
        Some(before) => verdicts[before].map(|_| before + 1),
    }
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::search::{exact_value, Entry, Memory, MODULE_ENTRIES};
    use kxo_core::engine::{Cell, Rules};

    use super::*;

    fn verdicts(size: u8, moves: &str) -> Vec<Option<Verdict>> {
        let entries = &mut vec![Entry::default(); MODULE_ENTRIES];
        let mut verdict = |position| {
            let nodes = &mut [];
            Some(Verdict::new(
                &position,
                exact_value(&position, Memory { nodes, entries }),
            ))
        };
        let mut position = Position::new(Rules::new(size, 3).unwrap(), Side::O);
        let mut verdicts = vec![verdict(position)];
        for name in moves.split(' ') {
            position = position.play(Cell::parse(name).unwrap()).unwrap();
            verdicts.push(verdict(position));
        }
        verdicts
    }

    #[test]
    fn first_moves_are_worth_what_is_known() {
        for (first, worth) in [
            ("B2", "O wins in 4"),
            ("B1", "O wins in 6"),
            ("A1", "O wins in 10"),
        ] {
            assert_eq!(verdicts(4, first)[1].unwrap().to_string(), worth);
        }
    }

    #[test]
    fn the_last_mistake_decides() {
        // Answering the centre with an edge loses.
        assert_eq!(deciding_move(&verdicts(3, "B2 B1 A1 C3 A3 A2 C1")), Some(2));
        // O could have won at C1, and X wins instead.
        assert_eq!(deciding_move(&verdicts(3, "A1 A2 B1 B2 A3 C2")), Some(5));
    }

    #[test]
    fn without_a_mistake_the_start_decides() {
        assert_eq!(deciding_move(&verdicts(4, "B2 A1 C2 A2 D2")), Some(0));
    }

    #[test]
    fn no_move_is_blamed_where_the_values_are_unknown() {
        let mut verdicts = verdicts(4, "B2 A1 C2 A2 D2");
        verdicts[..2].fill(None);
        assert_eq!(deciding_move(&verdicts), None);
    }
}
