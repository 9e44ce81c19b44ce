// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Looking back: a list of games, and the replay of one. It shows the history inside the watch
//! screen, and SGF files as `xo-user replay`.

mod list;
mod replay;
mod verdict;

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::ValueHint;
use kxo_common::args::number;
use kxo_core::engine::Rules;
use kxo_terminal::event_loop::{self, App, Update, Wake};
use kxo_terminal::{Key, Mouse, ScreenArgs, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::ai::Ais;
use crate::widgets::help::{Help, KeyHelp};
use crate::widgets::page::{clock, Page};
use list::GameList;
use replay::Replay;
pub use verdict::Verdict;

/// A game to look back on.
#[derive(Clone)]
pub struct Entry {
    pub game: kxo_sgf::Game,
    /// How many of its first moves were random.
    pub opening: usize,
}

/// The list, and the replay while one is open.
pub struct Review {
    list: GameList,
    replay: Option<Replay>,
}

impl Review {
    pub fn new(entries: Vec<Entry>) -> Self {
        Self {
            list: GameList::new(entries),
            replay: None,
        }
    }

    pub fn keys(&self) -> &'static [KeyHelp] {
        match self.replay {
            None => list::KEYS,
            Some(_) => replay::KEYS,
        }
    }

    /// Acts on a key. `Break` asks to leave the list.
    pub fn key(&mut self, key: Key) -> ControlFlow<()> {
        match (&mut self.replay, key) {
            (None, Key::Esc | Key::Backspace) => return ControlFlow::Break(()),
            (None, Key::Enter) => self.replay = self.list.selected().cloned().map(Replay::new),
            (None, key) => self.list.key(key),
            (Some(_), Key::Esc | Key::Backspace) => self.replay = None,
            (Some(replay), key) => replay.key(key),
        }
        ControlFlow::Continue(())
    }

    /// Goes on solving the game being replayed, and tells whether there is news.
    pub fn update(&mut self, ais: &Ais) -> bool {
        self.replay
            .as_mut()
            .is_some_and(|replay| replay.update(ais))
    }

    /// The status line for the game being replayed.
    pub fn status(&self) -> Option<Line<'static>> {
        self.replay.as_ref().map(Replay::status)
    }

    pub fn render(&mut self, title: &str, theme: Theme, area: Rect, buffer: &mut Buffer) {
        match &self.replay {
            None => self.list.render(title, area, buffer),
            Some(replay) => replay.render(theme, area, buffer),
        }
    }
}

const EXAMPLES: &str = "\
Examples:
  xo-user history --user --sgf > games.sgf && xo-user replay games.sgf
  xo-user history --sgf | xo-user replay -";

/// Replay games from SGF files, with the worth of each move
///
/// Boards may be 3x3 to 8x8, and a file may be up to 4 MiB. For the module's own games, press h
/// while watching.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// Files from `history --sgf`, `match` or another program; - is standard input
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// Stones in a row that win, in games without an RU that says so [default: by the size]
    #[arg(long, value_name = "K", value_parser = number(3..=8u8), allow_negative_numbers = true)]
    goal: Option<u8>,
    #[command(flatten)]
    screen: ScreenArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut entries = Vec::new();
    for file in &args.files {
        for mut game in read(file, args.goal).with_context(|| file.display().to_string())? {
            if game.info.name.is_empty() {
                game.info.name = format!("Game {}", entries.len() + 1);
            }
            entries.push(Entry { game, opening: 0 });
        }
    }
    let only_one = entries.len() == 1;
    let mut review = Review::new(entries);
    if only_one {
        let _ = review.key(Key::Enter);
    }
    let screen = args.screen.enter(Mouse::Off)?;
    let mut files = Files {
        review,
        ais: Ais::new(),
        help: Help::default(),
        theme: screen.theme(),
    };
    event_loop::run(&mut files, screen)
}

fn read(file: &Path, goal: Option<u8>) -> Result<Vec<kxo_sgf::Game>, kxo_sgf::Error> {
    let goal = |size| goal.unwrap_or(Rules::default_goal(size));
    match file == Path::new("-") {
        true => kxo_sgf::read_from(io::stdin(), goal),
        false => kxo_sgf::read_from(File::open(file)?, goal),
    }
}

/// `xo-user replay`.
struct Files {
    review: Review,
    ais: Ais,
    help: Help,
    theme: Theme,
}

impl App for Files {
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>> {
        Ok(match key {
            Key::Char('q' | 'Q') | Key::Ctrl('c' | 'q') => ControlFlow::Break(()),
            key if self.help.takes(key) => ControlFlow::Continue(()),
            key => self.review.key(key),
        })
    }

    fn update(&mut self) -> Result<Update> {
        self.ais.run()?;
        Ok(Update::when(self.review.update(&self.ais)))
    }

    fn wake(&self) -> Wake<'_> {
        Wake::default().or_at(self.ais.due())
    }

    fn draw(&mut self, buffer: &mut Buffer) -> Result<()> {
        let keys = self.review.keys();
        let page = Page {
            title: "Replay",
            clock: &clock(),
            status: self.review.status().unwrap_or_default(),
            keys,
            notice: None,
        };
        if let Some(body) = page.render(buffer) {
            self.review.render("Games", self.theme, body, buffer);
            self.help.render(keys, buffer.area, buffer);
        }
        Ok(())
    }
}
