// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One game on the full screen.

mod state;
#[cfg(test)]
mod tests;
mod thinker;
mod view;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use kxo_terminal::event_loop::{self, App, Update, Wake};
use kxo_terminal::{Key, Mouse, ScreenArgs};
use ratatui::buffer::Buffer;
use ratatui::widgets::Widget;

use crate::players::Mover;
use state::State;
use thinker::Thinker;

/// Shows the game until the user quits, then leaves its result on the terminal.
pub fn run(mover: Mover, seed: u64, screen: ScreenArgs) -> Result<ExitCode> {
    let screen = screen.enter(Mouse::Off)?;
    let state = State::new(mover, seed);
    let mut app = Game2048 {
        thinker: Thinker::start(&state.game, mover)?,
        advised_at: Instant::now(),
        state,
    };
    let status = event_loop::run(&mut app, screen)?;
    if status == ExitCode::SUCCESS {
        let game = &app.state.game;
        let (score, moves, tile) = (game.score(), game.moves(), game.board().max_tile());
        let seed = game.seed();
        writeln!(
            io::stdout(),
            "Seed {seed}: score {score}, moves {moves}, largest tile {tile}"
        )?;
    }
    Ok(status)
}

struct Game2048 {
    state: State,
    thinker: Thinker,
    advised_at: Instant,
}

impl Game2048 {
    /// Changes the state, and starts a new search if that changed the board.
    fn change(&mut self, change: impl FnOnce(&mut State)) -> io::Result<()> {
        let position = |state: &State| (state.game.seed(), state.game.moves());
        let before = position(&self.state);
        change(&mut self.state);
        if position(&self.state) != before {
            self.thinker = Thinker::start(&self.state.game, self.state.mover)?;
        }
        Ok(())
    }

    /// When the computer is to play the move that it has ready.
    fn move_due(&self) -> Option<Instant> {
        self.state.pause().map(|pause| self.advised_at + pause)
    }
}

impl App for Game2048 {
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>> {
        if let Key::Char('q' | 'Q') | Key::Ctrl('c' | 'q') | Key::Esc = key {
            return Ok(ControlFlow::Break(()));
        }
        self.change(|state| state.press(key))?;
        Ok(ControlFlow::Continue(()))
    }

    fn update(&mut self) -> Result<Update> {
        if let Some(advice) = self.thinker.take_advice() {
            self.state.advice = Some(advice);
            self.advised_at = Instant::now();
        } else if self.move_due().is_some_and(|due| due <= Instant::now()) {
            self.change(State::follow_advice)?;
        } else {
            return Ok(Update::Nothing);
        }
        Ok(Update::Changed)
    }

    fn draw(&mut self, buffer: &mut Buffer) -> Result<()> {
        self.state.render(buffer.area, buffer);
        Ok(())
    }

    fn wake(&self) -> Wake<'_> {
        Wake {
            file: self.thinker.done_signal(),
            urgent: true,
            at: self.move_due(),
        }
    }
}
