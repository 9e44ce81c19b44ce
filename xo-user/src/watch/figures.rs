// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Each player's figures in the kernel and in the client, sampled once a second.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::time::Instant;

use kxo_core::engine::Player;
use kxo_core::uapi::{PlayerStats, FROM_USER};

use super::curve::Curve;
use crate::record::player_numbers;
use crate::session::Session;

/// More seconds than the widest chart shows.
const KEPT: usize = 640;

/// Where a search runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Kernel,
    Client,
}

/// What a player did between two readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Its CPU time for each second.
    pub busy_ns: u64,
    /// Its mean CPU time for a move.
    pub think_ns: u64,
}

/// A player's figures at one time, by [`Place`].
type Reading = (Instant, [PlayerStats; 2]);

#[derive(Default)]
pub struct Figures {
    /// By the player's number, newest first.
    readings: BTreeMap<u8, VecDeque<Reading>>,
    /// The system's three load averages. Empty where `/proc` is not mounted.
    pub system_load: Vec<String>,
    pub curve: Option<Curve>,
}

/// The AIs that are chosen for the next games or are in a game now, O's first.
pub fn players_in_use(session: &Session) -> Vec<u8> {
    let in_games = session
        .tables
        .iter()
        .filter(|table| table.to_move().is_some());
    // A table that has never been on screen, nor started a game, has only its board.
    let in_games = in_games
        .filter(|table| table.state.number > 0)
        .flat_map(|table| table.players());
    let chosen = session.settings.player.map(|player| player as u8);
    let mut players = Vec::new();
    for player in chosen
        .into_iter()
        .chain(in_games)
        .map(|player| player & !FROM_USER)
    {
        if !players.contains(&player) && Player::from_number(player.into()).is_some() {
            players.push(player);
        }
    }
    players
}

impl Figures {
    /// Reads the players in use, and those that have just been. The others' figures stand still,
    /// so they are read only if some win is not accounted for.
    pub fn sample(&mut self, session: &Session) {
        let (in_use, now) = (players_in_use(session), Instant::now());
        let (busy, idle): (Vec<u8>, _) = player_numbers().into_iter().partition(|&player| {
            in_use.contains(&player) || self.samples(player).take(1).any(|last| last.busy_ns > 0)
        });
        for player in busy {
            self.record(player, (now, read(session, player)));
        }
        let wins = self.wins().map(|(_, wins)| wins).sum::<u64>();
        if wins < session.stats.games - session.stats.draws {
            for player in idle {
                self.record(player, (now, read(session, player)));
            }
        }
        let loadavg = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        self.system_load = loadavg.split(' ').take(3).map(String::from).collect();
    }

    pub fn record(&mut self, player: u8, reading: Reading) {
        let readings = self.readings.entry(player).or_default();
        readings.truncate(KEPT - 1);
        readings.push_front(reading);
    }

    /// The player's newest figures in one place.
    pub fn latest(&self, player: u8, place: Place) -> Option<PlayerStats> {
        Some(self.readings.get(&player)?.front()?.1[place as usize])
    }

    /// Each player's number, and its wins wherever it ran.
    pub fn wins(&self) -> impl Iterator<Item = (u8, u64)> + '_ {
        let wins = |player| {
            self.latest(player, Place::Kernel)
                .map_or(0, |stats| stats.wins)
        };
        player_numbers()
            .into_iter()
            .map(move |player| (player, wins(player)))
    }

    /// What the player did in one place over the last few seconds.
    pub fn recent(&self, player: u8, place: Place, seconds: usize) -> Option<Sample> {
        let readings = self
            .readings
            .get(&player)
            .filter(|readings| readings.len() > 1)?;
        let older = &readings[seconds.min(readings.len() - 1)];
        Some(between(older, &readings[0], &[place]))
    }

    /// What the player did in each second, in both places together, newest first.
    pub fn samples(&self, player: u8) -> impl Iterator<Item = Sample> + '_ {
        let readings = self.readings.get(&player).into_iter().flatten();
        let pairs = readings.clone().skip(1).zip(readings);
        pairs.map(|(older, newer)| between(older, newer, &[Place::Kernel, Place::Client]))
    }
}

fn read(session: &Session, number: u8) -> [PlayerStats; 2] {
    let here =
        Player::from_number(number.into()).and_then(|player| session.ais.player_stats(player));
    let unused = PlayerStats {
        cpu: [PlayerStats::NO_CPU; 2],
        ..PlayerStats::default()
    };
    // An older module may lack this player, or the ioctl.
    let in_kernel = session.source.player_stats(number).unwrap_or(unused);
    [in_kernel, here.unwrap_or(unused)]
}

fn between((then, older): &Reading, (now, newer): &Reading, places: &[Place]) -> Sample {
    let growth = |count: fn(&PlayerStats) -> u64| -> u64 {
        let growth =
            |&place| count(&newer[place as usize]).saturating_sub(count(&older[place as usize]));
        places.iter().map(growth).sum()
    };
    let busy_ns = growth(|stats| stats.search_ns);
    Sample {
        busy_ns: (busy_ns as f64 / (*now - *then).as_secs_f64()).ceil() as u64,
        think_ns: busy_ns
            .checked_div(growth(|stats| stats.searches))
            .unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn samples_are_rates_and_old_ones_go() {
        let (mut figures, start) = (Figures::default(), Instant::now());
        // Every two seconds, the player has made four more moves in 0.2 s in each place.
        for n in 0..2 * KEPT as u64 {
            let stats = PlayerStats {
                searches: 4 * n,
                search_ns: 200_000_000 * n,
                ..PlayerStats::default()
            };
            figures.record(0, (start + Duration::from_secs(2 * n), [stats; 2]));
        }
        let sample = |busy_ns| Sample {
            busy_ns,
            think_ns: 50_000_000,
        };
        assert!(figures.samples(0).eq([sample(200_000_000); KEPT - 1]));
        assert_eq!(
            figures.recent(0, Place::Client, 5),
            Some(sample(100_000_000))
        );
    }
}
