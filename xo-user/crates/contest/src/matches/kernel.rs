// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module's AI as a player.
//!
//! A match reserves one table, holds both its seats, and copies each game onto it. For a move of
//! the module's it leaves that seat, waits, and takes the seat again. The module can't run ahead
//! meanwhile: the other seat is still ours, and a reserved table starts no game by itself.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure, Context, Result};
use kxo_common::interrupt::{self, POLL_INTERVAL};
use kxo_core::engine::{Cell, MoveList, Player, Side};
use kxo_core::referee::{Setting, ValidSettings};
use kxo_core::uapi::{Event, END, PLAYER_OTHER, RESUME};
use kxo_device::Device;
use kxo_sgf::Game;

use super::Terms;
use crate::{note, note_error};

pub struct Table {
    device: Device,
    index: u8,
    goal: u8,
    timeout: Duration,
    /// The AI that plain `kernel` stands for.
    pub default_player: Player,
    /// The flags to put back, if the match found the games frozen and had to resume them.
    frozen_flags: Option<u32>,
    /// The module's side that stands for Black. Black starts, and the module's starter alternates.
    black: Side,
    /// What the module's history is to call Black and White.
    players: [u8; 2],
}

impl Table {
    pub fn open(terms: &Terms) -> Result<Self> {
        let size = terms.rules.size();
        ensure!(
            size == 4,
            "the module plays on 4x4 only, not on {size}x{size}"
        );
        let device = Device::open()?;
        let stats = device.stats()?;
        let table = Self {
            index: sit_at_free_table(&device, stats.tables)?,
            goal: terms.rules.goal(),
            timeout: terms.timeout,
            default_player: ValidSettings::default()
                .changed(device.settings()?)?
                .player(Side::O),
            frozen_flags: (stats.flags & RESUME == 0).then_some(stats.flags),
            black: Side::O,
            players: [PLAYER_OTHER; 2],
            device,
        };
        if table.frozen_flags.is_some() {
            note(
                "The module is frozen. It runs for this match, so other tables finish their games.",
            );
            table.device.change_flags(END | RESUME, 0)?;
        }
        Ok(table)
    }

    /// Starts a game in which the module plays Black, White or both with these AIs.
    pub fn begin(&mut self, players: [Option<Player>; 2]) -> Result<()> {
        self.players = players.map(|player| player.map_or(PLAYER_OTHER, |player| player as u8));
        // Until it is reserved, the table may start a game of its own, and so change the starter.
        loop {
            let games = self.device.table(self.index)?.number;
            self.black = Side::BOTH[(games % 2) as usize];
            let mut settings = ValidSettings::default().changed(self.device.settings()?)?;
            settings = settings.changed(Setting::Goal.to(self.goal.into()))?;
            settings = settings.changed(Setting::Opening.to(0))?;
            for side in Side::BOTH {
                self.sit(side)?;
                if let Some(player) = players[side.index()] {
                    let setting = Setting::player(self.module_side(side));
                    settings = settings.changed(setting.to(player as u32))?;
                }
            }
            let started =
                self.retry(|| match self.device.start(self.index, settings.record()) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
                    result => Ok(Some(result.context("the module cannot reserve a table")?)),
                })?;
            started.context("the module does not start a game")?;
            if self.device.table(self.index)?.game.first == self.black as u8 {
                return Ok(());
            }
        }
    }

    /// Plays those moves of `game` that the table lacks.
    pub fn catch_up(&self, game: &Game) -> Result<()> {
        let done = self.device.table(self.index)?.game.n_moves;
        for played in game.moves().iter().skip(done.into()) {
            let side = self.module_side(played.side) as u8;
            let cell = played.cell.expect("nobody passes in a match").nibble();
            // A move is refused as stale until the module has asked for it.
            let accepted = self.retry(|| {
                let board = self.device.table(self.index)?.board;
                let answer = Event {
                    board,
                    table: self.index,
                    kind: Event::MOVE,
                    side,
                    cell,
                };
                match self.device.play(answer) {
                    Err(error) if error.kind() == ErrorKind::StaleNetworkFileHandle => Ok(None),
                    result => Ok(Some(result.context("the module refuses a move")?)),
                }
            })?;
            accepted.context("the module does not take a move")?;
        }
        Ok(())
    }

    /// The module's move for `side`, unless it takes too long.
    pub fn kernel_move(&self, side: Side) -> Result<Option<Cell>> {
        let before = self.device.table(self.index)?.board;
        self.device.leave(self.index, self.module_side(side))?;
        let moved = self.retry(|| {
            let state = self.device.table(self.index)?;
            Ok((state.board != before).then_some(state))
        })?;
        self.sit(side)?;
        let moves = moved.map(|state| MoveList::from_bits(state.game.moves, state.game.n_moves));
        Ok(moves.and_then(|moves| moves.iter().next_back()))
    }

    fn module_side(&self, side: Side) -> Side {
        match side {
            Side::O => self.black,
            Side::X => self.black.other(),
        }
    }

    fn sit(&self, side: Side) -> Result<()> {
        let seated = self.device.sit(
            self.index,
            self.module_side(side),
            self.players[side.index()],
        );
        Ok(seated?)
    }

    /// Tries again after each event, until there is a result or the timeout has passed. Time for which
    /// the games are frozen doesn't count.
    fn retry<T>(&self, attempt: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
        let (mut started, mut was_frozen) = (Instant::now(), false);
        loop {
            ensure!(!interrupt::is_raised(), "interrupted");
            // Events only wake us. The table's state has all we need, even after LOST.
            self.device.events()?;
            if let Some(result) = attempt()? {
                return Ok(Some(result));
            }
            let frozen = self.device.stats()?.flags & RESUME == 0;
            if frozen && !was_frozen {
                note("The module is frozen: the match waits until it is resumed.");
            }
            if frozen || was_frozen {
                started = Instant::now();
            } else if started.elapsed() > self.timeout {
                return Ok(None);
            }
            was_frozen = frozen;
            self.device.wait(POLL_INTERVAL)?;
        }
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        if let Some(flags) = self.frozen_flags {
            let restored = self.device.change_flags(0, RESUME | END & !flags);
            restored
                .context("cannot freeze the module again")
                .unwrap_or_else(note_error);
        }
    }
}

fn sit_at_free_table(device: &Device, tables: u32) -> Result<u8> {
    for index in (0..=u8::MAX).take(tables as usize) {
        if device.sit(index, Side::O, PLAYER_OTHER).is_ok() {
            if device.sit(index, Side::X, PLAYER_OTHER).is_ok() {
                return Ok(index);
            }
            device.leave(index, Side::O)?;
        }
    }
    bail!("the module has no table with both seats free")
}
