// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What expectimax believes about a board. No other player uses it.
//!
//! A board is worth the sum of its four rows and four columns, so one table holds it all. The
//! terms and their weights are those that Robert Xiao published with his 2048 program
//! (<https://github.com/nneonneo/2048-ai>).

use std::sync::LazyLock;

use crate::board::{Board, RowTable};

/// What a line is worth for being part of a game that goes on. A lost game is worth 0.
const ALIVE: f32 = 200_000.0;
const PER_EMPTY_CELL: f32 = 270.0;
const PER_MERGEABLE_TILE: f32 = 700.0;
const DISORDER_WEIGHT: f32 = 47.0;
const DISORDER_POWER: i32 = 4;
const BULK_WEIGHT: f32 = 11.0;
const BULK_POWER: f32 = 3.5;

pub static LINES: LazyLock<RowTable<f32>> = LazyLock::new(|| RowTable::new(line_value));

#[inline]
pub fn evaluate(board: Board) -> f32 {
    let lines = &*LINES;
    let rows = |board: Board| {
        let [a, b, c, d] = board.rows().map(|row| lines.get(row));
        (a + b) + (c + d)
    };
    rows(board) + rows(board.transpose())
}

fn line_value(ranks: [u8; 4]) -> f32 {
    let tiles: Vec<u8> = ranks.into_iter().filter(|&rank| rank != 0).collect();
    let empty = ranks.len() - tiles.len();
    let runs = tiles.chunk_by(u8::eq).map(<[u8]>::len);
    let mergeable: usize = runs.filter(|&run| run > 1).sum();
    let bulk: f32 = tiles
        .iter()
        .map(|&rank| f32::from(rank).powf(BULK_POWER))
        .sum();
    ALIVE + PER_EMPTY_CELL * empty as f32 + PER_MERGEABLE_TILE * mergeable as f32
        - DISORDER_WEIGHT * disorder(ranks)
        - BULK_WEIGHT * bulk
}

/// How far a line is from only rising or only falling. Large tiles count for far more.
fn disorder(ranks: [u8; 4]) -> f32 {
    let [a, b, c, d] = ranks.map(|rank| f32::from(rank).powi(DISORDER_POWER));
    let steps = [b - a, c - b, d - c];
    let rise: f32 = steps.iter().map(|step| step.max(0.0)).sum();
    let fall: f32 = steps.iter().map(|step| (-step).max(0.0)).sum();
    rise.min(fall)
}
