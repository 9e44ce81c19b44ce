// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One game, move by move, with what each position was worth.

use std::time::Duration;

use kxo_core::engine::search::Value;
use kxo_core::engine::Position;
use kxo_terminal::theme::MUTED;
use kxo_terminal::{printable, Key, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, List, ListState, StatefulWidget, Widget};

use super::verdict::deciding_move;
use super::{list, Entry, Verdict};
use crate::ai::{Ais, Pending};
use crate::widgets::board::{Board, Geometry};
use crate::widgets::help::KeyHelp;
use crate::widgets::{moved, panel, side_style};

pub const KEYS: &[KeyHelp] = &[
    ("←→", "move", "a move back, a move on"),
    ("Esc", "back", "back to the list"),
    ("d", "deciding move", "go to the deciding move ★"),
    ("Home End", "start, end", "the start, the end"),
];

/// How long one position may take. Up to 4x4 none comes near it.
const SOLVING_TIME: Duration = Duration::from_secs(3);

pub struct Replay {
    entry: Entry,
    /// At the start, and after each move.
    verdicts: Vec<Option<Verdict>>,
    /// How many positions, from the start, are still to be tried.
    untried: usize,
    solving: Option<Pending<Option<Value>>>,
    /// How many moves are on the board.
    shown: usize,
}

impl Replay {
    pub fn new(entry: Entry) -> Self {
        let positions = entry.game.moves().len() + 1;
        Self {
            entry,
            verdicts: vec![None; positions],
            untried: positions,
            solving: None,
            shown: 0,
        }
    }

    /// Has the positions solved from the last back to the first, which is from easy to hard, and
    /// gives up at the first that is too hard. Tells whether there is news.
    pub fn update(&mut self, ais: &Ais) -> bool {
        let answer = self.solving.as_ref().and_then(Pending::get);
        if let Some(value) = answer {
            self.solving = None;
            self.untried -= 1;
            let position = self.position(self.untried);
            match value {
                Some(value) => self.verdicts[self.untried] = Some(Verdict::new(&position, value)),
                None => self.untried = 0,
            }
        }
        if self.solving.is_none() && self.untried > 0 {
            self.solving = Some(ais.solve(self.position(self.untried - 1), SOLVING_TIME));
        }
        answer.is_some()
    }

    fn played(&self, number: usize) -> Option<kxo_sgf::Move> {
        Some(self.entry.game.moves()[number.checked_sub(1)?])
    }

    fn position(&self, moves: usize) -> Position {
        self.played(moves)
            .map_or(self.entry.game.start(), |last| last.position)
    }

    pub fn key(&mut self, key: Key) {
        self.shown = match key {
            Key::Char('d') => deciding_move(&self.verdicts).unwrap_or(self.shown),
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

        let last = self.played(self.shown).and_then(|played| played.cell);
        let board = Board::new(self.position(self.shown), last);
        let geometry = Geometry::fit(board_panel.inner(left), size, theme.unicode);
        board_panel.render(left, buffer);
        board.render(geometry, buffer);

        let decided_by = deciding_move(&self.verdicts);
        let foot = match decided_by {
            None if self.untried > 0 => " solving ",
            None => " ? too hard to solve ",
            Some(0) => " ★ no move changed the result ",
            Some(_) => " ★ the move that decided the game ",
        };
        let moves_panel = if roomy {
            moves_panel.title_bottom(foot)
        } else {
            moves_panel
        };
        let (rows, count) = (
            usize::from(moves_panel.inner(right).height),
            self.verdicts.len(),
        );
        let top = self
            .shown
            .saturating_sub(rows / 2)
            .min(count.saturating_sub(rows));
        let row = |number| self.row(number, decided_by == Some(number), for_moves);
        let moves = List::new((top..count.min(top + rows)).map(row))
            .block(moves_panel)
            .highlight_symbol("▶")
            .highlight_style(Style::reset().bold().reversed());
        let mut state = ListState::default().with_selected(Some(self.shown - top));
        StatefulWidget::render(moves, right, buffer, &mut state);
    }

    /// ` 4 X C3 ★ O wins in 3`, or as much as matters most in `width`.
    fn row(&self, number: usize, decisive: bool, width: u16) -> Line<'static> {
        let played = match self.played(number) {
            None => Span::raw("  start"),
            Some(played) => {
                let cell = played.cell.map_or("--".into(), |cell| cell.to_string());
                let text = format!("{number:2} {} {cell}", played.side);
                Span::styled(text, side_style(played.side))
            }
        };
        let star = if decisive { " ★ " } else { "   " };
        let worth = match self.verdicts[number] {
            None if number < self.untried => "…".to_owned(),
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
