// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Draws a [`State`]: the tiles, and beside them the score and each direction's value.

use kxo_terminal::theme::{GREEN, MUTED, RED};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Flex, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Paragraph, Widget, Wrap};

use super::state::State;
use crate::board::{Board, Direction};
use crate::players::{Advice, Strategy};

const TILE_WIDTH: u16 = 7;
const TILE_HEIGHT: u16 = 3;
/// Four tiles, the gaps between them and the border.
const BOARD_WIDTH: u16 = 4 * TILE_WIDTH + 3 + 2;
const BOARD_HEIGHT: u16 = 4 * TILE_HEIGHT + 3 + 2;
const WIDTH: u16 = 68;
/// The board, with the title above and the keys below.
const HEIGHT: u16 = BOARD_HEIGHT + 2;
const BAR_WIDTH: f32 = 12.0;

/// The background of each tile from 2 up, in the 256-colour palette. All are light: text is black.
const TILE_COLORS: [u8; 15] = [
    255, 230, 222, 215, 209, 203, 229, 227, 226, 220, 214, 120, 86, 117, 183,
];

impl Widget for &State {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        if area.width < WIDTH || area.height < HEIGHT {
            let plea = format!("2048 needs a window of {WIDTH}x{HEIGHT}. q quits.");
            return Paragraph::new(plea)
                .wrap(Wrap { trim: true })
                .render(area, buffer);
        }
        let [area] = Layout::horizontal([WIDTH]).flex(Flex::Center).areas(area);
        let [title, middle, keys] = Layout::vertical([1, BOARD_HEIGHT, 1])
            .flex(Flex::Center)
            .areas(area);
        let columns = [Constraint::Length(BOARD_WIDTH), Constraint::Fill(1)];
        let [board, side] = Layout::horizontal(columns).spacing(2).areas(middle);

        let mover = Span::styled(format!("  {}", self.mover), MUTED);
        Line::from(vec![" 2048".bold(), mover]).render(title, buffer);
        draw_board(self.game.board(), board, buffer);
        panel(self).render(side, buffer);
        key_line(self).render(keys, buffer);
    }
}

fn draw_board(board: Board, area: Rect, buffer: &mut Buffer) {
    let border = Block::bordered().border_type(BorderType::Rounded);
    let inner = border.inner(area);
    border.border_style(MUTED).render(area, buffer);

    let rows: [Rect; 4] = Layout::vertical([TILE_HEIGHT; 4]).spacing(1).areas(inner);
    let columns = Layout::horizontal([TILE_WIDTH; 4]).spacing(1);
    let cells = rows.into_iter().flat_map(|row| columns.areas::<4>(row));
    for (cell, tile) in cells.zip(board.tiles()) {
        let (label, style) = match tile {
            0 => ("·".to_string(), MUTED),
            _ => {
                let color = Color::Indexed(TILE_COLORS[tile.ilog2() as usize - 1]);
                (
                    tile.to_string(),
                    Style::new().fg(Color::Indexed(16)).bg(color).bold(),
                )
            }
        };
        let lines = vec![Line::default(), Line::from(label).centered()];
        Paragraph::new(lines).style(style).render(cell, buffer);
    }
}

fn panel(state: &State) -> Text<'static> {
    let field = |name: &str, value: String| {
        Line::from(vec![
            Span::styled(format!("{name:<7}"), MUTED),
            value.into(),
        ])
    };
    let game = &state.game;
    let mut lines = vec![
        Line::default(),
        field("score", game.score().to_string()),
        field("moves", game.moves().to_string()),
        field("seed", game.seed().to_string()),
        field("speed", format!("up to {}/s", state.speed())),
        Line::default(),
    ];
    if game.is_over() {
        lines.push(Line::styled("Game over", RED.bold()));
        return lines.into();
    }

    let strategy = state.mover.strategy;
    let turn = match state.by_hand {
        true => "Your move".to_string(),
        false => format!("{strategy} is playing"),
    };
    let meaning = match strategy {
        Strategy::Uct | Strategy::Flat => "moves that playouts survive",
        Strategy::Expectimax => "expected evaluation",
        Strategy::Random => "lots drawn",
    };
    lines.extend([
        turn.bold().into(),
        Line::default(),
        Line::styled(meaning, MUTED),
    ]);
    match (&state.advice, &state.old_advice) {
        (Some(advice), _) => lines.extend(value_lines(advice)),
        // A person must not take the last board's values for a hint about this one.
        (None, Some(old)) if !state.by_hand => lines.extend(value_lines(old)),
        _ => lines.push(Line::styled("  thinking", MUTED)),
    }
    lines.into()
}

fn value_lines(advice: &Advice) -> [Line<'static>; 4] {
    let top = advice.value(advice.best).unwrap_or_default();
    Direction::ALL.map(|direction| {
        let name = match direction {
            Direction::Left => "← left",
            Direction::Right => "→ right",
            Direction::Up => "↑ up",
            Direction::Down => "↓ down",
        };
        let Some(value) = advice.value(direction) else {
            return Line::styled(format!("  {name:<7} {:>10}", "illegal"), MUTED);
        };
        let share = if top > 0.0 { value / top } else { 0.0 };
        let bar = "━".repeat((share * BAR_WIDTH).round() as usize);
        let (mark, style) = match direction == advice.best {
            true => ('*', GREEN.bold()),
            false => (' ', Style::new()),
        };
        Line::styled(format!("{mark} {name:<7} {value:>10.1} {bar}"), style)
    })
}

fn key_line(state: &State) -> Line<'static> {
    let space = if state.by_hand {
        "hand back"
    } else {
        "take over"
    };
    let keys = [
        ("arrows", "move"),
        ("space", space),
        ("+ -", "speed"),
        ("n", "new game"),
        ("q", "quit"),
    ];
    let spans = keys.map(|(key, action)| {
        [
            format!(" {key} ").bold(),
            Span::styled(format!("{action}  "), MUTED),
        ]
    });
    spans.into_iter().flatten().collect()
}
