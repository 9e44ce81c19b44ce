// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Reads a source's events, keeps a copy of each table from them, and has the AIs answer TURNs.
//!
//! A move costs one 8-byte event. What events don't tell is asked for sparingly: the settings
//! after a CONFIG, the counters once a second, and a table's details when they are in doubt.

mod learning;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::mem;
use std::ops::Range;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use kxo_core::engine::rl::Policy;
use kxo_core::engine::{Cell, Player, Side};
use kxo_core::referee::next_request;
use kxo_core::uapi::{Event, LearnerState, Settings, Stats, TableState, PLAYER_OTHER};
use kxo_terminal::event_loop::Wake;

use crate::ai::{Ais, Pending};
use crate::source::{accepted, Source};
pub use table::TableCopy;

const SECOND: Duration = Duration::from_secs(1);

pub struct Session {
    pub source: Box<dyn Source>,
    pub ais: Ais,
    pub tables: Vec<TableCopy>,
    pub flags: u32,
    /// The settings that the next games get.
    pub settings: Settings,
    /// The counters, as of the last [`refresh`](Self::refresh).
    pub stats: Stats,
    /// The second of the clock in which they were fetched.
    stats_second: u64,
    /// The module's seats that our AIs have.
    seats: Vec<(u8, Side)>,
    /// The TURN that each table waits on, and the search for its answer.
    searches: BTreeMap<u8, (Event, Pending<Cell>)>,
    /// The version of the weights of `rl` that our AIs have a copy of.
    copied_learner: Option<LearnerState>,
}

impl Session {
    /// Starts following a source that has just been opened, whose first events are a snapshot.
    pub fn new(source: Box<dyn Source>) -> Result<Self> {
        let stats = source.stats()?;
        let indices = (0..=u8::MAX).take(stats.tables as usize);
        Ok(Self {
            ais: Ais::new(),
            tables: indices.map(TableCopy::new).collect(),
            flags: stats.flags,
            settings: source.settings()?,
            stats,
            stats_second: 0,
            seats: Vec::new(),
            searches: BTreeMap::new(),
            copied_learner: None,
            source,
        })
    }

    /// Reads the events into the tables, and gives the AIs a turn. Returns the events.
    pub fn update(&mut self) -> Result<Vec<Event>> {
        let (events, now) = (self.source.events()?, Instant::now());
        for &event in &events {
            self.apply(event, now)?;
        }
        for &turn in events.iter().filter(|event| event.kind == Event::TURN) {
            self.start_search(turn)?;
        }
        self.ais.run()?;
        self.play_answers()?;
        Ok(events)
    }

    fn apply(&mut self, event: Event, now: Instant) -> Result<()> {
        match event.kind {
            // A CONFIG also starts the snapshot that follows LOST, or a time with the display off.
            Event::CONFIG => {
                self.flags = event.board;
                self.settings = self.source.settings()?;
                for table in &mut self.tables {
                    (table.confirmed, table.waits_for) = (false, None);
                }
            }
            Event::SYNC | Event::MOVE | Event::WIN | Event::DRAW => {
                let table = &mut self.tables[usize::from(event.table)];
                table.apply(event, self.settings);
                (table.changed_at, table.waits_for) = (now, None);
            }
            _ => {}
        }
        Ok(())
    }

