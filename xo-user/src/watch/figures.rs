// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Each player's figures in the kernel and in the client, sampled once a second.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};
use std::{fs, io};

use kxo_core::engine::Player;
use kxo_core::uapi::{PlayerStats, FROM_USER};

use super::curve::Curve;
use crate::record::player_numbers;
use crate::session::Session;

/// More seconds than the widest chart shows.
const KEPT: usize = 640;

/// Readings that are further apart say nothing of the single seconds between them. The player was
/// not in use then, or the client was suspended.
const LONGEST_INTERVAL: Duration = Duration::from_secs(3);

/// Where a search runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Kernel,
    Client,
}

impl Place {
    pub fn name(self) -> &'static str {
        ["kernel", "client"][self as usize]
    }
}

/// What a player did between two readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// Its CPU time for each second.
    pub busy_ns: u64,
    /// Its mean CPU time for a move.
    pub think_ns: u64,
}

/// What a player has done in one place so far.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub stats: PlayerStats,
    /// The CPU time of its moves. Unlike `stats.search_ns`, it grows only as a move is made.
    pub move_ns: u64,
}

/// A player's totals at one time, by [`Place`].
type Reading = (Instant, [Totals; 2]);

#[derive(Default)]
pub struct Figures {
    /// By the player's number, newest first.
    readings: BTreeMap<u8, VecDeque<Reading>>,
    /// When the AIs came to each place, newest first. `None` is another client.
    places: VecDeque<(Instant, Option<Place>)>,
    /// The time of the newest sample, from which ages count.
    sampled_at: Option<Instant>,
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
    pub fn sample(&mut self, session: &Session, place: Option<Place>) -> io::Result<()> {
        let (in_use, now) = (players_in_use(session), Instant::now());
        let (busy, idle): (Vec<u8>, _) = player_numbers().into_iter().partition(|&player| {
            in_use.contains(&player) || self.samples(player, 1)[0].busy_ns > 0
        });
        self.begin_sample(now, place);
        for player in busy {
            self.record(player, (now, self.read(session, player)?));
        }
        let wins = self.wins().map(|(_, wins)| wins).sum::<u64>();
        if wins < session.stats.games - session.stats.draws {
            for player in idle {
                self.record(player, (now, self.read(session, player)?));
            }
        }
        let loadavg = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        self.system_load = loadavg.split(' ').take(3).map(String::from).collect();
        Ok(())
    }

    /// Moves the time axis on to `now`, at which the AIs are in `place`.
    pub fn begin_sample(&mut self, now: Instant, place: Option<Place>) {
        self.sampled_at = Some(now);
        if self.places.front().is_none_or(|&(_, last)| last != place) {
            self.places.truncate(KEPT - 1);
            self.places.push_front((now, place));
        }
    }

    pub fn record(&mut self, player: u8, reading: Reading) {
        let readings = self.readings.entry(player).or_default();
        readings.truncate(KEPT - 1);
        readings.push_front(reading);
    }

    /// The player's newest figures in one place.
    pub fn latest(&self, player: u8, place: Place) -> Option<PlayerStats> {
        Some(self.totals(player, place)?.stats)
    }

    fn totals(&self, player: u8, place: Place) -> Option<Totals> {
        Some(self.readings.get(&player)?.front()?.1[place as usize])
    }

    fn read(&self, session: &Session, player: u8) -> io::Result<[Totals; 2]> {
        let in_kernel = read_kernel(session, player, self.totals(player, Place::Kernel))?;
        Ok([in_kernel, read_client(session, player)])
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

    /// What the player did in each of the last `seconds`, in both places together, newest first.
    pub fn samples(&self, player: u8, seconds: usize) -> Vec<Sample> {
        let mut samples = vec![Sample::default(); seconds];
        let readings = self.readings.get(&player).into_iter().flatten();
        for (older, newer) in readings.clone().skip(1).zip(readings) {
            if newer.0 - older.0 <= LONGEST_INTERVAL {
                let ages = self.age(newer.0).min(seconds)..self.age(older.0).min(seconds);
                samples[ages].fill(between(older, newer, &[Place::Kernel, Place::Client]));
            }
        }
        samples
    }

    /// Each place that the AIs have had, newest first, and how many seconds ago they came there.
    /// The place that they had from the start has the age `usize::MAX`.
    pub fn places(&self) -> impl Iterator<Item = (usize, Option<Place>)> + '_ {
        let changes = self.places.len().saturating_sub(1);
        let ages = self
            .places
            .iter()
            .take(changes)
            .map(|&(at, _)| self.age(at));
        let places = self.places.iter().map(|&(_, place)| place);
        ages.chain([usize::MAX]).zip(places)
    }

