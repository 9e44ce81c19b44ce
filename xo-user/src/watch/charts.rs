// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Charts of each player's load and thinking time. The newest second is on the right.

use std::mem;

use kxo_core::engine::Player;
use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Widget};

use super::figures::{Place, Sample};
use super::plot::{self, Plot, SCALE_WIDTH};
use super::scene::Scene;
use super::{loads, score};
use crate::record::{duration, player_name};
use crate::widgets::{panel, put};

/// One thing to chart.
pub struct Chart {
    title: &'static str,
    value: fn(Sample) -> u64,
    show: fn(u64) -> String,
}

const LOAD: Chart = Chart {
    title: "Load · share of one CPU",
    value: |sample| sample.busy_ns,
    show: loads::share,
};

pub const THINKING: Chart = Chart {
    title: "Thinking time a move",
    value: |sample| sample.think_ns,
    show: duration,
};

/// The rows that a chart needs for a label and one row of bars a player.
const MIN_HEIGHT: u16 = 6;

/// The columns for a name and a value, where they have to share a row with the bars.
const LABEL_WIDTH: u16 = 15;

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
    /// Draws the box, with a plot for each player over one time axis.
    pub fn render(&self, scene: &Scene, area: Rect, buffer: &mut Buffer) {
        use Constraint::{Fill, Length};
        let block = panel(self.title).padding(Padding::horizontal(1));
        let inner = block.inner(area);
        block.render(area, buffer);
        let players = scene.players.len().max(1) as u16;
        let names_places = inner.height > 2 * players;
        let rows = Layout::vertical([Fill(1), Length(names_places.into())]);
        let [plots, places] = rows.areas(inner);

        let height = (plots.height / players).max(1);
        let margin = if height > 1 { SCALE_WIDTH } else { LABEL_WIDTH };
        let [_, bars] = Layout::horizontal([Length(margin), Fill(1)]).areas(plots);
        // The first plot gets the rows that are left over, unless each has only one row.
        let mut spare = if height > 1 {
            plots.height % players
        } else {
            0
        };
        let mut y = plots.y;
        for &player in &scene.players {
            let height = height + mem::take(&mut spare);
            let part = Rect { y, height, ..plots }.intersection(plots);
            self.render_player(scene, player, part, margin, buffer);
            y += height;
        }
        if names_places {
            name_places(scene, bars, places, buffer);
        }
        plot::render_time_axis(bars, area.bottom().saturating_sub(1), buffer);
    }

    /// Each player has a scale of its own, since one may take a thousand times the other's time.
    fn render_player(
        &self,
        scene: &Scene,
        player: u8,
        area: Rect,
        margin: u16,
        buffer: &mut Buffer,
    ) {
        use Constraint::{Fill, Length};
        let has_heading = area.height > 1;
        let [_, below] = Layout::vertical([Length(has_heading.into()), Fill(1)]).areas(area);
        let [scale, bars] = Layout::horizontal([Length(margin), Fill(1)]).areas(below);
        let samples = scene.figures.samples(player, bars.width.into());
        let values: Vec<_> = samples.into_iter().map(self.value).collect();
        let (plot, style) = (Plot::new(&values), scene.style(player));

        // The last second in which the player moved, since a slow game has seconds without.
        let latest = values.iter().copied().take(10).find(|&value| value > 0);
        let mut heading = Line::from(vec![
            Span::styled(format!("{:8}", player_name(player)), style),
            format!("{:7}", latest.map_or("idle".into(), self.show)).into(),
        ]);
        let peak = values.iter().copied().max().filter(|&peak| peak > 0);
        if let (Some(peak), true) = (peak, has_heading) {
            heading.push_span(Span::styled(format!("peak {}", (self.show)(peak)), MUTED));
            plot.render_scale(self.show, scale, buffer);
        }
        heading.render(area, buffer);
        plot.render_bars(style, bars, buffer);
        mark_changes_of_place(scene, bars, buffer);
    }
}

/// Draws a line behind the bars at each second in which the AIs changed places.
fn mark_changes_of_place(scene: &Scene, bars: Rect, buffer: &mut Buffer) {
    let places = scene.figures.places();
    for x in places.filter_map(|(age, _)| plot::column(bars, age)) {
        for y in bars.top()..bars.bottom() {
            if buffer[(x, y)].symbol() == " " {
                put(x, y, "│", Style::reset(), buffer);
            }
        }
    }
}

/// Writes under each stretch of the bars where the AIs ran: `AIs in ──kernel──┴─client─`.
fn name_places(scene: &Scene, bars: Rect, row: Rect, buffer: &mut Buffer) {
    put(row.x, row.y, "AIs in", MUTED, buffer);
    let mut right = bars.right();
    for (age, place) in scene.figures.places() {
        let start = plot::column(bars, age);
        let left = start.unwrap_or(bars.x);
        let width = usize::from(right.saturating_sub(left));
        let name = place.map_or("other", Place::name);
        let fits = name.len() + usize::from(start.is_some()) <= width;
        let name = if fits { name } else { "" };
        put(left, row.y, &format!("{name:─^width$}"), MUTED, buffer);
        if start.is_none() {
            break;
        }
        put(left, row.y, "┴", Style::reset(), buffer);
        right = left;
    }
}
