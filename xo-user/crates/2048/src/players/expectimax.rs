// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Expectimax: the best of the moves, the mean of the deals, and an evaluation at the leaves.
//!
//! It looks one move deeper at a time, and answers with the deepest search that it finished.

use super::budget::Meter;
use super::dealer::Deal;
use super::evaluation::evaluate;
use super::Values;
use crate::board::Board;

/// A line of play less likely than this is evaluated, not searched.
const NEGLIGIBLE: f32 = 1e-4;

/// Deepening ends here even if it is free, as when every line loses or is negligible.
const MAX_DEPTH: u8 = 12;

/// Each depth costs several times all those before it. With more than this share of the budget
/// gone, the next one would hardly ever finish.
const LAST_START: f32 = 0.2;

const CACHE_BITS: u32 = 14;

/// The evaluation to expect after each legal move.
pub fn values(board: Board, meter: Meter) -> Values {
    let mut search = Search {
        cache: vec![Entry::default(); 1 << CACHE_BITS],
        meter,
    };
    let mut values = board
        .moves()
        .map(|(way, slid)| (way, evaluate(slid)))
        .collect();
    for depth in 1..=MAX_DEPTH {
        let deeper =
            (board.moves()).map(|(way, slid)| Some((way, search.mean_of_deals(slid, depth, 1.0)?)));
        match deeper.collect() {
            Some(deeper) => values = deeper,
            None => break,
        }
        if search.meter.used() > LAST_START {
            break;
        }
    }
    values
}

/// What [`Search::mean_of_deals`] found. Different orders of play often reach the same board.
#[derive(Clone, Copy, Default)]
struct Entry {
    board: Board,
    depth: u8,
    value: f32,
}

struct Search<'a> {
    cache: Vec<Entry>,
    meter: Meter<'a>,
}

/// `depth` is the number of moves still to look ahead, and `odds` the probability of the deals so
/// far. Both functions return `None` once the budget is spent.
impl Search<'_> {
    fn mean_of_deals(&mut self, board: Board, depth: u8, odds: f32) -> Option<f32> {
        let slot = board.hash(CACHE_BITS);
        let known = self.cache[slot];
        if known.board == board && known.depth == depth {
            return Some(known.value);
        }
        if !self.meter.take() {
            return None;
        }
        let mut value = 0.0;
        for (deal, chance) in Deal::all(board) {
            value += chance * self.best_of_moves(deal.onto(board), depth - 1, odds * chance)?;
        }
        self.cache[slot] = Entry {
            board,
            depth,
            value,
        };
        Some(value)
    }

    #[inline]
    fn best_of_moves(&mut self, board: Board, depth: u8, odds: f32) -> Option<f32> {
        if depth == 0 || odds < NEGLIGIBLE {
            return Some(
                board
                    .moves()
                    .map(|(_, slid)| evaluate(slid))
                    .fold(0.0, f32::max),
            );
        }
        board.moves().try_fold(0.0, |best, (_, slid)| {
            Some(self.mean_of_deals(slid, depth, odds)?.max(best))
        })
    }
}
