// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Games played out to the end by chance, from which Monte Carlo searches learn.

use super::super::{Bitboard, Cell, Rng};
use super::board::{Board, Lines, MAX_CELLS};

/// A game's result for one side, in half points.
pub(super) type Points = u8;

pub(super) const LOST: Points = 0;
pub(super) const DRAWN: Points = 1;
pub(super) const WON: Points = 2;

/// The same result for the other side.
#[inline]
pub(super) fn opposite(points: Points) -> Points {
    WON - points
}

/// The result for the side to move when both sides play any empty cell.
#[inline]
pub(super) fn random<const GOAL: usize>(lines: &Lines, mut board: Board, rng: &mut Rng) -> Points {
    let mut if_mover_wins = WON;
    for cell in Deck::new(lines.empty(board), rng) {
        board = board.play(cell);
        if lines.has_line::<GOAL>(board.theirs) {
            return if_mover_wins;
        }
        if_mover_wins = opposite(if_mover_wins);
    }
    DRAWN
}

/// The result for the side to move, which can't win at once, when both sides take a win if they
/// have one, block if they must, and otherwise play any empty cell.
pub(super) fn alert<const GOAL: usize>(lines: &Lines, mut board: Board, rng: &mut Rng) -> Points {
    let mut deck = Deck::new(lines.empty(board), rng);
    let mut if_mover_loses = LOST;
    loop {
        // The mover has no win of its own: it had at most one, and that has just been blocked.
        let empty = Bitboard(lines.empty(board));
        let mut threats = Bitboard(lines.winning::<GOAL>(board.theirs, empty.0));
        let block = threats.next();
        if !threats.is_empty() {
            return if_mover_loses;
        }
        match block.or_else(|| deck.find(|&cell| empty.contains(cell))) {
            Some(cell) => board = board.play(cell),
            None => return DRAWN,
        }
        if_mover_loses = opposite(if_mover_loses);
    }
}

/// Cells in random order: a Fisher-Yates shuffle, done only as far as it is drawn from.
struct Deck<'r> {
    cells: [Cell; MAX_CELLS],
    len: usize,
    rng: &'r mut Rng,
}

impl<'r> Deck<'r> {
    #[inline]
    fn new(set: u64, rng: &'r mut Rng) -> Self {
        let mut cells = [Cell::from_bit(0); MAX_CELLS];
        let mut len = 0;
        for cell in Bitboard(set) {
            cells[len % MAX_CELLS] = cell;
            len += 1;
        }
        Self { cells, len, rng }
    }
}

impl Iterator for Deck<'_> {
    type Item = Cell;

    #[inline]
    fn next(&mut self) -> Option<Cell> {
        let drawn = self.rng.below(self.len as u32) as usize % MAX_CELLS;
        self.len = self.len.checked_sub(1)?;
        let last = self.cells[self.len % MAX_CELLS];
        Some(core::mem::replace(&mut self.cells[drawn], last))
    }
}
