// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A board of any size, as large as fits, with its coordinates and row 1 on top.
//!
//! Marks are brackets, so that they need no colour: `(O)` is the last move, `[O]` is part of the
//! winning line, `>.<` is the cursor and `?` is a hint. Brackets would be lost beside a large
//! stone, so there the last move has a heavy frame, and the winning line only its reverse video.

use kxo_core::engine::{Cell, Position};
use kxo_terminal::theme::{GREEN, MUTED};
use ratatui::buffer::Buffer;
use ratatui::layout::{self, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::widgets::{Block, BorderType, Widget};

use super::{centered, put, side_style};

/// The room for the row numbers.
const MARGIN: u16 = 2;

/// O and X for the largest scale.
const LARGE_STONES: [[&str; 3]; 2] = [["▄▀▀▀▄", "█   █", "▀▄▄▄▀"], ["▀▄ ▄▀", "  █  ", "▄▀ ▀▄"]];

/// The characters that a cell takes, and that the line between two cells takes.
#[derive(Clone, Copy)]
struct Scale {
    width: u16,
    height: u16,
    line: u16,
}

impl Scale {
    /// Largest first.
    const ALL: [Self; 4] = [
        Self::new(9, 3, 1),
        Self::new(5, 1, 1),
        Self::new(3, 1, 1),
        Self::new(3, 1, 0),
    ];

    const fn new(width: u16, height: u16, line: u16) -> Self {
        Self {
            width,
            height,
            line,
        }
    }

    /// The width and height of a board with its coordinates.
    fn extent(self, size: u16) -> (u16, u16) {
        (
            MARGIN + self.line + size * (self.width + self.line),
            1 + self.line + size * (self.height + self.line),
        )
    }
}

/// Where on the screen a board's cells are.
#[derive(Clone, Copy)]
pub struct Geometry {
    area: Rect,
    scale: Scale,
    size: u8,
}

impl Geometry {
    /// The largest board that fits in the middle of `area`. Large stones need `unicode`.
    pub fn fit(area: Rect, size: u8, unicode: bool) -> Self {
        let fits = |scale: &Scale| {
            let (width, height) = scale.extent(size.into());
            width <= area.width && height <= area.height && (unicode || scale.height == 1)
        };
        let [.., smallest] = Scale::ALL;
        let scale = Scale::ALL.into_iter().find(fits).unwrap_or(smallest);
        let (width, height) = scale.extent(size.into());
        Self {
            area: centered(area, width, height),
            scale,
            size,
        }
    }

    /// The cell that is drawn at this place.
    pub fn cell_at(self, at: layout::Position) -> Option<Cell> {
        self.area
            .contains(at)
            .then(|| self.cells().find(|&cell| self.rect(cell).contains(at)))?
    }

    fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.size).flat_map(move |row| (0..self.size).flat_map(move |c| Cell::new(c, row)))
    }

    fn rect(self, cell: Cell) -> Rect {
        let Scale {
            width,
            height,
            line,
        } = self.scale;
        let x = self.area.x + MARGIN + line + u16::from(cell.column()) * (width + line);
        let y = self.area.y + 1 + line + u16::from(cell.row()) * (height + line);
        Rect::new(x, y, width, height)
    }
}

/// A position and its marks.
#[derive(Clone, Copy)]
pub struct Board {
    pub position: Position,
    pub last: Option<Cell>,
    pub cursor: Option<Cell>,
    pub hint: Option<Cell>,
}

impl Board {
    pub fn new(position: Position, last: Option<Cell>) -> Self {
        Self {
            position,
            last,
            cursor: None,
            hint: None,
        }
    }

    /// Draws the board with its coordinates.
    pub fn render(&self, geometry: Geometry, buffer: &mut Buffer) {
        let Geometry { area, scale, .. } = geometry;
        if scale.line > 0 {
            render_lines(geometry, buffer);
        }
        for cell in geometry.cells() {
            let rect = geometry.rect(cell);
            let name = cell.to_string();
            let (letter, digit) = name.split_at(1);
            put(rect.x + rect.width / 2, area.y, letter, MUTED, buffer);
            put(area.x, rect.y + rect.height / 2, digit, MUTED, buffer);
            self.render_cell(cell, rect, scale.line == 0, buffer);
        }
    }

    /// Draws just the cells, three characters each, from the top left corner of `area`.
    pub fn render_small(&self, area: Rect, buffer: &mut Buffer) {
        for cell in self.position.rules().cells() {
            let (x, y) = (3 * u16::from(cell.column()), u16::from(cell.row()));
            self.render_cell(cell, Rect::new(area.x + x, area.y + y, 3, 1), true, buffer);
        }
    }

    fn render_cell(&self, cell: Cell, rect: Rect, dotted: bool, buffer: &mut Buffer) {
        let stone = self.position.stone_at(cell);
        let (symbol, style) = match stone {
            Some(side) => (["O", "X"][side.index()], side_style(side)),
            None if self.hint == Some(cell) => ("?", GREEN.bold()),
            None => (if dotted { "·" } else { " " }, MUTED),
        };
        let won = self.position.winning_line().contains(cell);
        let last = self.last == Some(cell);
        let large = stone.filter(|_| rect.height == 3);
        if last && large.is_some() {
            render_frame(rect, style, buffer);
        }
        let (open, close, style) = match () {
            () if self.cursor == Some(cell) => (">", "<", style.bold()),
            () if large.is_some() => (" ", " ", style),
            () if last => ("(", ")", style),
            () if won => ("[", "]", style),
            () => (" ", " ", style),
        };
        let style = if won { style.reversed() } else { style };
        buffer.set_style(rect, style);

        let (middle_x, middle_y) = (rect.x + rect.width / 2, rect.y + rect.height / 2);
        let reach = match large {
            Some(side) => {
                for (y, row) in (rect.y..).zip(LARGE_STONES[side.index()]) {
                    put(middle_x - 2, y, row, style, buffer);
                }
                rect.width / 2
            }
            None => {
                put(middle_x, middle_y, symbol, style, buffer);
                1
            }
        };
        put(middle_x - reach, middle_y, open, style, buffer);
        put(middle_x + reach, middle_y, close, style, buffer);
    }
}

/// Draws the lines round one cell again, heavy.
fn render_frame(cell: Rect, style: Style, buffer: &mut Buffer) {
    let lines = Rect::new(cell.x - 1, cell.y - 1, cell.width + 2, cell.height + 2);
    let frame = Block::bordered().border_type(BorderType::Thick);
    frame.border_style(style).render(lines, buffer);
}

fn render_lines(Geometry { area, scale, size }: Geometry, buffer: &mut Buffer) {
    let pitch = scale.height + 1;
    let last = pitch * u16::from(size);
    for y in 0..=last {
        let [left, fill, middle, right] = match y {
            0 => ["┌", "─", "┬", "┐"],
            _ if y == last => ["└", "─", "┴", "┘"],
            _ if y % pitch == 0 => ["├", "─", "┼", "┤"],
            _ => ["│", " ", "│", "│"],
        };
        let cells = vec![fill.repeat(scale.width.into()); size.into()].join(middle);
        let line = format!("{left}{cells}{right}");
        put(area.x + MARGIN, area.y + 1 + y, &line, MUTED, buffer);
    }
}
