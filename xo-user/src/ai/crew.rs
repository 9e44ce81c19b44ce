// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The client's AIs in the referee's seats. This is Ctrl-R, and also how `--user` gets its moves.
//!
//! Only the choice of a move happens here. Position, turn and history stay with the referee, so
//! nothing needs to be carried over when the AIs change places.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::time::Duration;

use kxo_core::engine::referee::next_request;
use kxo_core::engine::{Cell, Side};
use kxo_core::uapi::{Event, TableState};

use super::{Ais, Executor, Thought, Work};
use crate::source::{accepted, Source};

/// Answers every TURN that a source sends.
pub struct Crew {
    pub ais: Ais,
    /// The module's seats that we have.
    seats: Vec<(u8, Side)>,
    /// The TURN that each table waits on.
    thinking: BTreeMap<u8, (Event, Thought<Cell>)>,
}

impl Crew {
    pub fn new(executor: &Executor) -> Self {
        Self {
            ais: Ais::spawn(executor),
            seats: Vec::new(),
            thinking: BTreeMap::new(),
        }
    }

    /// How many of the module's seats we have.
    pub fn seats(&self) -> usize {
        self.seats.len()
    }

    /// The work of MCTS and of negamax in this process.
    pub fn work(&self) -> [Work; 2] {
        self.ais.meter.borrow().read()
    }

    /// Takes every seat that no other program has.
    pub fn sit_down(&mut self, source: &mut dyn Source) -> io::Result<()> {
        for table in (0..=u8::MAX).take(source.stats()?.tables as usize) {
            let players = source.table(table)?.settings.player;
            for side in Side::BOTH {
                let sat = source.sit(table, side, players[side.index()] as u8);
                if accepted(sat, ErrorKind::ResourceBusy)? {
                    self.seats.push((table, side));
                }
            }
        }
        Ok(())
    }

    /// Hands the seats back to the kernel's players.
    pub fn stand_up(&mut self, source: &mut dyn Source) -> io::Result<()> {
        self.thinking.clear();
        let mut seats = self.seats.drain(..);
        seats.try_for_each(|(table, side)| source.leave(table, side))
    }

    /// Plays the moves that are ready, reads the source's events, and starts on each new TURN.
    pub fn serve(&mut self, source: &mut dyn Source) -> io::Result<Vec<Event>> {
        let mut answers = Vec::new();
        self.thinking.retain(|_, (turn, thought)| {
            let answer = thought.answer().map(|cell| turn.answer(cell.nibble()));
            answers.extend(answer);
            answer.is_none()
        });
        for answer in answers {
            // A freeze withdraws a TURN. Resuming sends it again.
            accepted(source.play(answer), ErrorKind::StaleNetworkFileHandle)?;
        }

        let events = source.events()?;
        for &turn in events.iter().filter(|event| event.kind == Event::TURN) {
            self.start_on(turn, source)?;
        }
        Ok(events)
    }

    fn start_on(&mut self, turn: Event, source: &mut dyn Source) -> io::Result<()> {
        let state = source.table(turn.table)?;
        // The TURN may date from before we last stood up.
        let current = (state.board, state.to_move) == (turn.board, turn.side);
        let Some(request) = next_request(&state).filter(|_| current) else {
            return Ok(());
        };
        let side = request.position.to_move();
        if state.seat[side.index()] != TableState::SEAT_MINE {
            return Ok(());
        }
        // The players may have changed since we sat down, and the history must name the right one.
        if state.seat_player[side.index()] != request.player as u8 {
            source.sit(turn.table, side, request.player as u8)?;
        }
        let thought = self.ais.choose(request, Duration::MAX);
        self.thinking.insert(turn.table, (turn, thought));
        Ok(())
    }
}
