// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A hint: first a good move, then what it is worth.

use std::time::Duration;

use kxo_core::engine::search::Value;
use kxo_core::engine::{Cell, Player, Position};

use crate::ai::{full_strength, Ais, Pending};
use crate::review::Verdict;

/// How long each part may take. Up to 4x4 neither comes near it.
const TIME: Duration = Duration::from_secs(1);

pub struct Hint {
    /// The position that it is for.
    pub position: Position,
    choice: Pending<Cell>,
    /// The position after the move, and its value.
    worth: Option<(Position, Pending<Option<Value>>)>,
    /// What the screen is to say.
    pub text: String,
}

impl Hint {
    pub fn seek(position: Position, ais: &Ais) -> Self {
        let player = match position.rules().size() {
            ..=4 => Player::Negamax,
            _ => Player::Mcts,
        };
        Self {
            position,
            choice: ais.choose(full_strength(position, player, 0), TIME),
            worth: None,
            text: "Hint: thinking".to_owned(),
        }
    }

    /// The move, once it is found.
    pub fn cell(&self) -> Option<Cell> {
        self.choice.get()
    }

    /// Puts the cursor on the move as soon as it is found, and tells whether there is news.
    pub fn update(&mut self, ais: &Ais, cursor: &mut Cell) -> bool {
        let Some(cell) = self.cell() else {
            return false;
        };
        let (after, value) = self.worth.get_or_insert_with(|| {
            *cursor = cell;
            let after = self.position.play(cell).unwrap_or(self.position);
            (after, ais.solve(after, TIME))
        });
        let text = match value.get().flatten() {
            None => format!("Hint: {cell}"),
            Some(value) => format!("Hint: {cell} ({})", Verdict::new(after, value)),
        };
        std::mem::replace(&mut self.text, text) != self.text
    }
}
