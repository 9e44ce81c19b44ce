// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The transposition table: what negamax has learnt about the positions that it has met.
//!
//! The table starts with no slots and takes a few more of the lent memory with each store
//! (linear hashing). So it never reads what an earlier search left, nothing is cleared up front,
//! and a small search stays in the cache.

use super::super::Cell;
use super::board::Board;
use super::outlook::{Score, INFINITY};

/// Slots added with each store, until the memory is used up.
const GROWTH: usize = 2;

/// The depth of a bound that rests on no estimate, and so holds at every depth.
pub(super) const PROVEN: u8 = u8::MAX;

/// One end of the range in which a score lies, and the depth of the search that found it.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed)] // Three bytes, so that an entry takes 24.
pub(super) struct Bound {
    pub(super) score: Score,
    pub(super) depth: u8,
}

/// Room for one position in the transposition table of negamax.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The whole position, so that no two can be confused. The rules are the same throughout.
    board: Board,
    pub(super) lower: Bound,
    pub(super) upper: Bound,
    /// The move that reached `lower`.
    pub(super) best: Option<Cell>,
}

impl Entry {
    /// An entry that says nothing, which is true of any board.
    const fn blank(board: Board) -> Self {
        Self {
            board,
            lower: Bound {
                score: -INFINITY,
                depth: 0,
            },
            upper: Bound {
                score: INFINITY,
                depth: 0,
            },
            best: None,
        }
    }
}

impl Default for Entry {
    fn default() -> Self {
        Self::blank(Board::default())
    }
}

pub(super) struct Transpositions<'m> {
    entries: &'m mut [Entry],
    /// How many of `entries` are in use. The others hold anything.
    len: usize,
}

impl<'m> Transpositions<'m> {
    pub(super) fn new(entries: &'m mut [Entry]) -> Self {
        Self { entries, len: 0 }
    }

    #[inline]
    pub(super) fn get(&self, board: Board) -> Option<&Entry> {
        let entry = self.entries.get(self.slot(board)?)?;
        (entry.board == board).then_some(entry)
    }

    /// The entry of `board`, which evicts any other from its slot. `None` without memory.
    pub(super) fn entry(&mut self, board: Board) -> Option<&mut Entry> {
        for _ in 0..GROWTH {
            self.grow();
        }
        let entry = self.entries.get_mut(self.slot(board)?)?;
        if entry.board != board {
            *entry = Entry::blank(board);
        }
        Some(entry)
    }

    /// Adds a slot, which takes over half of the hashes of the slot without its highest bit.
    fn grow(&mut self) {
        let new = self.len;
        if new == self.entries.len() {
            return;
        }
        self.len += 1;
        self.entries[new] = Entry::default();
        if let Some(highest) = new.checked_ilog2() {
            let old = new - (1 << highest);
            if self.slot(self.entries[old].board) == Some(new) {
                self.entries.swap(old, new);
            }
        }
    }

    /// The low bits of the hash, less the highest of them if that slot is not yet in use.
    #[inline]
    fn slot(&self, board: Board) -> Option<usize> {
        let highest = 1 << self.len.checked_ilog2()?;
        let slot = hash(board) & (highest | (highest - 1));
        Some(if slot < self.len {
            slot
        } else {
            slot - highest
        })
    }
}

#[inline]
fn hash(board: Board) -> usize {
    // A product's low bits depend only on its factors' low bits, so the high ones are folded in.
    let mix = |bits: u64| (bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(board.mine) ^ board.theirs) >> 32) as usize
}
