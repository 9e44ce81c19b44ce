// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Bars over time, with their two axes. A column is a second, and the newest is on the right.

use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{RenderDirection, Sparkline, Widget};

use crate::widgets::put;

/// The columns that the scale takes, to the left of the bars.
pub const SCALE_WIDTH: u16 = 7;

/// A value is an outlier if it is more than this many times the 90th percentile.
const OUTLIER_FACTOR: u64 = 2;

pub struct Plot<'a> {
    /// Newest first.
    values: &'a [u64],
    /// The value of a bar of full height.
    top: u64,
}

impl<'a> Plot<'a> {
    pub fn new(values: &'a [u64]) -> Self {
        let top = round_up(highest_but_for_outliers(values));
        Self { values, top }
    }

    /// Draws the bars. One that is too tall for the scale ends in an arrowhead.
    pub fn render_bars(&self, style: Style, area: Rect, buffer: &mut Buffer) {
        if area.is_empty() {
            return;
        }
        // Any work at all gets the lowest bar, an eighth of a row, so that it differs from none.
        let lowest = self.top.div_ceil(8 * u64::from(area.height));
        let heights = self.values.iter().map(|&value| match value {
            0 => 0,
            _ => value.clamp(lowest, self.top),
        });
        let bars = Sparkline::default().data(heights).max(self.top);
        bars.direction(RenderDirection::RightToLeft)
            .style(style)
            .render(area, buffer);
        for (x, &value) in (area.left()..area.right()).rev().zip(self.values) {
            if value > self.top {
                put(x, area.y, "▲", style, buffer);
            }
        }
    }

    /// Draws the scale. A label gives the value of a bar that fills the label's row.
    pub fn render_scale(&self, show: fn(u64) -> String, area: Rect, buffer: &mut Buffer) {
        for (row, y) in (area.top()..area.bottom()).enumerate() {
            let rows = usize::from(area.height);
            let label = match row {
                0 => format!("{}┤", show(self.top)),
                _ if rows >= 4 && 2 * row == rows => format!("{}┤", show(self.top / 2)),
                _ => "│".to_owned(),
            };
            let width = usize::from(area.width);
            put(area.x, y, &format!("{label:>width$}"), MUTED, buffer);
        }
    }
}

/// The column of `bars` for the second that ended `age` seconds ago, if it has one.
pub fn column(bars: Rect, age: usize) -> Option<u16> {
    (bars.left()..bars.right()).rev().nth(age)
}

/// Writes the ages of the columns of `bars` over row `y`, which is a box's lower edge.
pub fn render_time_axis(bars: Rect, y: u16, buffer: &mut Buffer) {
    let step = if bars.width < 90 { 10 } else { 30 };
    for age in (0..).step_by(step) {
        let label = match age {
            0 => " now ".to_owned(),
            _ => format!(" -{age}s "),
        };
        match column(bars, age) {
            Some(x) => put(x.saturating_sub(3), y, &label, MUTED, buffer),
            None => break,
        }
    }
}

/// Seconds without work don't count: a slow game has more of those than of the others.
fn highest_but_for_outliers(values: &[u64]) -> u64 {
    let mut sorted: Vec<_> = values.iter().copied().filter(|&value| value > 0).collect();
    sorted.sort_unstable();
    let Some(percentile) = sorted.get(sorted.len().saturating_sub(1) * 9 / 10) else {
        return 0;
    };
    let limit = percentile.saturating_mul(OUTLIER_FACTOR);
    let highest = sorted.iter().rfind(|&&value| value <= limit);
    highest.copied().unwrap_or(limit)
}

/// The next round number. There are few, so that the scale seldom changes.
fn round_up(value: u64) -> u64 {
    let power = 10_u64.pow(value.max(1).ilog10());
    let round = [1, 2, 3, 4, 6, 8, 10].map(|digit| power.saturating_mul(digit));
    let enough = round.into_iter().find(|&round| round >= value);
    enough.unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_outlier_does_not_set_the_scale() {
        let top = |values: &[u64]| Plot::new(values).top;
        assert_eq!(top(&[30, 0, 25, 9000, 0, 38]), 40);
        // A value that is merely the highest does, and so does a level that lasts.
        assert_eq!(top(&[30, 25, 55, 38]), 60);
        assert_eq!(top(&[9000, 9000, 30, 25, 38]), 10_000);
        assert_eq!([top(&[]), top(&[0]), top(&[u64::MAX])], [1, 1, u64::MAX]);
    }

    #[test]
    fn an_outlier_is_cut_off_and_marked() {
        let mut buffer = Buffer::empty(Rect::new(0, 0, 6, 2));
        Plot::new(&[40, 1, 0, 9000, 20]).render_bars(Style::new(), buffer.area, &mut buffer);
        assert_eq!(buffer, Buffer::with_lines(["  ▲  █", " ██ ▁█"]));
    }
}
