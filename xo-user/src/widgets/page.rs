// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What surrounds every screen: title and clock, a status line, and the keys or a notice.

use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget, Wrap};

use super::help::{render_bar, KeyHelp};

const MIN_WIDTH: u16 = 40;
const MIN_HEIGHT: u16 = 12;

/// The local time, as `2026-01-31 14:05:09`.
pub fn clock() -> String {
    chrono::Local::now().format("%F %T").to_string()
}

/// An answer to a key, shown for a few seconds in place of the keys.
#[derive(Default)]
pub struct Notice(Option<(String, Instant)>);

impl Notice {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Some((text.into(), Instant::now() + Duration::from_secs(4))))
    }

    pub fn text(&self) -> Option<&str> {
        let (text, until) = self.0.as_ref()?;
        (Instant::now() < *until).then_some(text)
    }
}

/// The lines above and below a screen's body.
pub struct Page<'a> {
    pub title: &'a str,
    pub clock: &'a str,
    pub status: Line<'a>,
    pub keys: &'a [KeyHelp],
    pub notice: Option<&'a str>,
}

impl Page<'_> {
    /// The room for the body. `None` if the terminal is too small for any.
    pub fn body(screen: Rect) -> Option<Rect> {
        let large_enough = screen.width >= MIN_WIDTH && screen.height >= MIN_HEIGHT;
        large_enough.then(|| split(screen)[2])
    }

    /// Draws the page over the whole buffer, and gives the room for the body if there is any.
    pub fn render(self, buffer: &mut Buffer) -> Option<Rect> {
        let screen = buffer.area;
        if Self::body(screen).is_none() {
            let text = format!(
                "Too small: {}x{}. xo-user needs {MIN_WIDTH}x{MIN_HEIGHT}. q quits.",
                screen.width, screen.height
            );
            let message = Paragraph::new(text).wrap(Wrap { trim: true });
            message.render(screen, buffer);
            return None;
        }

        let [top, status, body, mut keys] = split(screen);
        let clock_width = Constraint::Length(self.clock.len() as u16);
        let [title, clock] = Layout::horizontal([Constraint::Fill(1), clock_width]).areas(top);
        let mut heading = Line::from(vec![
            " kxo ".bold().reversed(),
            " ".into(),
            self.title.bold(),
        ]);
        if heading.width() >= title.width.into() {
            heading = self.title.bold().into();
        }
        heading.render(title, buffer);
        self.clock.render(clock, buffer);
        self.status.render(status, buffer);

        if let Some(notice) = self.notice {
            format!(" {notice} ").reversed().render(keys, buffer);
            keys = Rect::new(keys.x, keys.y + 1, keys.width, keys.height - 1);
        }
        render_bar(self.keys, keys, buffer);
        Some(body)
    }
}

fn split(screen: Rect) -> [Rect; 4] {
    use Constraint::{Fill, Length};
    let key_rows = if screen.height >= 20 { 2 } else { 1 };
    Layout::vertical([Length(1), Length(1), Fill(1), Length(key_rows)]).areas(screen)
}
