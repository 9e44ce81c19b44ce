// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One reading of the figures, as text and as JSON. `Documentation/usage.md` promises the fields.

use std::io::{self, Write};

use kxo_core::referee::load::ShowLoad;
use kxo_core::uapi::{Delays, Latency, MoveTime, PlayerStats, Traffic};
use serde_json::{json, Map, Value};

use crate::record::{duration, player_name};

pub struct Report {
    pub players: Vec<PlayerStats>,
    /// In the order of `players`.
    pub move_times: Vec<MoveTime>,
    pub latency: Latency,
    pub traffic: Traffic,
}

impl Report {
    fn delays(&self) -> [(&'static str, Delays); 2] {
        [("timer", self.latency.timer), ("queue", self.latency.queue)]
    }

    fn counters(&self) -> [(&'static str, u64); 6] {
        let traffic = self.traffic;
        [
            ("events", traffic.events),
            ("bytes", traffic.bytes),
            ("reads", traffic.reads),
            ("writes", traffic.writes),
            ("ioctls", traffic.ioctls),
            ("wakeups", traffic.wakeups),
        ]
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let time = |ns: Option<u64>| ns.map_or("-".to_owned(), duration);
        writeln!(
            out,
            "player    games    wins searches CPU time   each    1 min    5 min   15 min CPU"
        )?;
        for (stats, move_time) in self.players.iter().zip(&self.move_times) {
            let PlayerStats {
                games,
                wins,
                searches,
                search_ns,
                ..
            } = *stats;
            let total = time(Some(search_ns).filter(|&ns| ns > 0));
            let each = time(move_time.ns.checked_div(move_time.moves));
            let [o, x] = cpus(stats).map(|cpu| cpu.map_or("-".to_owned(), |cpu| cpu.to_string()));
            let (name, load) = (player_name(stats.player as u8), ShowLoad(stats.load));
            writeln!(
                out,
                "{name:7} {games:7} {wins:7} {searches:8} {total:>8} {each:>6} {load} {o},{x}"
            )?;
        }

        writeln!(out, "\ndelay      count  median     99%   worst")?;
        for (name, delays) in self.delays() {
            let [median, p99, worst] = [delays.median_ns, delays.p99_ns, delays.worst_ns]
                .map(|ns| time((delays.count > 0).then_some(ns)));
            writeln!(
                out,
                "{name:7} {:8} {median:>7} {p99:>7} {worst:>7}",
                delays.count
            )?;
        }

        let moves = self.traffic.moves;
        writeln!(out, "\ntraffic      total   a move\nmoves   {moves:10}")?;
        for (name, total) in self.counters() {
            let each = match moves {
                0 => "-".to_owned(),
                _ => format!("{:.2}", total as f64 / moves as f64),
            };
            writeln!(out, "{name:7} {total:10} {each:>8}")?;
        }
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        let players = self
            .players
            .iter()
            .zip(&self.move_times)
            .map(|(stats, move_time)| {
                let [o, x] = cpus(stats);
                let figures = json!({
                    "games": stats.games,
                    "wins": stats.wins,
                    "searches": stats.searches,
                    "search_ns": stats.search_ns,
                    "move_ns": move_time.ns,
                    "load": stats.load.map(|millionths| f64::from(millionths) / 1e6),
                    "cpu": {"o": o, "x": x},
                });
                (player_name(stats.player as u8), figures)
            });
        let latency = self.delays().map(|(name, delays)| {
            let Delays { count, median_ns, p99_ns, worst_ns } = delays;
            (name, json!({"count": count, "median_ns": median_ns, "p99_ns": p99_ns, "worst_ns": worst_ns}))
        });
        let moves = self.traffic.moves;
        let per_move = |total| (moves > 0).then(|| total as f64 / moves as f64);
        json!({
            "players": object(players),
            "latency": object(latency),
            "traffic": object(self.counters().into_iter().chain([("moves", moves)])),
            "per_move": object(self.counters().map(|(name, total)| (name, per_move(total)))),
        })
    }
}

/// The CPU on which the player last searched for each side.
fn cpus(stats: &PlayerStats) -> [Option<u32>; 2] {
    stats
        .cpu
        .map(|cpu| (cpu != PlayerStats::NO_CPU).then_some(cpu))
}

fn object(
    fields: impl IntoIterator<Item = (&'static str, impl Into<Value>)>,
) -> Map<String, Value> {
    fields
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect()
}
