// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Charts of each player's load and thinking time. The newest second is on the right.

use kxo_core::engine::Player;
use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, RenderDirection, Sparkline, Widget};

use super::figures::Sample;
use super::scene::Scene;
use super::{loads, score};
use crate::record::{duration, player_name};
use crate::widgets::panel;

/// One thing to chart.
pub struct Chart {
    title: &'static str,
    value: fn(Sample) -> u64,
    show: fn(u64) -> String,
}

const LOAD: Chart = Chart {
    title: "CPU time a second",
    value: |sample| sample.busy_ns,
    show: |ns| duration(ns) + "/s",
};

pub const THINKING: Chart = Chart {
    title: "Thinking time a move",
    value: |sample| sample.think_ns,
    show: duration,
};

/// The rows that a chart needs for a label and one row of bars a player.
const MIN_HEIGHT: u16 = 6;

/// The whole screen of charts. The score and the load averages get what room is left.
pub fn render_all(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    use Constraint::{Fill, Length};
    let area = match &scene.figures.curve {
        Some(curve) => {
            let height = (area.height / 3).max(MIN_HEIGHT);
            let [top, rest] = Layout::vertical([Length(height), Fill(1)]).areas(area);
            curve.render(scene.style(Player::Rl as u8), top, buffer);
            rest
        }
        None => area,
    };
    let wide = area.width >= 78;
    let figures = match wide {
        true => score::height(scene).max(loads::height(scene)),
        false => score::height(scene),
    };
    let needed = figures + if wide { MIN_HEIGHT } else { 2 * MIN_HEIGHT };
    let figures = if area.height >= needed { figures } else { 0 };
    let [top, bottom] = Layout::vertical([Fill(1), Length(figures)]).areas(area);

    let halves = if wide {
        Layout::horizontal([Fill(1); 2])
    } else {
        Layout::vertical([Fill(1); 2])
    };
    let [load, thinking] = halves.areas(top);
    LOAD.render(scene, load, buffer);
    THINKING.render(scene, thinking, buffer);
    if wide {
        let [left, right] = halves.areas(bottom);
        loads::render(scene, left, buffer);
        score::render(scene, right, buffer);
    } else {
        score::render(scene, bottom, buffer);
    }
}

impl Chart {
    /// Each player has a scale of its own, since one may take a thousand times the other's time.
    pub fn render(&self, scene: &Scene, area: Rect, buffer: &mut Buffer) {
        use Constraint::{Fill, Length};
        let block = panel(self.title).padding(Padding::horizontal(1));
        let inner = block.inner(area);
        let parts = Layout::vertical(scene.players.iter().map(|_| Fill(1))).split(inner);
        block.render(area, buffer);

        for (&player, &part) in scene.players.iter().zip(parts.iter()) {
            let style = scene.style(player);
            let [label, bars] = (match usize::from(inner.height) / parts.len() {
                0 | 1 => Layout::horizontal([Length(19), Fill(1)]),
                _ => Layout::vertical([Length(1), Fill(1)]),
            })
            .areas(part);
            let samples = scene.figures.samples(player).take(bars.width.into());
            let values: Vec<_> = samples.map(self.value).collect();
            let peak = values.iter().copied().max().unwrap_or(0);
            // The last second in which the player moved, since a slow game has seconds without.
            let latest = values.iter().copied().take(10).find(|&value| value > 0);
            Line::from(vec![
                Span::styled(format!("{:8}", player_name(player)), style),
                format!("{:11}", latest.map_or("idle".into(), self.show)).into(),
                Span::styled(format!("peak {}", (self.show)(peak)), MUTED),
            ])
            .render(label, buffer);
            // Any work at all gets the lowest bar, an eighth of a row, so that it differs from none.
            let lowest = peak.div_ceil(8 * u64::from(bars.height.max(1)));
            let heights = values
                .iter()
                .map(|&value| if value > 0 { value.max(lowest) } else { 0 });
            let chart = Sparkline::default().data(heights).style(style);
            chart
                .direction(RenderDirection::RightToLeft)
                .render(bars, buffer);
        }
    }
}