    /// What should wake a loop for the next [`update`](Self::update).
    pub fn wake(&self) -> Wake<'_> {
        let wake = Wake {
            file: self.source.file(),
            urgent: self.seats() > 0,
            at: self.source.due(),
        };
        wake.or_at(self.ais.due())
    }

    /// Fetches what a screen needs besides events, for the tables that it has `shown`. Each thing
    /// is fetched at most once a second. Tells whether there are new [`stats`](Self::stats).
    pub fn refresh(&mut self, shown: Range<usize>) -> Result<bool> {
        let second = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let new_second = mem::replace(&mut self.stats_second, second) != second;
        if new_second {
            self.stats = self.source.stats()?;
        }
        // No event tells of other programs' seats, so while there can be any, the tables take
        // turns to be asked.
        let shared = self.stats.open_files > 1;
        let in_turn = shown.start + second as usize % shown.len().max(1);
        for index in shown {
            let table = &self.tables[index];
            let seats_in_doubt = match shared {
                true => index == in_turn,
                false => table.state.seat.contains(&TableState::SEAT_TAKEN),
            };
            if seats_in_doubt && new_second || !table.confirmed && !table.was_asked_within(SECOND) {
                self.mend(index as u8)?;
            }
        }
        if new_second {
            let overdue = Duration::from_millis(self.settings.tick_ms.into()) + SECOND;
            for (index, table) in (0..=u8::MAX).zip(&mut self.tables) {
                let stands_still = shared && table.changed_at.elapsed() > overdue;
                table.waits_for = stands_still.then(|| self.source.late_seat(index)).flatten();
            }
        }
        Ok(new_second)
    }

    /// Asks the source for the details of a table, which events don't carry.
    pub fn mend(&mut self, table: u8) -> Result<()> {
        self.tables[usize::from(table)].mend(self.source.table(table)?);
        Ok(())
    }

    /// How many of the module's seats our AIs have.
    pub fn seats(&self) -> usize {
        self.seats.len()
    }

    /// Seats our AIs wherever no other program sits. This is Ctrl-R.
    ///
    /// Only the choice of a move happens here. Position, turn, history and learning stay with
    /// the source, so nothing is carried over when the AIs change places.
    pub fn take_seats(&mut self) -> Result<()> {
        for table in (0..=u8::MAX).take(self.tables.len()) {
            for side in Side::BOTH {
                let sat = self
                    .source
                    .sit(table, side, self.settings.player[side.index()] as u8);
                if accepted(sat, ErrorKind::ResourceBusy)? {
                    self.seats.push((table, side));
                }
            }
            self.tables[usize::from(table)].confirmed = false;
        }
        Ok(())
    }

    /// Hands the seats back to the kernel's players.
    pub fn leave_seats(&mut self) -> Result<()> {
        self.searches.clear();
        for (table, side) in self.seats.drain(..) {
            self.source.leave(table, side)?;
            self.tables[usize::from(table)].state.seat[side.index()] = TableState::SEAT_FREE;
        }
        Ok(())
    }

    fn start_search(&mut self, turn: Event) -> Result<()> {
        // The seed of the search depends on the game's number, so that must be exact.
        if !self.tables[usize::from(turn.table)].confirmed {
            self.mend(turn.table)?;
        }
        let state = &mut self.tables[usize::from(turn.table)].state;
        let side = usize::from(turn.side);
        // The TURN may date from before we left the seat, or be for a person.
        let for_the_ais = (state.board, state.to_move) == (turn.board, turn.side)
            && state.seat[side] == TableState::SEAT_MINE
            && state.seat_player[side] != PLAYER_OTHER;
        let Some(request) = next_request(state).filter(|_| for_the_ais) else {
            return Ok(());
        };
        // The players may have changed since we sat down, and the history must name the right one.
        let player = request.player as u8;
        if mem::replace(&mut state.seat_player[side], player) != player {
            self.source
                .sit(turn.table, request.position.to_move(), player)?;
        }
        let state = self.tables[usize::from(turn.table)].state;
        let policy = match request.player {
            Player::Rl => self.prepare_learner(&state)?,
            _ => Policy::Greedy,
        };
        let search = self.ais.choose_by(policy, request, Duration::MAX);
        self.searches.insert(turn.table, (turn, search));
        Ok(())
    }

    fn play_answers(&mut self) -> Result<()> {
        let mut answers = Vec::new();
        self.searches.retain(|_, (turn, search)| {
            answers.extend(search.get().map(|cell| turn.answer(cell.nibble())));
            search.get().is_none()
        });
        for answer in answers {
            let players = self.tables[usize::from(answer.table)].players();
            let learns_here = !self.source.is_module() && players.contains(&(Player::Rl as u8));
            let mut play = || self.source.play(answer);
            // A game's last move also makes `rl` learn, which belongs to its load.
            let played = match learns_here {
                true => self.ais.charge_learning(play),
                false => play(),
            };
            // A freeze withdraws a TURN. Resuming sends it again.
            accepted(played, ErrorKind::StaleNetworkFileHandle)?;
        }
        Ok(())
    }
}
