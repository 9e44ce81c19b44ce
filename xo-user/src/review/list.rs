// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A list of games to scroll through.

use kxo_sgf::{Ending, Game};
use kxo_terminal::theme::MUTED;
use kxo_terminal::{printable, Key};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Row, StatefulWidget, Table, TableState, Widget};

use super::Entry;
use crate::record::result_name;
use crate::widgets::help::KeyHelp;
use crate::widgets::{moved, panel, side_style, versus};

pub const KEYS: &[KeyHelp] = &[
    ("Enter", "replay", "replay the chosen game"),
    ("Esc", "back", "leave the list"),
    ("↑↓", "choose", "choose a game"),
    ("PgUp PgDn", "page", "a page at a time"),
    ("Home End", "", "the top, the bottom"),
];

pub struct GameList {
    entries: Vec<Entry>,
    selected: usize,
    /// The first entry shown, and how many were, in the last frame.
    top: usize,
    rows: usize,
}

impl GameList {
    pub fn new(entries: Vec<Entry>) -> Self {
        Self {
            entries,
            selected: 0,
            top: 0,
            rows: 1,
        }
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.selected)
    }

    pub fn key(&mut self, key: Key) {
        self.selected = moved(self.selected, key, self.entries.len(), 1, self.rows);
    }

    pub fn render(&mut self, title: &str, area: Rect, buffer: &mut Buffer) {
        let count = self.entries.len();
        let place = format!(" {} of {count} ", count.min(self.selected + 1));
        let block = panel(title).title_bottom(Line::from(place).right_aligned());
        let inner = block.inner(area);
        block.render(area, buffer);
        if count == 0 {
            return " No game has finished yet.".render(inner, buffer);
        }

        // Only the rows on screen are built: there may be thousands.
        self.rows = usize::from(inner.height).max(1);
        let lowest_top = (self.selected + 1).saturating_sub(self.rows);
        self.top = self.top.clamp(lowest_top, self.selected);
        let shown = &self.entries[self.top..count.min(self.top + self.rows)];
        let rows: Vec<_> = shown.iter().map(|entry| columns(&entry.game)).collect();

        let width = |column: usize| {
            let widest = rows.iter().map(|row| row[column].width()).max();
            Constraint::Length(widest.unwrap_or(0).min(26) as u16)
        };
        let mut widths = vec![width(0), width(1), width(2), Constraint::Fill(1)];
        if inner.width < 70 {
            widths.remove(3);
        }
        if inner.width < 54 {
            widths.remove(2);
        }
        let mut state = TableState::new().with_selected(self.selected - self.top);
        let table = Table::new(rows.into_iter().map(Row::new), widths)
            .column_spacing(2)
            .highlight_symbol("▶ ")
            .row_highlight_style(Style::reset().bold().reversed());
        StatefulWidget::render(table, inner, buffer, &mut state);
    }
}

/// Name, result, players and moves.
fn columns(game: &Game) -> [Line<'static>; 4] {
    let names = game.moves().iter().filter_map(|played| played.cell);
    let moves: Vec<_> = names.map(|cell| cell.to_string()).collect();
    [
        printable(&game.info.name).into(),
        result(game).into(),
        players(game),
        Line::styled(moves.join(" "), MUTED),
    ]
}

/// Who played whom. The names may come from a file.
pub fn players(game: &Game) -> Line<'static> {
    versus(game.info.players.each_ref().map(|name| printable(name)))
}

/// How the game ended, on the board or off it.
pub fn result(game: &Game) -> Span<'static> {
    let on_the_board = game.position().outcome().map(Ending::from);
    let Some(ending) = game.info.ending.or(on_the_board) else {
        return "unfinished".into();
    };
    let how = match ending {
        Ending::Resignation(_) => " by resignation",
        Ending::Time(_) => " on time",
        Ending::Forfeit(_) => " by forfeit",
        _ => "",
    };
    let text = format!("{}{how}", result_name(ending.winner()));
    match ending.winner() {
        Some(side) => Span::styled(text, side_style(side)),
        None => text.bold(),
    }
}
