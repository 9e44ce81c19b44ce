// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `play --user`: a game that no referee knows of, so it can have any size and be taken back.

use std::time::Duration;

use anyhow::Result;
use kxo_core::engine::{Cell, Player, Position, Rng, Rules, Side};

use super::{full_strength, Opponent, Score, Standing};
use crate::ai::{Ais, Thought};

/// What stays the same from game to game.
pub struct Terms {
    pub rules: Rules,
    pub you: Side,
    pub engine: Player,
    pub think: Duration,
    pub seed: u64,
}

pub struct Private {
    terms: Terms,
    /// From 1. As in the module, O starts the odd games.
    number: u64,
    /// Each move, and the position after it.
    moves: Vec<(Cell, Position)>,
    thought: Option<Thought<Cell>>,
    /// Without this game, whose result can still be undone.
    earlier_games: Score,
}

impl Private {
    pub fn new(terms: Terms) -> Self {
        Self {
            terms,
            number: 1,
            moves: Vec::new(),
            thought: None,
            earlier_games: Score::default(),
        }
    }

    fn position(&self) -> Position {
        let first = if self.number % 2 == 1 {
            Side::O
        } else {
            Side::X
        };
        let start = Position::new(self.terms.rules, first);
        self.moves.last().map_or(start, |&(_, position)| position)
    }
}

impl Opponent for Private {
    fn standing(&self) -> Standing {
        let (position, you) = (self.position(), self.terms.you);
        Standing {
            you,
            title: format!("Game {}", self.number),
            opponent: self.terms.engine.name().to_owned(),
            position,
            last: self.moves.last().map(|&(cell, _)| cell),
            held_up: None,
            score: self.earlier_games.with(position.outcome(), you),
        }
    }

    fn play(&mut self, cell: Cell) -> Result<()> {
        self.moves.push((cell, self.position().play(cell)?));
        Ok(())
    }

    fn undo(&mut self) -> Result<(), &'static str> {
        let yours = |(_, after): &(Cell, Position)| after.to_move() != self.terms.you;
        let your_last = self.moves.iter().rposition(yours);
        self.moves
            .truncate(your_last.ok_or("You have no move to take back")?);
        self.thought = None;
        Ok(())
    }

    fn next_game(&mut self) -> Result<()> {
        self.earlier_games = self.standing().score;
        self.number += 1;
        self.moves.clear();
        self.thought = None;
        Ok(())
    }

    fn update(&mut self, ais: &Ais) -> Result<bool> {
        let (position, terms) = (self.position(), &self.terms);
        if position.outcome().is_some() || position.to_move() == terms.you {
            return Ok(false);
        }
        let thought = self.thought.get_or_insert_with(|| {
            let seed = Rng::mix(&[terms.seed, self.number, self.moves.len() as u64]);
            ais.choose(full_strength(position, terms.engine, seed), terms.think)
        });
        let Some(cell) = thought.answer() else {
            return Ok(false);
        };
        self.thought = None;
        self.play(cell).map(|()| true)
    }
}
