// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Changing the flags and the settings.

use core::ops::DerefMut;

use super::{withdraw, Audience, Recipients, Referee, Refusal, Table};
use crate::uapi::{self, FlagChange, Game, ALL_FLAGS, DISPLAY, RESUME};

impl<Tables, Games> Referee<Tables, Games>
where
    Tables: DerefMut<Target = [Table]>,
    Games: DerefMut<Target = [Game]>,
{
    /// Sets and clears flags in one step, leaving the others as they are.
    pub fn change_flags(
        &mut self,
        FlagChange { set, clear }: FlagChange,
        audience: &mut impl Audience,
    ) -> Result<(), Refusal> {
        if (set | clear) & !ALL_FLAGS != 0 || set & clear != 0 {
            return Err(Refusal::Malformed);
        }
        let before = self.flags;
        // This also applies if the games are already frozen, because a step may be under way.
        if clear & RESUME != 0 {
            self.freeze();
        }

        self.flags = before & !clear | set;
        if self.flags & !before & DISPLAY != 0 {
            // Readers got no events while `display` was off, so they need a snapshot.
            self.snapshot()
                .for_each(|event| audience.send(Recipients::Everyone, event));
        } else if self.flags != before {
            audience.send(Recipients::Everyone, self.config());
        }
        Ok(())
    }

    /// Clears `resume` and cancels every search, TURN and step, without telling the readers.
    pub fn freeze(&mut self) {
        self.flags &= !RESUME;
        for table in self.tables.iter_mut() {
            withdraw(table, &mut self.schedule);
        }
        self.schedule.cancel_steps();
    }

    /// Changes the settings that `change.which` names, all or none. `tick_ms` acts at once, the
    /// others from each table's next game.
    pub fn change_settings(
        &mut self,
        change: uapi::Settings,
        audience: &mut impl Audience,
    ) -> Result<(), Refusal> {
        let settings = self.settings.changed(change)?;
        if settings != self.settings {
            self.settings = settings;
            for table in self.tables.iter_mut() {
                table.preview(settings);
            }
            audience.send(Recipients::Everyone, self.config());
        }
        Ok(())
    }

    /// Lets each table of a frozen referee make one move, or start its next game.
    pub fn step(&mut self) -> Result<(), Refusal> {
        if self.flags & RESUME != 0 {
            return Err(Refusal::NotFrozen);
        }
        self.schedule.step();
        Ok(())
    }
}
