// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One table, as a box with a full board or as a small tile.

use anyhow::Result;
use kxo_core::engine::{Cell, Outcome, Side};
use kxo_terminal::theme::{MUTED, RED};
use kxo_terminal::Theme;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{BorderType, Paragraph, Widget, Wrap};

use crate::record::{moves, player_name, result_name};
use crate::session::TableCopy;
use crate::widgets::board::{Board, Geometry};
use crate::widgets::{centered, panel, side_style, versus};

/// The least room for a box, and for a tile.
pub const PANEL: Size = Size::new(30, 14);
pub const TILE: Size = Size::new(15, 5);

pub struct TableView {
    index: usize,
    number: u64,
    board: Board,
    moves: Vec<Cell>,
    in_progress: bool,
    /// The side whose move another program owes.
    waits_for: Option<Side>,
    players: [&'static str; 2],
}

impl TableView {
    pub fn new(table: &TableCopy) -> Result<Self> {
        Ok(Self {
            index: table.state.table as usize,
            number: table.state.number,
            board: Board::new(table.position()?, table.last_move()),
            moves: moves(&table.state.game).collect(),
            in_progress: table.to_move().is_some(),
            waits_for: table.waits_for.as_ref().map(|seat| seat.side),
            players: table.players().map(player_name),
        })
    }

    /// `selected` marks it among other tables.
    pub fn render_panel(&self, selected: bool, theme: Theme, area: Rect, buffer: &mut Buffer) {
        use Constraint::{Fill, Length};
        let title = format!("Table {} · game {}", self.index, self.number);
        let mut moves: Vec<_> = self.moves.iter().map(Cell::to_string).collect();
        // The snapshot after lost events has the stones, but not their order.
        if moves.len() + (self.board.position.empty_cells().len() as usize) < 16 {
            moves.insert(0, "…".to_owned());
        }
        let moves = Line::styled(moves.join(" "), MUTED);

        let (board, caption, text) = if area.height < PANEL.height {
            let [board, caption] = Layout::horizontal([Fill(1), Fill(1)]).areas(area);
            let caption = centered(caption, u16::MAX, 5);
            let [o, x] = Side::BOTH.map(|side| {
                let name = format!("{side} {}", self.players[side.index()]);
                Line::styled(name, side_style(side))
            });
            let text = Text::from(vec![title.into(), o, x, self.state().into(), moves]);
            (board, caption, text)
        } else {
            let block = match selected {
                true => panel(&format!("▶ {title}")).border_type(BorderType::Thick),
                false => panel(&title),
            };
            let inner = block.inner(area);
            block.render(area, buffer);
            let caption_rows = Length((inner.height - 10).min(4));
            let [board, caption] = Layout::vertical([Fill(1), caption_rows]).areas(inner);
            let lines = vec![versus(self.players), self.state().into(), moves];
            (board, caption, Text::from(lines).centered())
        };
        self.board
            .render(Geometry::fit(board, 4, theme.unicode), buffer);
        let alignment = text.alignment.unwrap_or_default();
        let text = Paragraph::new(text).alignment(alignment);
        text.wrap(Wrap { trim: true }).render(caption, buffer);
    }

    pub fn render_tile(&self, selected: bool, area: Rect, buffer: &mut Buffer) {
        let (mark, style) = match selected {
            true => ("▶", Style::new().bold().reversed()),
            false => ("#", Style::new().bold()),
        };
        let mut title = Line::from(Span::styled(format!("{mark}{}", self.index), style));
        if self.board.position.outcome().is_some() {
            title.extend([" ".into(), self.state()]);
        } else if let Some(side) = self.waits_for {
            title.push_span(Span::styled(format!(" awaits {side}"), RED));
        }
        let rule = "─".repeat(11_usize.saturating_sub(title.width()));
        title.push_span(Span::styled(format!(" {rule}"), MUTED));
        title.render(area, buffer);
        self.board.render_small(
            Rect {
                y: area.y + 1,
                ..area
            },
            buffer,
        );
    }

    fn state(&self) -> Span<'static> {
        if let Some(side) = self.waits_for {
            return Span::styled(format!("waiting for {side}"), RED);
        }
        let position = &self.board.position;
        match position.outcome() {
            Some(Outcome::Win(side)) => Span::styled(result_name(Some(side)), side_style(side)),
            Some(Outcome::Draw) => result_name(None).bold(),
            None if self.in_progress => format!("{} to move", position.to_move()).into(),
            None => "no game yet".into(),
        }
    }
}
