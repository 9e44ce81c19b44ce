// SPDX-License-Identifier: GPL-2.0 OR MIT

//! All that one frame shows, read from the source just before it is drawn.

use std::fs;

use anyhow::Result;
use kxo_core::uapi::{Settings, Stats, TableState, DISPLAY, PLAYER_OTHER};
use ratatui::layout::Rect;

use super::table::Table;
use super::view::View;
use crate::ai::{Crew, Work};
use crate::source::Source;
use crate::widgets::page::clock;

/// Where the AIs run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Kernel,
    Client,
    AnotherClient,
}

pub struct Scene {
    pub clock: String,
    pub stats: Stats,
    pub settings: Settings,
    pub place: Place,
    /// The work of MCTS and of negamax in the module, if there is one.
    pub kernel: Option<[Work; 2]>,
    /// Their work here, if they have ever run here.
    pub client: Option<[Work; 2]>,
    /// The system's three load averages.
    pub system_load: Vec<String>,
    /// The tables that are on screen.
    pub tables: Vec<Table>,
}

impl Scene {
    pub fn read(source: &dyn Source, crew: &Crew, view: &mut View, screen: Rect) -> Result<Self> {
        let stats = source.stats()?;
        let shown = view.lay_out(screen);
        let states = shown.map(|table| source.table(table as u8));
        let states = states.collect::<Result<Vec<_>, _>>()?;

        let place = if crew.seats() > 0 || !source.is_module() {
            Place::Client
        } else if states.iter().any(has_another_clients_ai) {
            Place::AnotherClient
        } else {
            Place::Kernel
        };
        let (kernel, client) = (Work::in_kernel(&stats), crew.work());
        view.trends.record(kernel, client);
        let ran_here = place == Place::Client || client.iter().any(|work| work.searches > 0);
        let seen = states.iter().filter(|_| stats.flags & DISPLAY != 0);
        Ok(Self {
            clock: clock(),
            stats,
            settings: source.settings()?,
            place,
            kernel: source.is_module().then_some(kernel),
            client: ran_here.then_some(client),
            system_load: system_load(),
            tables: seen.map(Table::new).collect::<Result<_>>()?,
        })
    }
}

fn has_another_clients_ai(state: &TableState) -> bool {
    let mut seats = state.seat.into_iter().zip(state.seat_player);
    seats.any(|(seat, player)| seat == TableState::SEAT_TAKEN && player != PLAYER_OTHER)
}

/// Empty where `/proc` is not mounted.
fn system_load() -> Vec<String> {
    let loadavg = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    loadavg.split(' ').take(3).map(String::from).collect()
}
