// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Everything that can be read from the referee.

use core::iter;
use core::ops::DerefMut;

use super::{is_player, FileId, History, Referee, Table, ValidSettings};
use crate::engine::{PackedBoard, Side};
use crate::uapi::{Event, Game, MoveTime, PlayerStats, Stats, TableState};

impl<Tables, Games> Referee<Tables, Games>
where
    Tables: DerefMut<Target = [Table]>,
    Games: DerefMut<Target = [Game]>,
{
    /// The flags.
    pub fn flags(&self) -> u32 {
        self.flags
    }

    /// The settings that the next games get.
    pub fn settings(&self) -> ValidSettings {
        self.settings
    }

    /// The finished games.
    pub fn history(&self) -> &History<Games> {
        &self.history
    }

    /// Every table's board, in order.
    pub fn boards(&self) -> impl ExactSizeIterator<Item = PackedBoard> + '_ {
        self.tables.iter().map(Table::board)
    }

    /// One table, if there is such a table. The seats that `file` has are marked as its own.
    pub fn table(&self, index: u32, file: FileId) -> Option<TableState> {
        Some(self.tables.get(index as usize)?.state(self.seed, file))
    }

    /// The counters and loads. Those that only the module can know are zero.
    pub fn stats(&self, now: u64) -> Stats {
        Stats {
            seed: self.seed,
            flags: self.flags,
            tables: self.tables.len() as u32,
            ..self.tally.stats(now)
        }
    }

    /// The figures of the player with this number, if there is one.
    /// [`PLAYER_OTHER`](crate::uapi::PLAYER_OTHER) counts as a player.
    pub fn player_stats(&self, player: u32, now: u64) -> Option<PlayerStats> {
        is_player(player).then(|| self.tally.player_stats(player as usize, now))
    }

    /// What the moves of the player with this number have cost, if there is such a player.
    pub fn move_time(&self, player: u32) -> Option<MoveTime> {
        is_player(player).then(|| self.tally.move_time(player as usize))
    }

    /// What a reader needs to follow the games from here: a CONFIG, then one SYNC a table.
    pub fn snapshot(&self) -> impl Iterator<Item = Event> + '_ {
        iter::once(self.config()).chain(self.tables.iter().map(Table::sync))
    }

    /// The TURNs that `file` has yet to answer.
    pub fn turns(&self, file: FileId) -> impl Iterator<Item = Event> + '_ {
        let turns = self.tables.iter().filter_map(Table::turn);
        turns.filter_map(move |(owner, turn)| (owner == file).then_some(turn))
    }

    /// The seat whose answer a table waits for: its owner, its side, and when it was sent TURN.
    pub fn awaited_seat(&self, index: u32) -> Option<(FileId, Side, u64)> {
        let table = self.tables.get(index as usize)?;
        let (owner, _) = table.turn()?;
        Some((owner, table.to_move()?, table.asked_at))
    }

    pub(super) fn config(&self) -> Event {
        Event {
            board: self.flags,
            kind: Event::CONFIG,
            ..Event::default()
        }
    }
}
