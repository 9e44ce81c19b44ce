// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module's AI as a player.
//!
//! A match holds both seats of one table, and copies each game onto it. For a move of the module's
//! it leaves that seat, waits, and takes the seat again. The module can't run ahead meanwhile:
//! the other seat is still ours, and the flag `end` keeps it from starting another game.

use std::time::{Duration, Instant};

use anyhow::{bail, ensure, Context, Result};
use kxo_common::interrupt::{self, POLL_INTERVAL};
use kxo_core::engine::referee::{Setting, Settings};
use kxo_core::engine::{Cell, MoveList, Player, Side};
use kxo_core::uapi::{Event, TableState, END, NOBODY, PLAYER_OTHER, RESUME};
use kxo_device::Device;
use kxo_sgf::Game;

use super::Terms;
use crate::note;

/// What a match changes, and puts back.
const BORROWED: [Setting; 5] = [
    Setting::TickMs,
    Setting::Goal,
    Setting::Opening,
    Setting::PlayerO,
    Setting::PlayerX,
];

pub struct Table {
    device: Device,
    index: u8,
    goal: u8,
    patience: Duration,
    settings_before: Settings,
    flags_before: u32,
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
            patience: terms.patience,
            settings_before: Settings::default().changed(device.settings()?)?,
            flags_before: stats.flags,
            black: Side::O,
            players: [PLAYER_OTHER; 2],
            device,
        };
        table.device.change_flags(END | RESUME, 0)?;
        table.set(Setting::TickMs, 0)?;
        table.set(Setting::Opening, 0)?;
        table.set(Setting::Goal, table.goal.into())?;
        Ok(table)
    }

    /// The AI that plain `kernel` stands for.
    pub fn default_player(&self) -> Player {
        self.settings_before.player(Side::O)
    }

    /// Starts a game in which the module plays Black, White or both with these AIs.
    pub fn begin(&mut self, players: [Option<Player>; 2]) -> Result<()> {
        let last = self.clear()?;
        self.black = match last.number {
            0 => Side::O,
            _ => Side::BOTH[usize::from(last.game.first)].other(),
        };
        self.players = players.map(|player| player.map_or(PLAYER_OTHER, |player| player as u8));
        for side in Side::BOTH {
            self.sit(side)?;
            if let Some(player) = players[side.index()] {
                self.set(Setting::player(self.module_side(side)), player as u32)?;
            }
        }
        self.device.change_flags(0, END)?;
        let started = self.wait(|state| state.number > last.number)?;
        self.device.change_flags(END, 0)?;
        let game = started.context("the module does not start a game")?.game;
        ensure!(
            (game.goal, game.opening, game.first) == (self.goal, 0, self.black as u8),
            "another program has changed the module's settings during the match"
        );
        Ok(())
    }

    /// A game can't be broken off, so the module finishes any that is under way: one of its own,
    /// or one that a player has forfeited.
    fn clear(&self) -> Result<TableState> {
        let mut state = self.device.table(self.index)?;
        if state.to_move != NOBODY {
            Side::BOTH
                .into_iter()
                .try_for_each(|side| self.device.leave(self.index, side))?;
        }
        while state.to_move != NOBODY {
            let moved = self.wait(|now| now.board != state.board)?;
            state = moved.context("the module does not finish its game")?;
        }
        Ok(state)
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
                    Err(error) if error.kind() == std::io::ErrorKind::StaleNetworkFileHandle => {
                        Ok(None)
                    }
                    result => Ok(Some(result.context("the module refuses a move")?)),
                }
            })?;
            accepted.context("the module does not take a move: are its games frozen?")?;
        }
        Ok(())
    }

    /// The module's move for `side`, unless it takes too long.
    pub fn kernel_move(&self, side: Side) -> Result<Option<Cell>> {
        let before = self.device.table(self.index)?.board;
        self.device.leave(self.index, self.module_side(side))?;
        let moved = self.wait(|state| state.board != before)?;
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
        seated.context("another program has taken the match's seat")
    }

    fn set(&self, setting: Setting, value: u32) -> Result<()> {
        let changed = self.device.change_settings(setting.to(value));
        changed.with_context(|| format!("cannot set the module's {} to {value}", setting.name()))
    }

    fn wait(&self, reached: impl Fn(&TableState) -> bool) -> Result<Option<TableState>> {
        self.retry(|| Ok(Some(self.device.table(self.index)?).filter(&reached)))
    }

    /// Tries again after each event, until there is a result or our patience ends.
    fn retry<T>(&self, attempt: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
        let started = Instant::now();
        loop {
            ensure!(!interrupt::is_raised(), "interrupted");
            // Events only wake us. The table's state has all we need, even after LOST.
            self.device.events()?;
            let result = attempt()?;
            if result.is_some() || started.elapsed() > self.patience {
                return Ok(result);
            }
            self.device.wait(POLL_INTERVAL)?;
        }
    }

    fn restore(&self) -> Result<()> {
        for setting in BORROWED {
            self.set(setting, self.settings_before.get(setting))?;
        }
        let ours = END | RESUME;
        Ok(self
            .device
            .change_flags(self.flags_before & ours, !self.flags_before & ours)?)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        if let Err(error) = self.restore() {
            note(&format!("xo-user: {error:#}"));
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
