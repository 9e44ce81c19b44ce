// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The watch screen: the tables, the score and the loads, and the keys that steer the games.
//!
//! [`controls`] changes the games, [`figures`] measures the players, and [`view`] puts a frame
//! together from the other files, each of which draws one part.

mod charts;
mod controls;
mod curve;
mod figures;
mod loads;
mod pipeline;
mod plan;
mod plot;
mod scene;
mod score;
#[cfg(test)]
mod snapshots;
mod table;
mod view;

use std::io;
use std::ops::ControlFlow;
use std::process::ExitCode;

use anyhow::Result;
use kxo_core::uapi::{Event, Game, DISPLAY, END, HISTORY_GAMES, RESUME};
use kxo_device::Device;
use kxo_terminal::event_loop::{self, App, Update, Wake};
use kxo_terminal::{Key, Mouse, ScreenArgs, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::record;
use crate::review::{Entry, Review};
use crate::session::Session;
use crate::source::{Source, SourceArgs};
use crate::widgets::page::Notice;
use curve::Curve;
use figures::Figures;
use scene::Scene;
use view::{Showing, View};

/// How many games Ctrl-Q prints.
const REPORTED_GAMES: u64 = 16;

/// Watches until the user quits, or until `games` more have ended.
pub fn run(source: &SourceArgs, games: Option<u64>, screen: ScreenArgs) -> Result<ExitCode> {
    let source = source.open(Device::open)?;
    let screen = screen.enter(Mouse::Off)?;
    let mut watch = Watch::start(source, screen.theme(), games)?;
    let status = event_loop::run(&mut watch, screen)?;

    for game in &watch.final_report {
        record::write_text(&mut io::stdout(), game)?;
    }
    Ok(status)
}

struct Watch {
    session: Session,
    figures: Figures,
    view: View,
    limit: Option<Limit>,
    /// What to print once the terminal is back.
    final_report: Vec<Game>,
}

/// `--games`.
struct Limit {
    /// How many games had ended before we started.
    before: u64,
    wanted: u64,
    /// How many have ended since, by the events. Unlike the counter, this is never a second late.
    seen: u64,
}

impl Watch {
    fn start(source: Box<dyn Source>, theme: Theme, games: Option<u64>) -> Result<Self> {
        let mut session = Session::new(source)?;
        // An earlier run may have left the games hidden, frozen or ended.
        session.source.change_flags(DISPLAY | RESUME, END)?;
        Ok(Self {
            figures: Figures::default(),
            view: View::new(theme, session.tables.len()),
            limit: games.map(|wanted| Limit {
                before: session.stats.games,
                wanted,
                seen: 0,
            }),
            final_report: Vec::new(),
            session,
        })
    }

    /// The list is a copy, so it holds still however fast the games come.
    fn open_history(&mut self) -> Result<()> {
        let games = self.session.source.last_games(u64::MAX)?;
        let entries = games.iter().rev().map(|game| {
            Ok(Entry {
                game: record::replay(game)?,
                opening: game.opening.into(),
            })
        });
        self.view.showing = Showing::History {
            review: Box::new(Review::new(entries.collect::<Result<_>>()?)),
            newest: games.last().map_or(0, |game| game.id),
        };
        Ok(())
    }

    /// Whether the games of `--games` have ended. If so, they become the final report.
    fn reached_limit(&mut self, events: &[Event]) -> Result<bool> {
        let Some(limit) = &mut self.limit else {
            return Ok(false);
        };
        let ends = events
            .iter()
            .filter(|event| matches!(event.kind, Event::WIN | Event::DRAW));
        limit.seen += ends.count() as u64;
        if limit.seen.max(self.session.stats.games - limit.before) < limit.wanted {
            return Ok(false);
        }
        let count = limit.wanted.min(HISTORY_GAMES as u64) as usize;
        self.final_report = self.session.source.history(limit.before, count)?;
        Ok(self.final_report.len() == count)
    }
}

impl App for Watch {
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>> {
        self.view.notice = Notice::default();
        // Some terminals keep these three Ctrl keys for themselves.
        let key = match key {
            Key::Char(letter @ ('p' | 'r' | 'Q')) => Key::Ctrl(letter.to_ascii_lowercase()),
            key => key,
        };
        match key {
            key if self.view.help.takes(key) => {}
            Key::Char('q') | Key::Ctrl('c') => return Ok(ControlFlow::Break(())),
            Key::Ctrl('q') => {
                self.session.source.change_flags(END, 0)?;
                self.final_report = self.session.source.last_games(REPORTED_GAMES)?;
                return Ok(ControlFlow::Break(()));
            }
            Key::Char('h') => self.open_history()?,
            key => match controls::act(&mut self.session, key)? {
                Some(notice) => self.view.notice = notice,
                None => self.view.navigate(key),
            },
        }
        Ok(ControlFlow::Continue(()))
    }

    fn resize(&mut self, area: Rect) {
        self.view.lay_out(area);
    }

    fn update(&mut self) -> Result<Update> {
        let measured = match &mut self.view.showing {
            Showing::Kernel(monitor) => monitor.update(&self.session)?,
            _ => false,
        };
        let events = self.session.update()?;
        let new_second = self.session.refresh(self.view.shown())?;
        if new_second {
            let place = scene::place(&self.session, self.view.shown());
            self.figures.sample(&self.session, place)?;
        }
        Curve::update(&mut self.figures.curve, &self.session, &events, new_second)?;
        if self.reached_limit(&events)? {
            return Ok(Update::Finished);
        }
        let solved = match &mut self.view.showing {
            Showing::History { review, .. } => review.update(&self.session.ais),
            _ => false,
        };
        Ok(Update::when(
            measured || solved || new_second || !events.is_empty(),
        ))
    }

    fn draw(&mut self, buffer: &mut Buffer) -> Result<()> {
        let scene = Scene::new(&self.session, &self.figures, self.view.shown());
        self.view.render(&scene, buffer)
    }

    fn wake(&self) -> Wake<'_> {
        let curve = self.figures.curve.as_ref();
        let wake = self.session.wake().or_at(curve.and_then(Curve::due));
        match &self.view.showing {
            Showing::Kernel(monitor) => wake.or_at(Some(monitor.due())),
            _ => wake,
        }
    }

    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if self.session.seats() == 0 {
            return stop();
        }
        self.session.leave_seats()?;
        stop()?;
        self.session.take_seats()
    }
}
