// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user play`: a person plays one side.

mod args;
mod hint;
mod private;
mod seated;
#[cfg(test)]
mod snapshots;
mod view;

use std::cell::RefCell;
use std::io::{self, Write};
use std::mem;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use kxo_core::engine::referee::Setting;
use kxo_core::engine::search::Request;
use kxo_core::engine::{Cell, IllegalMove, Outcome, Player, Position, Side};
use kxo_terminal::{Key, Mouse, Screen, Theme};
use ratatui::{layout, Frame};

use crate::ai::{Ais, Executor};
use crate::event_loop::{self, App, Update, Wake};

use crate::widgets::board::Geometry;
use crate::widgets::help::Help;
use crate::widgets::page::{clock, Notice};
pub use args::Args;
use hint::Hint;

/// The other side and the board between you: a table of the module, or a game in this process.
trait Opponent {
    /// The game to show.
    fn standing(&self) -> Standing;

    /// Plays your move, which is legal and due.
    fn play(&mut self, cell: Cell) -> Result<()>;

    /// Takes back your last move, or says why not.
    fn undo(&mut self) -> Result<(), &'static str>;

    /// Goes on to the next game.
    fn next_game(&mut self) -> Result<()>;

    /// Takes in the other side's moves, and tells whether anything changed.
    fn update(&mut self, ais: &Ais) -> Result<bool>;

    /// As [`App::wake`].
    fn wake(&self) -> Wake<'_> {
        Wake::default()
    }

    /// As [`App::suspend`].
    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        stop()
    }
}

#[derive(Clone)]
struct Standing {
    you: Side,
    /// Where the game is, such as `Table 0 · game 7`.
    title: String,
    opponent: String,
    position: Position,
    last: Option<Cell>,
    /// Why nobody can move in an unfinished game.
    held_up: Option<&'static str>,
    score: Score,
}

impl Standing {
    fn is_your_move(&self) -> bool {
        let position = &self.position;
        position.outcome().is_none() && position.to_move() == self.you && self.held_up.is_none()
    }
}

#[derive(Clone, Copy, Default)]
struct Score {
    won: u32,
    drawn: u32,
    lost: u32,
}

impl Score {
    /// The score with one more game, if that has ended.
    fn with(mut self, outcome: Option<Outcome>, you: Side) -> Self {
        match outcome {
            Some(Outcome::Win(side)) if side == you => self.won += 1,
            Some(Outcome::Win(_)) => self.lost += 1,
            Some(Outcome::Draw) => self.drawn += 1,
            None => {}
        }
        self
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let start_opponent = args.prepare()?;
    let screen = Screen::enter(Mouse::On)?;
    let executor = Executor::new();
    let play = Play::new(start_opponent()?, Ais::spawn(&executor), Theme::from_env());
    let play = Rc::new(RefCell::new(play));
    let status = event_loop::run(play.clone(), &executor, screen)?;

    if status == ExitCode::SUCCESS {
        let Score { won, drawn, lost } = play.borrow().opponent.standing().score;
        writeln!(io::stdout(), "You won {won}, drew {drawn} and lost {lost}.")?;
    }
    Ok(status)
}

struct Play {
    opponent: Box<dyn Opponent>,
    ais: Ais,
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
    fn new(opponent: Box<dyn Opponent>, ais: Ais, theme: Theme) -> Self {
        let middle = (opponent.standing().position.rules().size() - 1) / 2;
        Self {
            opponent,
            ais,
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
        let standing = self.opponent.standing();
        if standing.position.rules().cells().contains(cell) {
            self.cursor = cell;
        }
        self.notice = Notice::new(match standing.position.play(cell) {
            Err(IllegalMove::GameOver(_)) => "The game is over: n goes on".to_owned(),
            Err(illegal) => illegal.to_string(),
            Ok(_) if !standing.is_your_move() => "It is not your move".to_owned(),
            Ok(_) => return self.opponent.play(cell),
        });
        Ok(())
    }

    fn move_cursor(&mut self, columns: i8, rows: i8) {
        let last = self.opponent.standing().position.rules().size() - 1;
        let column = self.cursor.column().saturating_add_signed(columns);
        let row = self.cursor.row().saturating_add_signed(rows);
        self.cursor = Cell::new(column.min(last), row.min(last)).unwrap_or(self.cursor);
    }

    fn seek_hint(&mut self) {
        let standing = self.opponent.standing();
        if !standing.is_your_move() {
            self.notice = Notice::new("It is not your move");
            return;
        }
        self.hint = Some(Hint::seek(standing.position, &self.ais));
    }
}

impl App for Play {
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>> {
        self.notice = Notice::default();
        let typed = mem::replace(&mut self.typed, Typed::Nothing);
        if self.help.takes(key) {
            return Ok(ControlFlow::Continue(()));
        }
        let over = self.opponent.standing().position.outcome().is_some();
        match (typed, key) {
            (_, Key::Char('q') | Key::Ctrl('c' | 'q')) => return Ok(ControlFlow::Break(())),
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
            (_, Key::Enter | Key::Char('n')) => self.opponent.next_game()?,
            (_, Key::Char('t') | Key::Tab) => self.seek_hint(),
            (_, Key::Char('u')) => {
                if let Err(reason) = self.opponent.undo() {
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

    fn draw(&mut self, frame: &mut Frame) -> Result<()> {
        self.render(&clock(), frame.buffer_mut());
        Ok(())
    }

    fn update(&mut self) -> Result<Update> {
        let moved = self.opponent.update(&self.ais)?;
        let now = self.opponent.standing().position;
        self.hint.take_if(|hint| hint.position != now);
        let hinted = self
            .hint
            .as_mut()
            .is_some_and(|hint| hint.update(&self.ais, &mut self.cursor));
        Ok(Update::when(moved || hinted))
    }

    fn wake(&self) -> Wake<'_> {
        self.opponent.wake()
    }

    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.opponent.suspend(stop)
    }
}

/// A search with the limits that the module has by default.
fn full_strength(position: Position, player: Player, seed: u64) -> Request {
    Request {
        position,
        player,
        iterations: Setting::MctsIterations.default(),
        depth: Setting::NegamaxDepth.default() as u8,
        seed,
    }
}
