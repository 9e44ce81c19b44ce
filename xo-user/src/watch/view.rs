// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Which screen is showing, and how its parts are put together.

use std::ops::Range;

use anyhow::Result;
use kxo_core::engine::Player;
use kxo_core::uapi::{DISPLAY, END, RESUME};
use kxo_terminal::theme::{GREEN, MUTED, RED};
use kxo_terminal::{Key, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use super::figures::Place;
use super::pipeline::Monitor;
use super::plan::{FigureArea, Plan};
use super::scene::Scene;
use super::table::TableView;
use super::{charts, loads, score};
use crate::record::player_name;
use crate::review::Review;
use crate::session::Session;
use crate::source::LateSeat;
use crate::widgets::help::{Help, KeyHelp};
use crate::widgets::page::{Notice, Page};
use crate::widgets::{centered, moved, versus};

const KEYS: &[KeyHelp] = &[
    ("Ctrl-P", "display", "display off, on (also p)"),
    ("Ctrl-R", "move AIs", "AIs to client, back (r)"),
    ("Ctrl-Q", "end", "end the games, quit (Q)"),
    ("Space", "freeze", "freeze, resume"),
    ("s", "step", "a single step"),
    ("+ -", "speed", "faster, slower"),
    ("o x", "players", "another player for O, X"),
    ("g", "goal", "three or four in a row"),
    ("e", "", "stop, start new games"),
    ("h", "history", "history and replays"),
    ("c", "charts", "charts"),
    ("k", "kernel", "the kernel's view"),
    ("Enter", "zoom", "zoom in on a table, out"),
    ("←↑↓→", "", "choose a table"),
    ("PgUp PgDn", "", "a page of tables"),
    ("Esc", "", "back to the tables"),
];

pub enum Showing {
    Grid,
    OneTable,
    Charts,
    Kernel(Monitor),
    /// The games up to the one with the id `newest`.
    History {
        review: Box<Review>,
        newest: u64,
    },
}

/// What the screen remembers from frame to frame.
pub struct View {
    pub showing: Showing,
    pub help: Help,
    pub notice: Notice,
    theme: Theme,
    selected: usize,
    tables: usize,
    screen: Rect,
    /// The next frame's, which the arrow keys follow.
    plan: Option<Plan>,
}

impl View {
    pub fn new(theme: Theme, tables: usize) -> Self {
        Self {
            showing: Showing::Grid,
            help: Help::default(),
            notice: Notice::default(),
            theme,
            selected: 0,
            tables,
            screen: Rect::ZERO,
            plan: None,
        }
    }

    /// Acts on a key that only changes what is shown.
    pub fn navigate(&mut self, key: Key) {
        match (&mut self.showing, key) {
            (Showing::Charts, Key::Char('c')) => self.showing = Showing::Grid,
            (_, Key::Char('c')) => self.showing = Showing::Charts,
            (Showing::Kernel(_), Key::Char('k')) => self.showing = Showing::Grid,
            (_, Key::Char('k')) => self.showing = Showing::Kernel(Monitor::default()),
            (Showing::History { review, .. }, key) => {
                if review.key(key).is_break() {
                    self.showing = Showing::Grid;
                }
            }
            (Showing::Grid, Key::Enter) => self.showing = Showing::OneTable,
            (_, Key::Enter | Key::Esc | Key::Backspace) => self.showing = Showing::Grid,
            (_, key) => {
                let grid = self.plan.as_ref().map(|plan| (plan.columns, plan.rows));
                let (columns, rows) = grid.unwrap_or((1, 1));
                self.selected = moved(self.selected, key, self.tables, columns, columns * rows);
            }
        }
        self.lay_out(self.screen);
    }

    /// Plans the next frames for a screen of this size.
    pub fn lay_out(&mut self, screen: Rect) {
        let zoomed = !matches!(self.showing, Showing::Grid);
        let plan = |body| Plan::new(body, self.tables, self.selected, zoomed);
        (self.screen, self.plan) = (screen, Page::body(screen).map(plan));
    }

    /// The tables that the plan has room for.
    pub fn shown(&self) -> Range<usize> {
        self.plan.as_ref().map_or(0..0, |plan| plan.shown.clone())
    }

    pub fn render(&mut self, scene: &Scene, buffer: &mut Buffer) -> Result<()> {
        let (keys, status) = match &self.showing {
            Showing::History { review, .. } => (review.keys(), review.status()),
            _ => (KEYS, None),
        };
        let page = Page {
            title: &self.title(scene, buffer.area.width >= 72),
            clock: &scene.clock,
            status: status.unwrap_or_else(|| status_line(scene.session, buffer.area.width)),
            keys,
            notice: self.notice.text(),
        };
        let Some(body) = page.render(buffer) else {
            return Ok(());
        };
        match &mut self.showing {
            Showing::Grid | Showing::OneTable => self.render_tables(scene, buffer)?,
            Showing::Charts => charts::render_all(scene, body, buffer),
            Showing::Kernel(monitor) => monitor.render(scene, body, buffer),
            Showing::History { review, newest } => {
                let title = match scene.session.stats.games.saturating_sub(*newest) {
                    0 => "History".to_owned(),
                    newer => format!("History · h loads {newer} newer"),
                };
                review.render(&title, self.theme, body, buffer);
            }
        }
        self.help.render(keys, buffer.area, buffer);
        Ok(())
    }

    fn title(&self, scene: &Scene, wide: bool) -> String {
        let mut title = String::from(match scene.place {
            Some(Place::Kernel) => "AIs in the kernel",
            Some(Place::Client) if wide && !scene.has_module => "AIs in the client, no module",
            Some(Place::Client) => "AIs in the client",
            None => "AIs in other client",
        });
        if let (Showing::Grid, Some(plan), true) = (&self.showing, &self.plan, wide) {
            let (page, pages) = (plan.columns * plan.rows, self.tables);
            if pages > page {
                title += &format!(
                    " · page {} of {}",
                    self.selected / page + 1,
                    pages.div_ceil(page)
                );
            }
        }
        title
    }

    fn render_tables(&self, scene: &Scene, buffer: &mut Buffer) -> Result<()> {
        use Constraint::{Fill, Length};
        let Some(plan) = &self.plan else {
            return Ok(());
        };
        let hidden = scene.session.flags & DISPLAY == 0;
        if hidden {
            let lines = [
                "Display is off.".bold(),
                "Games go on unseen.".into(),
                "Ctrl-P shows them again.".into(),
            ];
            let text = Text::from_iter(lines).centered();
            text.render(centered(plan.area, u16::MAX, 3), buffer);
        }
        for (index, slot) in self.shown().zip(plan.slots()).filter(|_| !hidden) {
            let table = TableView::new(&scene.session.tables[index])?;
            let selected = index == self.selected;
            match plan.panels {
                true => {
                    table.render_panel(selected && plan.shown.len() > 1, self.theme, slot, buffer)
                }
                false => table.render_tile(selected, slot, buffer),
            }
        }

        match plan.figures {
            FigureArea::Strip(area) => loads::render_strip(scene, area, buffer),
            FigureArea::Sidebar(area) => {
                let rows = [
                    Length(score::height(scene)),
                    Length(loads::height(scene)),
                    Fill(1),
                ];
                let [top, middle, mut bottom] = Layout::vertical(rows).areas(area);
                score::render(scene, top, buffer);
                loads::render(scene, middle, buffer);
                if let (Some(curve), 3..) = (&scene.figures.curve, bottom.height) {
                    // The curve has the first claim on the room.
                    let height = if bottom.height < 14 {
                        bottom.height
                    } else {
                        bottom.height - 6
                    };
                    let [upper, lower] = Layout::vertical([Length(height), Fill(1)]).areas(bottom);
                    curve.render(scene.style(Player::Rl as u8), upper, buffer);
                    bottom = lower;
                }
                if usize::from(bottom.height) >= 2 + scene.players.len() {
                    charts::THINKING.render(scene, bottom, buffer);
                }
            }
        }
        Ok(())
    }
}

/// What the games are doing, then as many of the settings as fit.
fn status_line(session: &Session, width: u16) -> Line<'static> {
    let (flags, settings) = (session.flags, session.settings);
    let waiting = session
        .tables
        .iter()
        .enumerate()
        .find_map(|(index, table)| {
            let LateSeat { side, owner } = table.waits_for.as_ref()?;
            Some(format!("table {index} waits for {side}: {owner}"))
        });
    let mut line = Line::from(match (flags & RESUME != 0, flags & END != 0) {
        (true, _) if waiting.is_some() => Span::styled(waiting.unwrap_or_default(), RED.bold()),
        (true, false) => Span::styled("running", GREEN),
        (true, true) => Span::styled("no new games", RED.bold()),
        (false, false) => Span::styled("frozen", RED.bold()),
        (false, true) => Span::styled("frozen, no new games", RED.bold()),
    });
    let speed = match settings.tick_ms {
        0 => "flat out".to_owned(),
        tick => format!("tick {tick} ms"),
    };
    for part in [
        speed.into(),
        format!("goal {}", settings.goal).into(),
        versus(settings.player.map(|player| player_name(player as u8))),
        format!("seed {}", session.stats.seed).into(),
    ] {
        let part: Line = part;
        if line.width() + 3 + part.width() > width.into() {
            break;
        }
        line.push_span(Span::styled(" · ", MUTED));
        line.extend(part);
    }
    line
}
