// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How the room is shared between the tables and the figures.

use std::ops::Range;

use ratatui::layout::{Constraint, Layout, Rect, Size};

use super::table::{PANEL, TILE};

/// The width of the column with the score, the loads and the charts.
const SIDEBAR: u16 = 39;

/// Where the figures go.
#[derive(Clone, Copy)]
pub enum FigureArea {
    /// In boxes, beside the tables.
    Sidebar(Rect),
    /// In four lines, below the tables.
    Strip(Rect),
}

/// A page of the grid of tables. Zoomed in, that is a grid of one.
#[derive(Clone)]
pub struct Plan {
    pub figures: FigureArea,
    pub area: Rect,
    /// Whether each table has room for a box with a full board.
    pub panels: bool,
    pub columns: usize,
    pub rows: usize,
    pub shown: Range<usize>,
}

impl Plan {
    /// The page that holds table `selected`, out of `count`.
    pub fn new(body: Rect, count: usize, selected: usize, zoomed: bool) -> Self {
        use Constraint::{Fill, Length};
        let wanted = if zoomed { 1 } else { count };
        let [left, right] = Layout::horizontal([Fill(1), Length(SIDEBAR)]).areas(body);
        let [top, bottom] = Layout::vertical([Fill(1), Length(4)]).areas(body);

        // The sidebar must not cost a small screen its tables.
        let (columns, rows) = capacity(left, TILE);
        let room_beside = columns * rows >= wanted || left.width >= 80;
        let (area, figures) = match room_beside && left.width >= PANEL.width && body.height >= 16 {
            true => (left, FigureArea::Sidebar(right)),
            false => (top, FigureArea::Strip(bottom)),
        };

        let (columns, rows) = capacity(area, PANEL);
        let panels = columns * rows >= wanted || wanted == 1;
        let (columns, rows) = match panels {
            true => {
                let rows = wanted
                    .div_ceil(columns.max(1))
                    .max(wanted.isqrt().min(rows));
                (wanted.div_ceil(rows), rows)
            }
            false => capacity(area, TILE),
        };
        let (columns, rows) = (columns.max(1), rows.max(1));
        let first = selected - selected % (columns * rows);
        Self {
            figures,
            area,
            panels,
            columns,
            rows,
            shown: first..count.min(first + columns * rows),
        }
    }

    /// The room for each table of the page, in order.
    pub fn slots(&self) -> impl Iterator<Item = Rect> + '_ {
        let (columns, rows) = (self.columns as u16, self.rows as u16);
        let width = self.area.width / columns;
        let height = match self.panels {
            true => self.area.height / rows,
            false => (self.area.height / rows).min(TILE.height + 1),
        };
        (0..columns * rows).map(move |slot| {
            let (x, y) = (slot % columns * width, slot / columns * height);
            Rect::new(self.area.x + x, self.area.y + y, width, height)
        })
    }
}

/// The columns and rows of things of this size that fit in `area`.
fn capacity(area: Rect, size: Size) -> (usize, usize) {
    (
        (area.width / size.width).into(),
        (area.height / size.height).into(),
    )
}
