// SPDX-License-Identifier: GPL-2.0 OR MIT

//! All that one frame shows. Making it asks nothing of the module.

use std::ops::Range;

use kxo_core::uapi::{TableState, PLAYER_OTHER};
use kxo_terminal::theme::{BLUE, GREEN, ORANGE};
use ratatui::style::Style;

use super::figures::{players_in_use, Figures, Place};
use crate::session::{Session, TableCopy};
use crate::widgets::page::clock;

pub struct Scene<'a> {
    pub session: &'a Session,
    pub figures: &'a Figures,
    pub clock: String,
    pub has_module: bool,
    /// Where the AIs run. `None` if that is in another client.
    pub place: Option<Place>,
    /// The numbers of the players in use.
    pub players: Vec<u8>,
}

impl<'a> Scene<'a> {
    pub fn new(session: &'a Session, figures: &'a Figures, shown: Range<usize>) -> Self {
        Self {
            session,
            figures,
            clock: clock(),
            has_module: session.source.is_module(),
            place: place(session, shown),
            players: players_in_use(session),
        }
    }

    /// A player has the colour of the side that it is chosen for.
    pub fn style(&self, player: u8) -> Style {
        let mut sides = self.session.settings.player.into_iter().zip([BLUE, ORANGE]);
        let side = sides.find(|&(chosen, _)| chosen == u32::from(player));
        side.map_or(GREEN, |(_, style)| style)
    }
}

/// Where the AIs of the `shown` tables run. `None` if that is in another client.
pub fn place(session: &Session, shown: Range<usize>) -> Option<Place> {
    if session.seats() > 0 || !session.source.is_module() {
        Some(Place::Client)
    } else if session.tables[shown].iter().any(has_another_clients_ai) {
        None
    } else {
        Some(Place::Kernel)
    }
}

fn has_another_clients_ai(TableCopy { state, .. }: &TableCopy) -> bool {
    let mut seats = state.seat.into_iter().zip(state.seat_player);
    seats.any(|(seat, player)| seat == TableState::SEAT_TAKEN && player != PLAYER_OTHER)
}
