// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The running score: by side, by player and by who started.

use kxo_core::engine::Side;
use kxo_core::uapi::Stats;
use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph, Widget};

use super::scene::Scene;
use crate::record::player_name;
use crate::widgets::{gauge, panel, side_style};

/// `O 6 · X 5 · drawn 0`.
pub fn by_side(stats: &Stats) -> Line<'static> {
    let mut line = Line::default();
    for side in Side::BOTH {
        let wins = format!("{side} {}", stats.wins[side.index()]);
        line.extend([
            Span::styled(wins, side_style(side)),
            Span::styled(" · ", MUTED),
        ]);
    }
    line.push_span(format!("drawn {}", stats.draws));
    line
}

/// The rows that [`render`] needs.
pub fn height(scene: &Scene) -> u16 {
    bars(scene).len() as u16 + 4
}

/// Draws the box, with a bar for each player's share of the games.
pub fn render(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    let games = scene.session.stats.games;
    let plural = if games == 1 { "" } else { "s" };
    let block = panel(&format!("Score · {games} game{plural}")).padding(Padding::horizontal(1));
    let digits = games.to_string().len();
    let room = usize::from(block.inner(area).width).saturating_sub(14 + digits);

    let mut lines = vec![by_side(&scene.session.stats)];
    for (name, wins, style) in bars(scene) {
        let share = wins as f64 / games.max(1) as f64;
        let [filled, empty] = gauge(share, room, style);
        lines.push(Line::from(vec![
            format!("{name:7} {wins:digits$} ").into(),
            filled,
            empty,
            format!(" {:3.0}%", 100.0 * share).into(),
        ]));
    }
    lines.push(first_move(&scene.session.stats));
    Paragraph::new(lines).block(block).render(area, buffer);
}

/// What the first move is worth, whoever had it.
fn first_move(stats: &Stats) -> Line<'static> {
    if stats.games == 0 {
        return Line::default();
    }
    let lost = stats.games - stats.draws - stats.starter_wins;
    let [won, lost] = [stats.starter_wins, lost].map(|n| 100.0 * n as f64 / stats.games as f64);
    let text = format!("Moving first won {won:.0}%, lost {lost:.0}%");
    Line::styled(text, MUTED)
}

/// The wins of each player that plays or has won.
fn bars(scene: &Scene) -> Vec<(&'static str, u64, Style)> {
    let stats = &scene.session.stats;
    let players = scene.figures.wins();
    players
        .filter(|&(player, wins)| wins > 0 || scene.players.contains(&player))
        // Each player's figures are fetched a moment after the count of games.
        .map(|(player, wins)| {
            (
                player_name(player),
                wins.min(stats.games),
                scene.style(player),
            )
        })
        .collect()
}
