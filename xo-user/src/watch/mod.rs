// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The watch screen: the tables, the score and the loads, and the keys that steer the games.
//!
//! Events only say that it is time for a frame. What is drawn is then read from the source, so the
//! work is the same for one slow table as for 256 flat out, and a lost event leaves nothing wrong.

mod charts;
mod keys;
mod loads;
mod plan;
mod scene;
mod score;
#[cfg(test)]
mod snapshots;
mod table;
mod trends;
mod view;

use std::cell::RefCell;
use std::io;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use kxo_core::uapi::{Game, DISPLAY, END, HISTORY_GAMES, RESUME};
use kxo_device::Device;
use kxo_terminal::{Key, Mouse, Screen, Theme};
use ratatui::Frame;

use crate::ai::{Crew, Executor};
use crate::cli::SourceArgs;
use crate::event_loop::{self, App, Update, Wake};
use crate::record;
use crate::source::Source;
use scene::Scene;
use view::{Showing, View};

/// Watches until the user quits, or until `games` more have ended.
pub fn run(source: &SourceArgs, games: Option<u64>) -> Result<ExitCode> {
    let source = source.open(Device::open)?;
    let screen = Screen::enter(Mouse::Off)?;
    let executor = Executor::new();
    let watch = Watch::start(source, Crew::new(&executor), Theme::from_env(), games)?;
    let watch = Rc::new(RefCell::new(watch));
    let status = event_loop::run(watch.clone(), &executor, screen)?;

    for game in &watch.borrow().farewell {
        record::write_text(&mut io::stdout(), game)?;
    }
    Ok(status)
}

struct Watch {
    source: Box<dyn Source>,
    crew: Crew,
    view: View,
    /// For `--games`: how many had ended before we started, and how many more are to.
    limit: Option<(u64, u64)>,
    /// What to print once the terminal is back.
    farewell: Vec<Game>,
}

impl Watch {
    fn start(
        mut source: Box<dyn Source>,
        crew: Crew,
        theme: Theme,
        games: Option<u64>,
    ) -> Result<Self> {
        let before = source.stats()?;
        // An earlier run may have left the games hidden, frozen or ended.
        source.change_flags(DISPLAY | RESUME, END)?;
        Ok(Self {
            source,
            crew,
            view: View::new(theme, before.tables as usize),
            limit: games.map(|games| (before.games, games)),
            farewell: Vec::new(),
        })
    }
}

impl App for Watch {
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>> {
        self.act_on(key)
    }

    fn draw(&mut self, frame: &mut Frame) -> Result<()> {
        let scene = Scene::read(&*self.source, &self.crew, &mut self.view, frame.area())?;
        self.view.render(&scene, frame.buffer_mut());
        Ok(())
    }

    fn update(&mut self) -> Result<Update> {
        let events = self.crew.serve(&mut *self.source)?;
        if let Some((before, games)) = self.limit {
            if self.source.stats()?.games - before >= games {
                let count = games.min(HISTORY_GAMES as u64) as usize;
                self.farewell = self.source.history(before, count)?;
                return Ok(Update::Finished);
            }
        }
        let solved = match &mut self.view.showing {
            Showing::History { review, .. } => review.update(&self.crew.ais),
            _ => false,
        };
        Ok(Update::when(solved || !events.is_empty()))
    }

    fn wake(&self) -> Wake<'_> {
        Wake {
            file: self.source.file(),
            urgent: self.crew.seats() > 0,
            at: self.source.due(),
        }
    }

    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if self.crew.seats() == 0 {
            return stop();
        }
        self.crew.stand_up(&mut *self.source)?;
        stop()?;
        Ok(self.crew.sit_down(&mut *self.source)?)
    }
}
