// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The client's copy of one table.
//!
//! The board comes only from events. They also let the copy count games and list moves, but only
//! as long as none is missed; the `TABLE` ioctl then mends those details.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kxo_core::engine::{Cell, MoveList, PackedBoard, Position, Side};
use kxo_core::uapi::{Event, Settings, TableState, NOBODY};

use crate::record::{moves, side};
use crate::source::LateSeat;

pub struct TableCopy {
    pub state: TableState,
    /// Whether the details are known to belong to the board.
    pub confirmed: bool,
    /// When its last event came.
    pub changed_at: Instant,
    /// The other program that keeps it standing still.
    pub waits_for: Option<LateSeat>,
    /// When the details were last asked for.
    asked_at: Option<Instant>,
}

impl TableCopy {
    /// A table that waits for its first SYNC.
    pub fn new(index: u8) -> Self {
        Self {
            state: TableState {
                table: index.into(),
                to_move: NOBODY,
                ..TableState::default()
            },
            confirmed: false,
            changed_at: Instant::now(),
            waits_for: None,
            asked_at: None,
        }
    }

    /// Takes in one of this table's events. A game that starts gets `settings`.
    pub fn apply(&mut self, event: Event, settings: Settings) {
        let state = &mut self.state;
        match event.kind {
            Event::SYNC if (event.board, event.side) == (state.board, state.to_move) => {}
            Event::SYNC => {
                (state.board, state.to_move) = (event.board, event.side);
                (state.game.moves, state.game.n_moves) = (0, 0);
                if event.board == PackedBoard::EMPTY.0 && event.side != NOBODY {
                    state.number += 1;
                    state.settings = settings;
                    state.game.player = settings.player.map(|player| player as u8);
                    // Another program that sits here may have chosen the players.
                    self.confirmed &= !state.seat.contains(&TableState::SEAT_TAKEN);
                }
            }
            Event::MOVE => {
                let moves = MoveList::from_bits(state.game.moves, state.game.n_moves);
                let moves = moves.with(Cell::from_nibble(event.cell));
                (state.game.moves, state.game.n_moves) = (moves.bits(), moves.len());
                (state.board, state.to_move) = (event.board, event.side ^ 1);
            }
            Event::WIN | Event::DRAW => {
                self.state.game.player = self.players();
                self.state.to_move = NOBODY;
            }
            _ => {}
        }
        if event.kind == Event::SYNC {
            self.state.game.goal = event.cell;
        }
    }

    /// Takes the details from a reply to `TABLE`, which may be ahead of the events read so far.
    pub fn mend(&mut self, reply: TableState) {
        let state = &mut self.state;
        self.confirmed = (reply.board, reply.to_move) == (state.board, state.to_move);
        self.asked_at = Some(Instant::now());
        if self.confirmed {
            *state = reply;
        } else {
            (state.number, state.settings) = (reply.number, reply.settings);
            (state.seat, state.seat_player) = (reply.seat, reply.seat_player);
        }
    }

    /// Whether the details have been asked for within `time`.
    pub fn was_asked_within(&self, time: Duration) -> bool {
        self.asked_at.is_some_and(|at| at.elapsed() < time)
    }

    /// `None` if no game is in progress.
    pub fn to_move(&self) -> Option<Side> {
        side(self.state.to_move)
    }

    pub fn position(&self) -> Result<Position> {
        let TableState { table, game, .. } = self.state;
        PackedBoard(self.state.board)
            .unpack(game.goal, self.to_move().unwrap_or(Side::O))
            .with_context(|| format!("table {table} has an impossible board"))
    }

    pub fn last_move(&self) -> Option<Cell> {
        moves(&self.state.game).next_back()
    }

    /// The number of each side's player.
    pub fn players(&self) -> [u8; 2] {
        [0, 1].map(|side| match self.state.seat[side] {
            _ if self.to_move().is_none() => self.state.game.player[side],
            TableState::SEAT_TAKEN => self.state.seat_player[side],
            _ => self.state.settings.player[side] as u8,
        })
    }
}
