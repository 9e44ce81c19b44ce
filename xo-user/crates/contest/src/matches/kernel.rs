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
use kxo_core::uapi::{Event, NOBODY, PLAYER_OTHER, RESUME};
use kxo_device::Device;
use kxo_sgf::Game;

use super::Terms;
use crate::note;

const LONG_WAIT: Duration = Duration::from_secs(10);
const BUSY: &str = "The module is busy: the match waits for its move.";
const FROZEN: &str = "The module is frozen: the match waits until it is resumed \
                      (echo 1 >/sys/class/kxo/kxo/resume).";

pub struct Table {
    device: Device,
    index: u8,
    goal: u8,
    timeout: Duration,
    /// The AI that plain `kernel` stands for.
    pub default_player: Player,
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
        Ok(Self {
            index: sit_at_free_table(&device)?,
            goal: terms.rules.goal(),
            timeout: terms.timeout,
            default_player: ValidSettings::default()
                .changed(device.settings()?)?
                .player(Side::O),
            black: Side::O,
            players: [PLAYER_OTHER; 2],
            device,
        })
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
            self.retry(|| match self.device.start(self.index, settings.record()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
                result => Ok(Some(result.context("the module cannot reserve a table")?)),
            })?;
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
            self.retry(|| {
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
        }
        Ok(())
    }

    /// The module's move for `side`, unless its search took longer than the timeout. Only the
    /// search's CPU time counts, and not its wait for a worker or for the end of a freeze.
    pub fn kernel_move(&self, side: Side) -> Result<Option<Cell>> {
        let before = self.device.table(self.index)?.game;
        self.device.leave(self.index, self.module_side(side))?;
        let after = self.retry(|| {
            let game = self.device.table(self.index)?.game;
            Ok((game.n_moves != before.n_moves).then_some(game))
        })?;
        self.sit(side)?;

        let index = self.module_side(side).index();
        let thought =
            Duration::from_micros((after.think_us[index] - before.think_us[index]).into());
        let cell = MoveList::from_bits(after.moves, after.n_moves)
            .iter()
            .next_back();
        Ok(cell.filter(|_| thought <= self.timeout))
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

    /// Tries again after each event, until there is a result. It says why if that takes long.
    fn retry<T>(&self, attempt: impl Fn() -> Result<Option<T>>) -> Result<T> {
        let (mut since, mut told) = (Instant::now(), None);
        loop {
            ensure!(!interrupt::is_raised(), "interrupted");
            // Events only wake us. The table's state has all we need, even after LOST.
            self.device.events()?;
            if let Some(result) = attempt()? {
                return Ok(result);
            }
            let reason = if self.device.stats()?.flags & RESUME == 0 {
                since = Instant::now();
                Some(FROZEN)
            } else {
                (since.elapsed() > LONG_WAIT).then_some(BUSY)
            };
            if let Some(reason) = reason.filter(|_| reason != told) {
                note(reason);
            }
            told = reason;
            self.device.wait(POLL_INTERVAL)?;
        }
    }
}

/// Takes both seats of a table. A reservation drops the game in progress, so it prefers a table
/// that is between games.
fn sit_at_free_table(device: &Device) -> Result<u8> {
    let indices = (0..=u8::MAX).take(device.stats()?.tables as usize);
    let tables = indices.map(|index| Ok((device.table(index)?.to_move != NOBODY, index)));
    let mut tables = tables.collect::<Result<Vec<_>>>()?;
    tables.sort_unstable();
    for (_in_a_game, index) in tables {
        if device.sit(index, Side::O, PLAYER_OTHER).is_ok() {
            if device.sit(index, Side::X, PLAYER_OTHER).is_ok() {
                return Ok(index);
            }
            device.leave(index, Side::O)?;
        }
    }
    bail!("the module has no table with both seats free")
}
