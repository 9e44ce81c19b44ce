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
    let mut thinker = Thinker::start(&state.game, state.mover)?;
    let mut board_shown = Instant::now();
    loop {
        screen.draw(|frame| frame.render_widget(&*state, frame.area()))?;

        let until_move = (state.pause()).map(|pause| pause.saturating_sub(board_shown.elapsed()));
        screen.wait(thinker.done_signal(), until_move)?;
        let before = state.game.clone();
        if let Some(advice) = thinker.take_advice() {
            state.advice = Some(advice);
        } else if until_move.is_some_and(|time| time.is_zero()) {
            state.follow_advice();
        }
        while let Some(input) = screen.take_input() {
            match input {
                Input::Key(Key::Char('q' | 'Q') | Key::Ctrl('c' | 'q') | Key::Esc) => return Ok(0),
                Input::Key(key) => state.press(key),
                Input::Suspend => screen.suspend()?,
                Input::Terminate(status) => return Ok(status),
                Input::Click(_) | Input::Redraw => {}
            }
        }

        if (state.game.seed(), state.game.moves()) != (before.seed(), before.moves()) {
            thinker = Thinker::start(&state.game, state.mover)?;
            board_shown = Instant::now();
        }
    }
}
