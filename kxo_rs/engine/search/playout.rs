// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Games played out to the end by chance, from which Monte Carlo searches learn.

use super::super::{Cell, Rng};
use super::board::{Board, Lines, MAX_CELLS};
use super::outlook::several;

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
pub(super) fn random<const GOAL: usize>(lines: &Lines, board: Board, rng: &mut Rng) -> Points {
    // The two give the same odds. Three in a row comes after a few moves, a longer line late.
    if GOAL == 3 {
        move_by_move::<GOAL>(lines, board, rng)
    } else {
        by_bisection::<GOAL>(lines, board, rng)
    }
}

#[inline]
fn move_by_move<const GOAL: usize>(lines: &Lines, mut board: Board, rng: &mut Rng) -> Points {
    let mut cells = [0; MAX_CELLS + 8];
    let count = list(lines.empty(board), lines.rules.size(), &mut cells);
    let mut draws = Draws::new(rng);
    let mut if_mover_wins = WON;
    for last in (0..count).rev() {
        let drawn = draws.up_to(last);
        board = board.play(Cell::from_bit(cells[drawn].into()));
        cells[drawn] = cells[last % MAX_CELLS];
        if lines.has_line::<GOAL>(board.theirs) {
            return if_mover_wins;
        }
        if_mover_wins = opposite(if_mover_wins);
    }
    DRAWN
}

/// Fills the board, and then finds the first line by bisection: a line never goes away again.
#[inline]
fn by_bisection<const GOAL: usize>(lines: &Lines, board: Board, rng: &mut Rng) -> Points {
    let mut rounds = [[0; 2]; MAX_CELLS / 2];
    let plies = shuffle(lines.empty(board), rounds.as_flattened_mut(), rng);
    let rounds = &mut rounds[..plies.div_ceil(2)];

    // Each round's two moves become the two sides' stones after that round.
    let mut stones = [board.mine, board.theirs];
    for round in rounds.iter_mut() {
        stones = [stones[0] | round[0], stones[1] | round[1]];
        *round = stones;
    }

    let has_lines = |stones: &[u64; 2]| stones.map(|own| lines.has_line::<GOAL>(own));
    let quiet = rounds.partition_point(|stones| has_lines(stones) == [false; 2]);
    match rounds.get(quiet) {
        Some(&[mine, _]) if lines.has_line::<GOAL>(mine) => WON,
        Some(_) => LOST,
        None => DRAWN,
    }
}

/// The result for the side to move, which can't win at once, when both sides take a win if they
/// have one, block if they must, and otherwise play any empty cell.
pub(super) fn alert<const GOAL: usize>(lines: &Lines, mut board: Board, rng: &mut Rng) -> Points {
    let mut order = [0; MAX_CELLS];
    shuffle(lines.empty(board), &mut order, rng);
    let mut order = order.iter().copied();

    let mut if_mover_loses = LOST;
    loop {
        // The mover has no win of its own: it had at most one, and that has just been blocked.
        let empty = lines.empty(board);
        let stone = match lines.winning::<GOAL>(board.theirs, empty) {
            0 if empty == 0 => return DRAWN,
            0 => order.find(|stone| stone & empty != 0).unwrap_or(empty),
            threats if several(threats) => return if_mover_loses,
            threat => threat,
        };
        (board.mine, board.theirs) = (board.theirs, board.mine | stone);
        if_mover_loses = opposite(if_mover_loses);
    }
}

/// Puts the bits of `cells` at the start of `order`, one to a word, in random order (Fisher-Yates).
/// Returns how many there are.
#[inline(always)]
fn shuffle(mut cells: u64, order: &mut [u64], rng: &mut Rng) -> usize {
    let mut draws = Draws::new(rng);
    for len in 0..order.len() {
        if cells == 0 {
            return len;
        }
        let place = draws.up_to(len);
        let rest = cells & (cells - 1);
        order[len] = order[place];
        order[place] = cells ^ rest;
        cells = rest;
    }
    order.len()
}

/// For each set of cells in one row: their columns, one to a byte, and how many there are.
static ROWS: [(u64, u8); 256] = {
    let mut rows = [(0, 0); 256];
    let mut set = 1;
    while set < rows.len() {
        // A set is its lowest cell, followed by a smaller set that is already in the table.
        let (rest, count) = rows[set & (set - 1)];
        rows[set] = ((rest << 8) | set.trailing_zeros() as u64, count + 1);
        set += 1;
    }
    rows
};

/// Writes the bit numbers of `cells` to the start of `list`, and returns how many there are.
///
/// It goes row by row, because the CPU would mispredict the end of a loop over the cells.
#[inline(always)]
fn list(mut cells: u64, rows: u8, list: &mut [u8; MAX_CELLS + 8]) -> usize {
    let (mut len, mut row_start) = (0, 0);
    for _ in 0..rows {
        let (columns, count) = ROWS[usize::from(cells as u8)];
        list[len % MAX_CELLS..][..8].copy_from_slice(&(columns | row_start).to_le_bytes());
        len += usize::from(count);
        row_start = row_start.wrapping_add(0x0808_0808_0808_0808);
        cells >>= 8;
    }
    len
}

/// The random numbers of one playout.
///
/// The high bits of a linear congruential generator are good enough for so few, and cost one
/// multiplication a draw.
struct Draws(u64);

impl Draws {
    #[inline(always)]
    fn new(rng: &mut Rng) -> Self {
        Self(rng.next_u64())
    }

    /// A number from 0 to `last`, which is below [`MAX_CELLS`].
    #[inline(always)]
    fn up_to(&mut self, last: usize) -> usize {
        self.0 = self.0.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        // The remainders change nothing. They show the compiler that no check is needed.
        let choices = (last % MAX_CELLS + 1) as u64;
        (((self.0 >> 32) * choices) >> 32) as usize % MAX_CELLS
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::Rules;
    use super::*;

    /// Of 1,260 random games of 3x3, the starter on average loses 363, draws 160 and wins 737.
    #[test]
    fn both_random_playouts_have_the_true_odds() {
        let lines = Lines::new(Rules::new(3, 3).unwrap());
        for playout in [move_by_move::<3>, by_bisection::<3>] {
            let (mut rng, mut counts) = (Rng::new(1), [0u32; 3]);
            for _ in 0..1_260_000 {
                counts[usize::from(playout(&lines, Board::default(), &mut rng))] += 1;
            }
            for (count, expected) in counts.into_iter().zip([363_000, 160_000, 737_000]) {
                assert!(count.abs_diff(expected) < 2500, "{counts:?}");
            }
        }
    }
}
