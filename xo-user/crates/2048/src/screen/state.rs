// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the screen shows, and what keys do to it.

use std::time::Duration;

use kxo_terminal::Key;

use crate::board::Direction;
use crate::game::Game;
use crate::players::{Advice, Mover};

/// The speeds that `+` and `-` step through, in moves a second.
const SPEEDS: [u32; 8] = [1, 2, 5, 10, 20, 50, 200, 1000];
const FIRST_SPEED: usize = 3;

/// A search shorter than this is over before anyone has read the screen.
const BLINK: Duration = Duration::from_millis(50);

pub struct State {
    pub game: Game,
    pub mover: Mover,
    /// What `mover` thinks of the present board, once it has finished thinking.
    pub advice: Option<Advice>,
    /// The values of the board before, which stand in during a short search to avoid flicker.
    pub old_advice: Option<Advice>,
    /// A person has taken over.
    pub by_hand: bool,
    /// An index into [`SPEEDS`].
    speed: usize,
}

impl State {
    pub fn new(mover: Mover, seed: u64) -> Self {
        Self {
            game: Game::new(seed),
            mover,
            advice: None,
            old_advice: None,
            by_hand: false,
            speed: FIRST_SPEED,
        }
    }

    pub fn press(&mut self, key: Key) {
        match key {
            Key::Left => self.take_over(Direction::Left),
            Key::Right => self.take_over(Direction::Right),
            Key::Up => self.take_over(Direction::Up),
            Key::Down => self.take_over(Direction::Down),
            Key::Char(' ') | Key::Enter => self.by_hand = !self.by_hand,
            Key::Char('+' | '=') => self.speed = (self.speed + 1).min(SPEEDS.len() - 1),
            Key::Char('-') => self.speed = self.speed.saturating_sub(1),
            Key::Char('n' | 'N') => {
                self.game = Game::new(self.game.seed().wrapping_add(1));
                (self.advice, self.old_advice) = (None, None);
            }
            _ => {}
        }
    }

    /// The most moves that the computer plays in a second.
    pub fn speed(&self) -> u32 {
        SPEEDS[self.speed]
    }

    /// How long the values stay before the computer moves, or `None` if it has no move ready.
    pub fn pause(&self) -> Option<Duration> {
        let ready = self.advice.is_some() && !self.by_hand;
        ready.then(|| Duration::from_secs(1) / self.speed())
    }

    pub fn follow_advice(&mut self) {
        if let Some(advice) = &self.advice {
            self.play(advice.best);
        }
    }

    fn take_over(&mut self, direction: Direction) {
        self.by_hand = true;
        self.play(direction);
    }

    fn play(&mut self, direction: Direction) {
        if self.game.play(direction) {
            self.old_advice = self.advice.take().filter(|advice| advice.time < BLINK);
        }
    }
}
