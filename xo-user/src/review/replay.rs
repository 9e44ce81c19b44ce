// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One game, move by move, with what each position was worth.

use std::iter;

use kxo_terminal::theme::MUTED;
use kxo_terminal::{printable, Key, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, List, ListState, StatefulWidget, Widget};

use super::verdict::deciding_move;
use super::{list, Entry, Judge, Verdict};
use crate::widgets::board::{Board, Geometry};
use crate::widgets::help::KeyHelp;
use crate::widgets::{moved, panel, side_style};

pub const KEYS: &[KeyHelp] = &[
    ("←→", "move", "a move back, a move on"),
    ("Esc", "back", "back to the list"),
    ("d", "deciding move", "go to the deciding move ★"),
    ("Home End", "start, end", "the start, the end"),
];

pub struct Replay {
    entry: Entry,
    /// At the start, and after each move.
    verdicts: Vec<Option<Verdict>>,
    decided_by: Option<usize>,
    /// How many moves are on the board.
    shown: usize,
}

impl Replay {
    pub fn new(entry: Entry) -> Self {
        let mut judge = Judge::new();
        let after_moves = entry.game.moves().iter().map(|played| played.position);
        let positions = iter::once(entry.game.start()).chain(after_moves);
        let verdicts: Vec<_> = positions.map(|position| judge.verdict(&position)).collect();
        Self {
            decided_by: deciding_move(&verdicts),
            entry,
            verdicts,
            shown: 0,
        }
    }

    pub fn key(&mut self, key: Key) {
        self.shown = match key {
            Key::Char('d') => self.decided_by.unwrap_or(self.shown),
            key => moved(self.shown, key, self.verdicts.len(), 1, 8),
        };
    }

    pub fn status(&self) -> Line<'static> {
        let game = &self.entry.game;
        let goal = game.start().rules().goal();
        let mut status = Line::from(vec![list::result(game), Span::styled(" · ", MUTED)]);
        status.extend(list::players(game));
        status.extend([Span::styled(" · ", MUTED), format!("goal {goal}").into()]);
        status
    }

    pub fn render(&self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let game = &self.entry.game;
        let size = game.start().rules().size();
        let roomy = area.width >= 70 && area.height >= 11;
        // On the smallest screen, the largest board leaves 14 characters for the moves.
        let for_moves = (area.width - 2 - 3 * u16::from(size)).min(if roomy { 38 } else { 25 });
        let columns = Layout::horizontal([Constraint::Fill(1), Constraint::Length(for_moves)]);
        let [left, right] = columns.areas(area);
        let [board_panel, moves_panel] = match roomy {
            true => [&printable(&game.info.name), "With perfect play"].map(panel),
            false => [Block::new(), Block::new()],
        };

        let board = match self.shown.checked_sub(1).map(|last| game.moves()[last]) {
            None => Board::new(game.start(), None),
            Some(played) => Board::new(played.position, played.cell),
        };
        let geometry = Geometry::fit(board_panel.inner(left), size, theme.unicode);
        board_panel.render(left, buffer);
        board.render(geometry, buffer);

        let foot = match self.decided_by {
            _ if !roomy => "",
            None => " ? too many empty cells to solve ",
            Some(0) => " ★ no move changed the result ",
            Some(_) => " ★ the move that decided the game ",
        };
        let moves = List::new((0..self.verdicts.len()).map(|number| self.row(number, for_moves)))
            .block(if roomy {
                moves_panel.title_bottom(foot)
            } else {
                moves_panel
            })
            .highlight_symbol("▶")
            .highlight_style(Style::reset().bold().reversed())
            .scroll_padding(2);
        let mut state = ListState::default().with_selected(Some(self.shown));
        StatefulWidget::render(moves, right, buffer, &mut state);
    }

    /// ` 4 X C3 ★ O wins in 3`, or as much as matters most in `width`.
    fn row(&self, number: usize, width: u16) -> Line<'static> {
        let played = match number.checked_sub(1).map(|i| self.entry.game.moves()[i]) {
            None => Span::raw("  start"),
            Some(played) => {
                let cell = played.cell.map_or("--".into(), |cell| cell.to_string());
                let text = format!("{number:2} {} {cell}", played.side);
                Span::styled(text, side_style(played.side))
            }
        };
        let star = if self.decided_by == Some(number) {
            " ★ "
        } else {
            "   "
        };
        let worth = match self.verdicts[number] {
            None => "?".to_owned(),
            Some(verdict) if width >= 23 => verdict.to_string(),
            Some(verdict) => verdict.winner.map_or("=".into(), |side| format!("{side}+")),
        };
        let random = (1..=self.entry.opening).contains(&number) && width >= 34;
        Line::from(vec![
            played,
            star.bold(),
            format!("{worth:14}").into(),
            Span::styled(if random { "random" } else { "" }, MUTED),
        ])
    }
}
