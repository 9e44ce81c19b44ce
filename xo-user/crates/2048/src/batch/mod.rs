// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Many games without a screen, one on each core.

mod summary;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{anyhow, Result};
use kxo_common::Progress;
use serde::Serialize;

use crate::game::Game;
use crate::players::Mover;
use summary::Summary;

/// A finished game, and a line of `--json`.
#[derive(Serialize)]
struct Record {
    seed: u64,
    moves: u32,
    score: u32,
    max_tile: u32,
    /// The CPU time of all its moves together.
    think_ms: f64,
}

/// What the threads share.
struct Batch {
    mover: Mover,
    first_seed: u64,
    games: u32,
    /// The number of the next game that nobody has started.
    next: AtomicU32,
    cancel: AtomicBool,
}

/// Plays `games` games, and prints a line for each or a summary of all.
pub fn run(mover: Mover, first_seed: u64, games: u32, json: bool) -> Result<()> {
    let batch = &Batch {
        mover,
        first_seed,
        games,
        next: AtomicU32::new(0),
        cancel: AtomicBool::new(false),
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let summary = thread::scope(|scope| {
        let (sender, finished) = mpsc::sync_channel(cores);
        let started =
            std::iter::repeat_n(sender, cores.min(games as usize)).try_for_each(|sender| {
                kxo_common::spawn(scope, move || {
                    while batch
                        .play_next()
                        .is_some_and(|game| sender.send(game).is_ok())
                    {}
                })
            });
        let summary = started.and_then(|()| collect(&finished, games, json));
        // After a failure games are still running, and the scope would wait for them.
        batch.cancel.store(true, Relaxed);
        summary
    })?;
    if !json {
        summary.write(&mut io::stdout(), mover, first_seed)?;
    }
    Ok(())
}

impl Batch {
    /// Plays the next game to its end, and returns it with its number.
    fn play_next(&self) -> Option<Result<(u32, Record)>> {
        let number = self.next.fetch_add(1, Relaxed);
        if number >= self.games {
            return None;
        }
        let mut game = Game::new(self.first_seed.wrapping_add(number.into()));
        let mut thought = Duration::ZERO;
        while let Some(advice) = game.consult(self.mover, &self.cancel) {
            if self.cancel.load(Relaxed) {
                return None;
            }
            if advice.out_of_memory {
                return Some(Err(anyhow!("out of memory: the search tree cannot grow")));
            }
            thought += advice.time;
            game.play(advice.best);
        }
        let record = Record {
            seed: game.seed(),
            moves: game.moves(),
            score: game.score(),
            max_tile: game.board().max_tile(),
            think_ms: thought.as_micros() as f64 / 1000.0,
        };
        Some(Ok((number, record)))
    }
}

/// Puts the games in order, so that the output doesn't depend on which core was faster.
fn collect(finished: &Receiver<Result<(u32, Record)>>, games: u32, json: bool) -> Result<Summary> {
    let mut progress = Progress::new(Duration::from_secs(30));
    let mut summary = Summary::default();
    let mut early = BTreeMap::new();
    loop {
        let done = u64::from(summary.games) + early.len() as u64;
        progress.show(describe(done, games.into(), progress.elapsed()));
        match finished.recv_timeout(Progress::REFRESH) {
            Ok(game) => early.extend([game?]),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(summary),
        };
        while let Some(record) = early.remove(&summary.games) {
            if json {
                progress.clear();
                writeln!(io::stdout(), "{}", serde_json::to_string(&record)?)?;
            }
            summary.add(&record);
        }
    }
}

/// The progress line, with an estimate once a game has ended.
fn describe(done: u64, games: u64, elapsed: Duration) -> String {
    match (elapsed.as_secs() * (games - done)).checked_div(done) {
        Some(left) => format!("{done}/{games} games, about {left} s to go"),
        None => format!("0/{games} games"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_waits_for_the_first_game() {
        let elapsed = Duration::from_secs(65);
        assert_eq!(describe(0, 8, elapsed), "0/8 games");
        assert_eq!(describe(2, 8, elapsed), "2/8 games, about 195 s to go");
    }
}
