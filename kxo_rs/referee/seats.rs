// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Seats: sides that user space plays.

use core::ops::DerefMut;

use super::reserve::release_if_empty;
use super::schedule::Schedule;
use super::table::{Phase, SeatOwner};
use super::{
    is_player, withdraw, Audience, FileId, Recipients, Referee, Refusal, Table, ValidSettings,
};
use crate::engine::{Cell, Player, Side};
use crate::uapi::{Event, Game, Seat};

impl<Tables, Games> Referee<Tables, Games>
where
    Tables: DerefMut<Target = [Table]>,
    Games: DerefMut<Target = [Game]>,
{
    /// Gives `file` a seat. Taking its own seat again only renames the player.
    pub fn sit(
        &mut self,
        file: FileId,
        seat: Seat,
        audience: &mut impl Audience,
    ) -> Result<(), Refusal> {
        let (table, side) = find(&mut self.tables, seat)?;
        if table.reserved_by.is_some_and(|owner| owner != file) {
            return Err(Refusal::SeatTaken);
        }
        match table.owner(side) {
            None => take_move_back(table, side, &mut self.schedule),
            Some(owner) if owner == file => {}
            Some(_) => return Err(Refusal::SeatTaken),
        }
        let player = seat.player as u8;
        let opponent = table.seats[side.index()].and_then(|owner| owner.opponent);
        table.seats[side.index()] = Some(SeatOwner {
            file,
            player,
            opponent,
        });
        audience.send(Recipients::one(file), table.sync());
        Ok(())
    }

    /// Makes `seat.player` the built-in player opposite a seat of `file`'s, in the games that the
    /// table starts while `file` keeps that seat.
    pub fn choose_opponent(&mut self, file: FileId, seat: Seat) -> Result<(), Refusal> {
        let (table, side) = find(&mut self.tables, seat)?;
        let opponent = Player::from_number(seat.player).ok_or(Refusal::Malformed)?;
        match &mut table.seats[side.index()] {
            Some(owner) if owner.file == file => owner.opponent = Some(opponent),
            _ => return Err(Refusal::NotYourSeat),
        }
        table.preview(self.settings);
        Ok(())
    }

    /// Hands a seat back to the built-in player, which goes on from the same position.
    pub fn leave(&mut self, file: FileId, seat: Seat) -> Result<(), Refusal> {
        let (table, side) = find(&mut self.tables, seat)?;
        if table.owner(side) != Some(file) {
            return Err(Refusal::NotYourSeat);
        }
        vacate(table, side, self.settings, &mut self.schedule);
        Ok(())
    }

    /// Hands back every seat that `file` has.
    pub fn leave_all(&mut self, file: FileId) {
        for table in self.tables.iter_mut() {
            for side in Side::BOTH {
                if table.owner(side) == Some(file) {
                    vacate(table, side, self.settings, &mut self.schedule);
                }
            }
        }
    }

    /// Plays the MOVE with which `file` answers a TURN.
    pub fn answer(
        &mut self,
        file: FileId,
        answer: Event,
        now: u64,
        audience: &mut impl Audience,
    ) -> Result<(), Refusal> {
        if answer.kind != Event::MOVE || answer.cell >= 16 {
            return Err(Refusal::Malformed);
        }
        let seat = Seat {
            table: answer.table.into(),
            side: answer.side.into(),
            ..Seat::default()
        };
        let (table, side) = find(&mut self.tables, seat)?;
        if table.owner(side) != Some(file) {
            return Err(Refusal::NotYourSeat);
        }
        let due = table.phase == Phase::Asked && table.to_move() == Some(side);
        if !due || table.board().0 != answer.board {
            return Err(Refusal::Stale);
        }

        let cell = Cell::from_nibble(answer.cell);
        let think_ns = now.saturating_sub(table.asked_at);
        table.play(cell, think_ns).map_err(|_| Refusal::CellTaken)?;
        table.credit_seat_owner(side);
        self.announce(answer.table, side, cell, now, audience);
        Ok(())
    }
}

/// The table and side that a well-formed `seat` names.
fn find(tables: &mut [Table], seat: Seat) -> Result<(&mut Table, Side), Refusal> {
    if seat.reserved != 0 || !is_player(seat.player) {
        return Err(Refusal::Malformed);
    }
    let table = tables.get_mut(seat.table as usize);
    table
        .zip(Side::from_number(seat.side))
        .ok_or(Refusal::Malformed)
}

fn vacate(table: &mut Table, side: Side, settings: ValidSettings, schedule: &mut Schedule) {
    table.seats[side.index()] = None;
    table.preview(settings);
    take_move_back(table, side, schedule);
    release_if_empty(table, schedule);
}

/// Cancels the search or the TURN for a side whose player has just changed.
fn take_move_back(table: &mut Table, side: Side, schedule: &mut Schedule) {
    if table.to_move() == Some(side) {
        withdraw(table, schedule);
    }
}
