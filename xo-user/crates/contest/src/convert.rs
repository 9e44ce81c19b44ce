// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Between GTP's words and the engine's. Black is O, and a cell has the same name in both.

use kxo_core::engine::{Cell, Side};
use kxo_gtp::{Color, Vertex};

pub fn side(color: Color) -> Side {
    match color {
        Color::Black => Side::O,
        Color::White => Side::X,
    }
}

pub fn color(side: Side) -> Color {
    match side {
        Side::O => Color::Black,
        Side::X => Color::White,
    }
}

/// `None` beyond the largest board.
pub fn cell(vertex: Vertex) -> Option<Cell> {
    Cell::new(vertex.column, vertex.row)
}

pub fn vertex(cell: Cell) -> Vertex {
    Vertex {
        column: cell.column(),
        row: cell.row(),
    }
}
