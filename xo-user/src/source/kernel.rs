// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module as a source of games.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};
use std::{fs, io, process};

use kxo_core::engine::{Player, Side};
use kxo_core::uapi::{
    Event, Game, LearnerState, MoveTime, Pipeline, PlayerStats, Settings, Stats, TableState,
};
use kxo_device::Device;
use kxo_rl::Learner;
use kxo_terminal::printable;

use super::{LateSeat, Source};

impl Source for Device {
    fn is_module(&self) -> bool {
        true
    }

    fn file(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }

    fn due(&self) -> Option<Instant> {
        None
    }

    fn events(&mut self) -> io::Result<Vec<Event>> {
        Device::events(self)
    }

    fn table(&self, table: u8) -> io::Result<TableState> {
        Device::table(self, table)
    }

    fn late_seat(&self, table: u8) -> Option<LateSeat> {
        let waiting = self.waiting(table).ok()?;
        let side = Side::from_number(waiting.side)?;
        let late = Duration::from_nanos(waiting.waited_ns) > Duration::from_secs(1);
        (late && waiting.pid != process::id()).then(|| LateSeat {
            side,
            owner: describe(waiting.pid).unwrap_or("another program".to_owned()),
        })
    }

    fn stats(&self) -> io::Result<Stats> {
        Device::stats(self)
    }

    fn player_stats(&self, player: u8) -> io::Result<PlayerStats> {
        Device::player_stats(self, player.into())
    }

    fn move_time(&self, player: u8) -> io::Result<MoveTime> {
        Device::move_time(self, player.into())
    }

    fn pipeline(&self) -> io::Result<Pipeline> {
        Device::pipeline(self)
    }

    fn settings(&self) -> io::Result<Settings> {
        Device::settings(self)
    }

    fn history(&self, after: u64, count: usize) -> io::Result<Vec<Game>> {
        Device::history(self, after, count)
    }

    fn learner_state(&self) -> io::Result<LearnerState> {
        Device::learner(self)
    }

    fn learner(&self) -> io::Result<Learner> {
        Learner::from_module(self)
    }

    fn choose_opponent(&mut self, table: u8, side: Side, opponent: Player) -> io::Result<()> {
        Device::choose_opponent(self, table, side, opponent)
    }

    fn change_flags(&mut self, set: u32, clear: u32) -> io::Result<()> {
        Device::change_flags(self, set, clear)
    }

    fn change_settings(&mut self, change: Settings) -> io::Result<()> {
        Device::change_settings(self, change)
    }

    fn step(&mut self) -> io::Result<()> {
        Device::step(self)
    }

    fn sit(&mut self, table: u8, side: Side, player: u8) -> io::Result<()> {
        Device::sit(self, table, side, player)
    }

    fn leave(&mut self, table: u8, side: Side) -> io::Result<()> {
        Device::leave(self, table, side)
    }

    fn play(&mut self, answer: Event) -> io::Result<()> {
        Device::play(self, answer)
    }
}

/// A process's name and state. `/proc/PID/stat` starts with `PID (NAME) STATE`.
fn describe(pid: u32) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let stopped = if rest.starts_with(['T', 't']) {
        ", stopped"
    } else {
        ""
    };
    Some(format!("{} (pid {pid}{stopped})", printable(name)))
}