    /// The whole seconds from `time` to the newest sample.
    fn age(&self, time: Instant) -> usize {
        let age = self.sampled_at.map_or(Duration::ZERO, |now| now - time);
        age.as_secs_f64().round() as usize
    }
}

/// Asks the module only for what may have changed since `last`, to keep the traffic low.
fn read_kernel(session: &Session, player: u8, last: Option<Totals>) -> io::Result<Totals> {
    // The counters, which are here already, cover the first few players.
    let (counters, index) = (&session.stats, usize::from(player));
    let stats = match last {
        Some(last) if counters.search_ns.get(index) == Some(&last.stats.search_ns) => PlayerStats {
            load: counters.load[index],
            wins: counters.player_wins[index],
            ..last.stats
        },
        _ => session.source.player_stats(player)?,
    };
    if let Some(last) = last.filter(|last| last.stats.searches == stats.searches) {
        return Ok(Totals { stats, ..last });
    }
    // A move may have come between the two calls, so the count is taken along with its time.
    let time = session.source.move_time(player)?;
    Ok(Totals {
        stats: PlayerStats {
            searches: time.moves,
            ..stats
        },
        move_ns: time.ns,
    })
}

fn read_client(session: &Session, number: u8) -> Totals {
    let player = Player::from_number(number.into());
    let unused = PlayerStats {
        cpu: [PlayerStats::NO_CPU; 2],
        ..PlayerStats::default()
    };
    let stats = player.and_then(|player| session.ais.player_stats(player));
    Totals {
        stats: stats.unwrap_or(unused),
        move_ns: player.map_or(0, |player| session.ais.move_ns(player)),
    }
}

fn between((then, older): &Reading, (now, newer): &Reading, places: &[Place]) -> Sample {
    let growth = |count: fn(&Totals) -> u64| -> u64 {
        let growth =
            |&place| count(&newer[place as usize]).saturating_sub(count(&older[place as usize]));
        places.iter().map(growth).sum()
    };
    let busy_ns = growth(|totals| totals.stats.search_ns);
    let moves = growth(|totals| totals.stats.searches);
    Sample {
        busy_ns: (busy_ns as f64 / (*now - *then).as_secs_f64()).ceil() as u64,
        think_ns: growth(|totals| totals.move_ns)
            .checked_div(moves)
            .unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_rates_and_old_ones_go() {
        let (mut figures, start) = (Figures::default(), Instant::now());
        // Every two seconds, the player has searched for 0.2 s in each place. Its four moves took
        // 0.12 s of that, and the rest was cancelled.
        for n in 0..2 * KEPT as u64 {
            let stats = PlayerStats {
                searches: 4 * n,
                search_ns: 200_000_000 * n,
                ..PlayerStats::default()
            };
            let time = start + Duration::from_secs(2 * n);
            figures.begin_sample(time, None);
            let move_ns = 120_000_000 * n;
            figures.record(0, (time, [Totals { stats, move_ns }; 2]));
        }
        let sample = |busy_ns| Sample {
            busy_ns,
            think_ns: 30_000_000,
        };
        assert_eq!(figures.samples(0, KEPT), [sample(200_000_000); KEPT]);
        assert_eq!(figures.readings[&0].len(), KEPT);
        assert_eq!(
            figures.recent(0, Place::Client, 5),
            Some(sample(100_000_000))
        );
    }

    #[test]
    fn a_pause_leaves_a_gap_and_a_change_of_place_keeps_its_time() {
        let (mut figures, start) = (Figures::default(), Instant::now());
        let (kernel, client) = (Some(Place::Kernel), Some(Place::Client));
        for (second, place) in [
            (0, kernel),
            (1, kernel),
            (2, client),
            (7, client),
            (8, client),
        ] {
            let stats = PlayerStats {
                search_ns: 5 * second,
                ..PlayerStats::default()
            };
            let time = start + Duration::from_secs(second);
            figures.begin_sample(time, place);
            figures.record(0, (time, [Totals { stats, move_ns: 0 }; 2]));
        }
        let busy = figures
            .samples(0, 9)
            .into_iter()
            .map(|second| second.busy_ns);
        assert_eq!(Vec::from_iter(busy), [10, 0, 0, 0, 0, 0, 10, 10, 0]);
        assert!(figures.places().eq([(6, client), (usize::MAX, kernel)]));
    }
}
