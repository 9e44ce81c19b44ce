// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user play`: a person plays one side.

mod args;
mod game;
mod hint;
mod local;
mod seated;
#[cfg(test)]
mod snapshots;
mod view;

use std::io::{self, Write};
use std::mem;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{ensure, Result};
use kxo_common::args::UsageError;
use kxo_core::engine::{Cell, IllegalMove, Player, Side};
use kxo_device::Device;
use kxo_rl::Learner;
use kxo_terminal::event_loop::{self, App, Update, Wake};
use kxo_terminal::{Key, Mouse, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout;

use crate::widgets::board::Geometry;
use crate::widgets::help::Help;
use crate::widgets::page::{clock, Notice};
pub use args::Args;
use game::{Game, Score};
use hint::Hint;
use local::{LocalGame, Setup};
use seated::Seated;

pub fn run(args: Args) -> Result<ExitCode> {
    // Nothing in the module changes until the options and the terminal have been found good.
    let rules = args.rules.rules()?;
    let engine = args.engine.unwrap_or(Player::Mcts);
    kxo_rl::check_rules(engine, rules)?;
    ensure!(
        args.weights.is_none() || engine == Player::Rl,
        UsageError("--weights needs --engine rl".into())
    );
    let learner = Learner::load_or_default(args.weights.as_deref())?;
    let device = (!args.user).then(Device::open).transpose()?;
    let screen = args.screen.enter(Mouse::On)?;
    let game: Box<dyn Game> = match device {
        Some(device) => Box::new(Seated::new(
            Box::new(device),
            args.table,
            args.side,
            args.engine,
        )?),
        None => Box::new(LocalGame::new(Setup {
            rules,
            you: args.side.unwrap_or(Side::O),
            engine,
            learner,
            think: Duration::from_millis(args.think_ms),
            seed: args.seed.get_nonzero(),
        })),
    };
    let mut play = Play::new(game, screen.theme());
    let status = event_loop::run(&mut play, screen)?;

    if status == ExitCode::SUCCESS {
        let Score { won, drawn, lost } = play.game.standing().score;
        writeln!(io::stdout(), "You won {won}, drew {drawn} and lost {lost}.")?;
    }
    Ok(status)
}

struct Play {
    game: Box<dyn Game>,
    theme: Theme,
    help: Help,
    notice: Notice,
    cursor: Cell,
    typed: Typed,
    hint: Option<Hint>,
    /// Where the board was last drawn.
    geometry: Option<Geometry>,
}

/// How much of a cell's name the last keys were.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Typed {
    Nothing,
    Letter(char),
    Name,
}

impl Play {
    fn new(game: Box<dyn Game>, theme: Theme) -> Self {
        let middle = (game.standing().position.rules().size() - 1) / 2;
        Self {
            game,
            theme,
            help: Help::default(),
            notice: Notice::default(),
            cursor: Cell::from_bit(9 * u32::from(middle)),
            typed: Typed::Nothing,
            hint: None,
            geometry: None,
        }
    }

    fn try_move(&mut self, cell: Cell) -> Result<()> {
        let standing = self.game.standing();
        if standing.position.rules().cells().contains(cell) {
            self.cursor = cell;
        }
        self.notice = Notice::new(match standing.position.play(cell) {
            Err(IllegalMove::GameOver(_)) => "The game is over: n goes on".to_owned(),
            Err(illegal) => illegal.to_string(),
            Ok(_) if !standing.is_your_move() => "It is not your move".to_owned(),
            Ok(_) => return self.game.play(cell),
        });
        Ok(())
    }

    fn move_cursor(&mut self, columns: i8, rows: i8) {
        let last = self.game.standing().position.rules().size() - 1;
        let column = self.cursor.column().saturating_add_signed(columns);
        let row = self.cursor.row().saturating_add_signed(rows);
        self.cursor = Cell::new(column.min(last), row.min(last)).unwrap_or(self.cursor);
    }

    fn seek_hint(&mut self) {
        let standing = self.game.standing();
        if !standing.is_your_move() {
            self.notice = Notice::new("It is not your move");
            return;
        }
        self.hint = Some(Hint::seek(standing.position, self.game.ais()));
    }
}

impl App for Play {
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>> {
        self.notice = Notice::default();
        let typed = mem::replace(&mut self.typed, Typed::Nothing);
        if self.help.takes(key) {
            return Ok(ControlFlow::Continue(()));
        }
        let over = self.game.standing().outcome.is_some();
        match (typed, key) {
            (_, Key::Char('q' | 'Q') | Key::Ctrl('c' | 'q')) => return Ok(ControlFlow::Break(())),
            (_, Key::Left) => self.move_cursor(-1, 0),
            (_, Key::Right) => self.move_cursor(1, 0),
            (_, Key::Up) => self.move_cursor(0, -1),
            (_, Key::Down) => self.move_cursor(0, 1),
            (_, Key::Char(letter @ ('a'..='h' | 'A'..='H'))) => {
                self.typed = Typed::Letter(letter.to_ascii_uppercase());
            }
            (Typed::Letter(letter), Key::Char(digit @ '0'..='9')) => {
                self.typed = Typed::Name;
                let name = format!("{letter}{digit}");
                match Cell::parse(&name) {
                    Some(cell) => self.try_move(cell)?,
                    None => self.notice = Notice::new(format!("{name} is not on the board")),
                }
            }
            // The name has played the move already, but many will end it with Enter.
            (Typed::Name | Typed::Letter(_), Key::Enter) => {}
            (_, Key::Enter | Key::Char(' ')) if !over => self.try_move(self.cursor)?,
            (_, Key::Enter | Key::Char('n')) => self.game.next_game()?,
            (_, Key::Char('t') | Key::Tab) => self.seek_hint(),
            (_, Key::Char('u')) => {
                if let Err(reason) = self.game.undo() {
                    self.notice = Notice::new(reason);
                }
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn click(&mut self, at: layout::Position) -> Result<()> {
        let board = self.geometry.filter(|_| !self.help.is_open());
        (self.notice, self.typed) = (Notice::default(), Typed::Nothing);
        match board.and_then(|board| board.cell_at(at)) {
            Some(cell) => self.try_move(cell),
            None => Ok(()),
        }
    }

    fn draw(&mut self, buffer: &mut Buffer) -> Result<()> {
        self.render(&clock(), buffer);
        Ok(())
    }

    fn update(&mut self) -> Result<Update> {
        let moved = self.game.update()?;
        let now = self.game.standing().position;
        self.hint.take_if(|hint| hint.position != now);
        let hinted = self
            .hint
            .as_mut()
            .is_some_and(|hint| hint.update(self.game.ais(), &mut self.cursor));
        Ok(Update::when(moved || hinted))
    }

    fn wake(&self) -> Wake<'_> {
        self.game.wake()
    }

    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.game.suspend(stop)
    }
}
