// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A screen's keys: briefly along the bottom, and in full after `?`.

use kxo_terminal::theme::MUTED;
use kxo_terminal::Key;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Padding, Paragraph, Widget};

use super::{centered, moved, panel};

/// A key; a word for the bar, or nothing to keep it out of the bar; and up to 25 characters for
/// the help, so that it fits the smallest screen.
pub type KeyHelp = (&'static str, &'static str, &'static str);

const ON_EVERY_SCREEN: [KeyHelp; 4] = [
    ("Ctrl-L", "", "repaint"),
    ("Ctrl-Z", "", "suspend"),
    ("?", "help", "this help"),
    ("q", "quit", "quit (also Ctrl-C)"),
];

/// As many of `keys` as fit in `area`, and always the keys for help and quitting.
pub fn render_bar(keys: &[KeyHelp], area: Rect, buffer: &mut Buffer) {
    let entries = |keys: &[KeyHelp]| -> Vec<Line> {
        let shown = keys.iter().filter(|(_, word, _)| !word.is_empty());
        let entry = |&(key, word, _): &KeyHelp| {
            Line::from(vec![key.bold(), Span::styled(format!(" {word}  "), MUTED)])
        };
        shown.map(entry).collect()
    };
    let always: Line = entries(&ON_EVERY_SCREEN).into_iter().flatten().collect();
    let mut entries = entries(keys).into_iter().peekable();
    for row in area.rows() {
        let end = match row.bottom() == area.bottom() {
            true => always.clone(),
            false => Line::default(),
        };
        // The gap after the last entry needs no room.
        let room = usize::from(row.width) + 2 - end.width();
        let mut line = Line::default();
        while let Some(entry) = entries.next_if(|entry| line.width() + entry.width() <= room) {
            line.extend(entry);
        }
        line.extend(end);
        line.render(row, buffer);
    }
}

/// The help, which lies over a screen while it is open.
#[derive(Default)]
pub struct Help {
    /// The first line shown, while it is open.
    scroll: Option<usize>,
}

impl Help {
    /// Whether the help has used this key. It leaves alone `q`, `Q` and those with Ctrl.
    pub fn takes(&mut self, key: Key) -> bool {
        self.scroll = match (self.scroll, key) {
            (None, Key::Char('?')) => Some(0),
            (None, _) | (_, Key::Ctrl(_) | Key::Char('q' | 'Q')) => return false,
            (Some(line), Key::Up | Key::Down | Key::PageUp | Key::PageDown) => {
                Some(moved(line, key, usize::MAX, 1, 8))
            }
            (Some(_), _) => None,
        };
        true
    }

    pub fn is_open(&self) -> bool {
        self.scroll.is_some()
    }

    pub fn render(&mut self, keys: &[KeyHelp], area: Rect, buffer: &mut Buffer) {
        let Some(scroll) = &mut self.scroll else {
            return;
        };
        let line =
            |&(key, _, text): &KeyHelp| Line::from(vec![format!("{key:10} ").bold(), text.into()]);
        let lines: Vec<_> = keys.iter().chain(&ON_EVERY_SCREEN).map(line).collect();
        let area = centered(area, 40, lines.len() as u16 + 2);
        let hidden = (lines.len() + 2).saturating_sub(area.height.into());
        *scroll = hidden.min(*scroll);

        let foot = match hidden {
            0 => " Esc closes ",
            _ => " ↑↓ scroll · Esc closes ",
        };
        let block = panel("Keys").title_bottom(foot);
        Clear.render(area, buffer);
        Paragraph::new(lines)
            .block(block.padding(Padding::horizontal(1)))
            .scroll((*scroll as u16, 0))
            .render(area, buffer);
    }
}
