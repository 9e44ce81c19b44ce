// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the screens share: the board, the frame round a page, and the help.

pub mod board;
pub mod help;
pub mod page;
#[cfg(test)]
pub mod snapshot;

use kxo_core::engine::Side;
use kxo_terminal::theme::{BLUE, MUTED, ORANGE};
use kxo_terminal::Key;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

/// The colour of a side's stones and name.
pub fn side_style(side: Side) -> Style {
    [BLUE, ORANGE][side.index()].bold()
}

/// `O mcts vs X negamax`.
pub fn versus(players: [impl AsRef<str>; 2]) -> Line<'static> {
    let [o, x] = Side::BOTH.map(|side| {
        let name = players[side.index()].as_ref();
        Span::styled(
            format!("{side} {name}").trim_end().to_owned(),
            side_style(side),
        )
    });
    Line::from(vec![o, Span::styled(" vs ", MUTED), x])
}

/// A box with a title.
pub fn panel(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(MUTED)
        .title(Span::styled(format!(" {title} "), Style::reset().bold()))
}

/// A bar that is `width` long, of which `share` is filled.
pub fn gauge(share: f64, width: usize, style: Style) -> [Span<'static>; 2] {
    let filled = ((share * width as f64).round() as usize).min(width);
    [
        Span::styled("━".repeat(filled), style),
        Span::styled("·".repeat(width - filled), MUTED),
    ]
}

/// Writes as much of `text` as is on the screen.
pub fn put(x: u16, y: u16, text: &str, style: Style, buffer: &mut Buffer) {
    let rest_of_row = Rect::new(x, y, buffer.area.width, 1);
    Span::styled(text, style).render(rest_of_row, buffer);
}

/// The middle of `area`, of at most this size.
pub fn centered(area: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    let (x, y) = ((area.width - width) / 2, (area.height - height) / 2);
    Rect::new(area.x + x, area.y + y, width, height)
}

/// Where an arrow or paging key leads among `count` items that are laid out in `columns`.
pub fn moved(index: usize, key: Key, count: usize, columns: usize, page: usize) -> usize {
    let index = match key {
        Key::Left => index.saturating_sub(1),
        Key::Right => index + 1,
        Key::Up => index.checked_sub(columns).unwrap_or(index),
        Key::Down => index + columns,
        Key::PageUp => index.saturating_sub(page),
        Key::PageDown => index + page,
        Key::Home => 0,
        Key::End => count,
        _ => index,
    };
    index.min(count.saturating_sub(1))
}
