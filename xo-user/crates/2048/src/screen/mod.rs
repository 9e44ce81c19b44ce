// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One game on the full screen.

mod state;
#[cfg(test)]
mod tests;
mod thinker;
mod view;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use kxo_terminal::{Input, Key, Mouse, Screen};

use crate::players::Mover;
use state::State;
use thinker::Thinker;

/// Shows the game until the user quits, then leaves its result on the terminal.
pub fn run(mover: Mover, seed: u64) -> anyhow::Result<ExitCode> {
    let mut state = State::new(mover, seed);
    let status = show(&mut state, Screen::enter(Mouse::Off)?)?;
    if status == 0 {
        let game = &state.game;
        let (score, moves, tile) = (game.score(), game.moves(), game.board().max_tile());
        let seed = game.seed();
        writeln!(
            io::stdout(),
            "Seed {seed}: score {score}, moves {moves}, largest tile {tile}"
        )?;
    }
    Ok(status.into())
}

/// Returns the exit status.
fn show(state: &mut State, mut screen: Screen) -> io::Result<u8> {
    let position = |state: &State| (state.game.seed(), state.game.moves());
    let mut thinker = Thinker::start(&state.game, state.mover)?;
    let mut advised_at = Instant::now();
    loop {
        screen.draw(|frame| frame.render_widget(&*state, frame.area()))?;
        let timeout = state
            .pause()
            .map(|pause| pause.saturating_sub(advised_at.elapsed()));
        screen.wait(thinker.done_signal(), timeout)?;

        let before = position(state);
        if let Some(advice) = thinker.take_advice() {
            state.advice = Some(advice);
            advised_at = Instant::now();
        }
        // Keys go before the computer's move, so that an arrow acts on the board that was shown.
        while let Some(input) = screen.take_input() {
            match input {
                Input::Key(Key::Char('q' | 'Q') | Key::Ctrl('c' | 'q') | Key::Esc) => return Ok(0),
                Input::Key(key) => state.press(key),
                Input::Suspend => screen.suspend()?,
                Input::Terminate(status) => return Ok(status),
                Input::Click(_) | Input::Redraw => {}
            }
        }
        if state
            .pause()
            .is_some_and(|pause| advised_at.elapsed() >= pause)
        {
            state.follow_advice();
        }
        if position(state) != before {
            thinker = Thinker::start(&state.game, state.mover)?;
        }
    }
}
