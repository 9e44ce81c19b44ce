// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Frames as text, for the tests.

use std::fmt::Write;

use kxo_terminal::Theme;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

pub const CLOCK: &str = "2026-01-31 14:05:09";

pub const FULL_THEME: Theme = Theme {
    color: true,
    unicode: true,
};

/// What `draw` shows on a common, the smallest and a large terminal.
pub fn frames(theme: Theme, mut draw: impl FnMut(&mut Buffer)) -> String {
    let mut text = String::from("# SPDX-License-Identifier: GPL-2.0 OR MIT\n");
    for (width, height) in [(80, 24), (40, 12), (120, 36)] {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        draw(&mut buffer);
        theme.adapt(&mut buffer);
        writeln!(text, "\n# {width}x{height}").unwrap();
        for row in buffer.content.chunks(width.into()) {
            let row: String = row.iter().map(|cell| cell.symbol()).collect();
            writeln!(text, "{}", row.trim_end()).unwrap();
        }
    }
    text
}

/// Screens on both sides of each size at which a layout changes.
pub fn every_size() -> impl Iterator<Item = Rect> {
    let widths = [1, 39, 40, 59, 60, 68, 69, 70, 77, 78, 88, 119, 200];
    let heights = [1, 11, 12, 14, 17, 18, 19, 20, 22, 33, 50];
    let column = move |width| heights.map(|height| Rect::new(0, 0, width, height));
    widths.into_iter().flat_map(column)
}
