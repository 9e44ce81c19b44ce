// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Games played out to the end by chance, from which Monte Carlo searches learn.

use super::super::{Bitboard, Cell, Rng};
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
    let mut cells = [Cell::from_bit(0); MAX_CELLS];
    let mut count = 0;
    for (slot, cell) in cells.iter_mut().zip(Bitboard(lines.empty(board))) {
        *slot = cell;
        count += 1;
    }
    let mut if_mover_wins = WON;
    for last in (0..count).rev() {
        let drawn = rng.below(last as u32 + 1) as usize;
        board = board.play(cells[drawn]);
        cells[drawn] = cells[last];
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
    // The high bits of a linear congruential generator are good enough for one shuffle, and cost
    // one multiplication a draw.
    let mut state = rng.next_u64();
    for len in 0..order.len() {
        if cells == 0 {
            return len;
        }
        state = state.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        let place = ((state >> 32) * (len as u64 + 1)) >> 32;
        let place = place as usize % MAX_CELLS;
        let rest = cells & (cells - 1);
        order[len] = order[place];
        order[place] = cells ^ rest;
        cells = rest;
    }
    order.len()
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
