// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What a position shows without any search: bounds on its score, and the moves worth trying.

use super::board::{Board, Lines};

/// A position's worth to the side to move. 0 is a draw, and beyond [`WIN`] the game is decided.
pub(super) type Score = i16;

/// A win scores this plus the cells that it leaves empty, so a sooner win scores more, and a
/// score does not depend on the way that led to its position. Estimates stay far below it.
pub(super) const WIN: Score = 20_000;

/// More than any score.
pub(super) const INFINITY: Score = 30_000;

pub(super) struct Outlook {
    /// The score is at least this.
    pub(super) lower: Score,
    /// The score is at most this.
    pub(super) upper: Score,
    /// A guess between the two.
    pub(super) estimate: Score,
    /// Moves among which a best one is. Empty only if the board is full.
    pub(super) moves: u64,
}

impl Outlook {
    /// Looks at a board on which nobody has a line.
    pub(super) fn of(lines: &Lines, board: Board) -> Self {
        let empty = lines.empty(board);
        let win_in = |plies: u32| match empty.count_ones().checked_sub(plies) {
            Some(left) => WIN + left as Score,
            None => 0,
        };

        let mine = lines.survey(board);
        if mine.winning != 0 {
            return Self::decided(win_in(1), mine.winning);
        }
        let theirs = lines.survey(Board {
            mine: board.theirs,
            theirs: board.mine,
        });
        if several(theirs.winning) {
            return Self::decided(-win_in(2), theirs.winning);
        }

        let free = if theirs.winning == 0 {
            empty
        } else {
            theirs.winning
        };
        if mine.forks & free != 0 {
            return Self::decided(win_in(3), mine.forks & free);
        }

        // The Erdős-Selfridge theorem. A full line alone would have a potential of `full`. A
        // defender who always takes the cell with the most potential through it removes at least
        // as much as the attacker's next stone adds, so a potential that is under `full` on the
        // defender's turn never gets there. An attacker who moves first can at most double it.
        let full = 1 << lines.rules.goal();
        let lower = if theirs.potential < full {
            0
        } else {
            -win_in(2 * theirs.missing)
        };
        let upper = if 2 * mine.potential < full {
            0
        } else {
            win_in(2 * mine.missing - 1)
        };

        let moves = if theirs.winning != 0 {
            theirs.winning
        } else if theirs.forks != 0 {
            // Any other move lets the opponent fork, which is the quickest loss there is now.
            theirs.forcing | mine.forcing
        } else if mine.useful | theirs.useful != 0 {
            // A stone never harms its owner, so one on an open line is as good as any other.
            mine.useful | theirs.useful
        } else {
            empty
        };
        let lead = mine.potential as Score - theirs.potential as Score;
        Self {
            lower,
            upper,
            estimate: lead.max(lower).min(upper),
            moves,
        }
    }

    fn decided(score: Score, moves: u64) -> Self {
        Self {
            lower: score,
            upper: score,
            estimate: score,
            moves,
        }
    }
}

/// Whether there are two cells or more.
#[inline]
pub(super) fn several(cells: u64) -> bool {
    cells & cells.wrapping_sub(1) != 0
}
