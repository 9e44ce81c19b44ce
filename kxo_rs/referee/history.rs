// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The ring of finished games.

use core::ops::DerefMut;

use crate::uapi::Game;

/// The last games, in memory that the caller lends.
///
/// Game `id` is in slot `id % slots`, so the ring needs no head or tail: the newest id says it all.
#[derive(Debug)]
pub struct History<Slots> {
    slots: Slots,
    newest: u64,
}

impl<Slots: DerefMut<Target = [Game]>> History<Slots> {
    /// A history that keeps as many games as there are `slots`.
    pub const fn new(slots: Slots) -> Self {
        Self { slots, newest: 0 }
    }

    /// The id of the newest game; 0 before the first.
    pub const fn newest(&self) -> u64 {
        self.newest
    }

    /// Stores `game` under the next id, which it returns.
    pub fn push(&mut self, game: Game) -> u64 {
        self.newest += 1;
        let id = self.newest;
        if let Some(slot) = self.slot(id) {
            self.slots[slot] = Game { id, ..game };
        }
        id
    }

    /// The games still kept whose id is greater than `id`, oldest first.
    pub fn after(&self, id: u64) -> impl Iterator<Item = Game> + '_ {
        let forgotten = self.newest.saturating_sub(self.slots.len() as u64);
        // Counting from the id before avoids `id + 1`, which overflows for `u64::MAX`.
        (id.max(forgotten)..self.newest)
            .filter_map(|before| Some(self.slots[self.slot(before + 1)?]))
    }

    /// `None` if there are no slots.
    fn slot(&self, id: u64) -> Option<usize> {
        Some(id.checked_rem(self.slots.len() as u64)? as usize)
    }
}
