// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `play --user`: a game that no referee knows of, so it can have any size and be taken back.

use std::mem;
use std::time::Duration;

use anyhow::Result;
use kxo_core::engine::{Cell, MoveList, Player, Position, Rng, Rules, Side};
use kxo_rl::Learner;
use kxo_terminal::event_loop::Wake;

use super::game::{Game, Score, Standing};
use crate::ai::{full_strength, Ais, Pending};

/// What stays the same from game to game.
pub struct Setup {
    pub rules: Rules,
    pub you: Side,
    pub engine: Player,
    /// What `rl` starts from.
    pub learner: Learner,
    pub think: Duration,
    pub seed: u64,
}

pub struct LocalGame {
    setup: Setup,
    ais: Ais,
    /// From 1. As in the module, O starts the odd games.
    number: u64,
    /// Each move, and the position after it.
    moves: Vec<(Cell, Position)>,
    search: Option<Pending<Cell>>,
    /// Without this game, whose result can still be undone.
    earlier_games: Score,
}

impl LocalGame {
    pub fn new(mut setup: Setup) -> Self {
        let ais = Ais::new();
        ais.set_learner(mem::take(&mut setup.learner));
        Self {
            setup,
            ais,
            number: 1,
            moves: Vec::new(),
            search: None,
            earlier_games: Score::default(),
        }
    }

    fn position(&self) -> Position {
        let first = if self.number % 2 == 1 {
            Side::O
        } else {
            Side::X
        };
        let start = Position::new(self.setup.rules, first);
        self.moves.last().map_or(start, |&(_, position)| position)
    }
}

impl Game for LocalGame {
    fn standing(&self) -> Standing {
        let (position, you) = (self.position(), self.setup.you);
        Standing {
            you,
            title: format!("Game {}", self.number),
            opponent: self.setup.engine.name().to_owned(),
            position,
            last: self.moves.last().map(|&(cell, _)| cell),
            outcome: position.outcome(),
            held_up: None,
            late_opponent: None,
            score: self.earlier_games.with(position.outcome(), you),
        }
    }

    fn ais(&self) -> &Ais {
        &self.ais
    }

    fn play(&mut self, cell: Cell) -> Result<()> {
        self.moves.push((cell, self.position().play(cell)?));
        Ok(())
    }

    fn can_undo(&self) -> bool {
        true
    }

    fn undo(&mut self) -> Result<(), &'static str> {
        let yours = |(_, after): &(Cell, Position)| after.to_move() != self.setup.you;
        let your_last = self.moves.iter().rposition(yours);
        self.moves
            .truncate(your_last.ok_or("You have no move to take back")?);
        self.search = None;
        Ok(())
    }

    fn next_game(&mut self) -> Result<()> {
        // Until now, the game's end could still be taken back.
        if self.setup.engine == Player::Rl && self.position().outcome().is_some() {
            let cells = self.moves.iter().map(|&(cell, _)| cell);
            self.ais.learn(
                self.setup.rules,
                cells.fold(MoveList::default(), MoveList::with),
            );
        }
        self.earlier_games = self.standing().score;
        self.number += 1;
        self.moves.clear();
        self.search = None;
        Ok(())
    }

    fn wake(&self) -> Wake<'_> {
        Wake::default().or_at(self.ais.due())
    }

    fn update(&mut self) -> Result<bool> {
        self.ais.run()?;
        let (position, setup) = (self.position(), &self.setup);
        if position.outcome().is_some() || position.to_move() == setup.you {
            return Ok(false);
        }
        let search = self.search.get_or_insert_with(|| {
            let seed = Rng::mix(&[setup.seed, self.number, self.moves.len() as u64]);
            self.ais
                .choose(full_strength(position, setup.engine, seed), setup.think)
        });
        let Some(cell) = search.get() else {
            return Ok(false);
        };
        self.search = None;
        self.play(cell).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rl_learns_from_a_finished_game_but_not_from_an_abandoned_one() {
        let rules = Rules::FOUR_BY_THREE;
        let mut game = LocalGame::new(Setup {
            rules,
            you: Side::O,
            engine: Player::Rl,
            learner: Learner::default(),
            think: Duration::MAX,
            seed: 1,
        });
        for moves in ["A1 D4 B1", "A1 D4 B1 A4 C1"] {
            for name in moves.split(' ') {
                game.play(Cell::parse(name).unwrap()).unwrap();
            }
            game.next_game().unwrap();
        }
        assert_eq!(game.ais.learner().games(rules), 1);
    }
}
