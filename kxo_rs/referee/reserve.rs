// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Reserved tables, on which one file runs games of its own without disturbing the others.

use core::ops::DerefMut;

use super::schedule::{Schedule, Wait};
use super::{viewers, Audience, FileId, Referee, Refusal, Table};
use crate::engine::Side;
use crate::uapi::{Game, StartRequest, RESUME};

impl<Tables, Games> Referee<Tables, Games>
where
    Tables: DerefMut<Target = [Table]>,
    Games: DerefMut<Target = [Game]>,
{
    /// Reserves a table at which `file` has both seats, and starts a game there with settings of
    /// its own. A game in progress is abandoned.
    pub fn start(
        &mut self,
        file: FileId,
        request: StartRequest,
        now: u64,
        audience: &mut impl Audience,
    ) -> Result<(), Refusal> {
        let table = self.tables.get_mut(request.table as usize);
        let table = table.filter(|_| request.reserved == 0);
        let table = table.ok_or(Refusal::Malformed)?;
        let settings = self.settings.changed(request.settings)?;
        if Side::BOTH.map(|side| table.owner(side)) != [Some(file); 2] {
            return Err(Refusal::NotYourSeat);
        }
        if self.flags & RESUME == 0 {
            return Err(Refusal::Frozen);
        }

        let index = table.index;
        self.schedule.remove(index);
        table.reserved_by = Some(file);
        table.start_game(settings);
        audience.send(viewers(table, self.flags), table.sync());
        self.wait(index, Wait::Move, now);
        Ok(())
    }
}

/// Ends a table's reservation once its last seat has been handed back.
pub(super) fn release_if_empty(table: &mut Table, schedule: &mut Schedule) {
    let empty = table.seats.iter().all(Option::is_none);
    // A reserved table leaves the schedule when its game ends.
    if empty && table.reserved_by.take().is_some() && table.to_move().is_none() {
        schedule.push(table.index, Wait::Game);
    }
}
