// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user match`: many games between two players.
//!
//! This file hands the games out to threads. Each thread has a [`Referee`] that runs one game
//! at a time, and sends the finished games back to be saved and counted.

mod elo;
mod entrant;
mod json;
mod kernel;
mod referee;
mod report;

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{bail, Context, Result};
use kxo_common::args::{number, player_names, RulesArgs, SeedArg, UsageError};
use kxo_common::interrupt;
use kxo_common::Archive;
use kxo_core::engine::Rules;
use kxo_sgf::Dialect;

use crate::built_in::MAX_TIME_MS;
use crate::{note, note_error};
use entrant::Entrant;
use json::GameList;
use referee::{Played, Referee};
use report::Report;

const SEED_HELP: &str =
    "Decides the openings and the built-in players' moves [default: differs from run to run]";

/// Referee games between two players, and say which is stronger
///
/// Each random opening is played twice, with the colours swapped. A player that crashes, hangs,
/// babbles or moves illegally forfeits that game. Ctrl-C prints the results so far.
#[derive(clap::Args, Debug)]
#[command(mut_arg("seed", |seed| seed.help(SEED_HELP)))]
#[command(after_help = format!("Players:
  NAME[:LIMITS]    built in: {}
                   limits: iterations=N, depth=N, time-ms=N
  rl:weights=FILE  rl, trained by `xo-user rl`
  kernel[:NAME]    the loaded module's AI: its player_o, or the one named
  anything else    the command line of a GTP engine

Examples:
  xo-user match mcts random
  xo-user match mcts:iterations=500 negamax:depth=2,time-ms=50 --size 6 --games 200 --parallel 2
  xo-user match kernel './my-engine --gtp' --goal 4 --json", player_names()))]
pub struct MatchArgs {
    /// The player from whose side the results are given
    a: Entrant,
    /// Its opponent
    b: Entrant,
    /// Games to play
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = number(1..=1_000_000u32))]
    games: u32,
    #[command(flatten)]
    rules: RulesArgs,
    /// Random moves that open each game
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = number(0..=14u8))]
    opening: u8,
    /// Milliseconds a move; GTP engines are told it in whole seconds, rounded up
    #[arg(long, value_name = "N", value_parser = number(1..=MAX_TIME_MS))]
    time_ms: Option<u64>,
    /// Milliseconds, beyond the time for a move, after which a silent player forfeits
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = number(1..=MAX_TIME_MS))]
    timeout_ms: u64,
    #[command(flatten)]
    seed: SeedArg,
    /// Games to play at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = number(1..=64u32))]
    parallel: u32,
    /// The folder for the games [default: match-1, or the next that is free]
    #[arg(long, value_name = "FOLDER")]
    sgf: Option<PathBuf>,
    /// Don't save the games
    #[arg(long, conflicts_with_all = ["sgf", "gogui"])]
    no_sgf: bool,
    /// Save the games in the form that GoGui opens
    #[arg(long)]
    gogui: bool,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

/// What every game of a match has in common.
struct Terms {
    entrants: [Entrant; 2],
    games: u32,
    rules: Rules,
    opening: u8,
    time_ms: Option<u64>,
    timeout: Duration,
    seed: u64,
}

impl Terms {
    fn new(args: &MatchArgs) -> Result<Self> {
        let rules = args.rules.rules()?;
        let longest = 2 * rules.goal() - 2;
        if args.opening > longest {
            bail!(UsageError(format!(
                "an opening of {} moves could end the game: with goal {} it must be 0 to {longest}",
                args.opening,
                rules.goal(),
            )));
        }
        Ok(Self {
            entrants: [args.a.clone(), args.b.clone()],
            games: args.games,
            rules,
            opening: args.opening,
            time_ms: args.time_ms,
            timeout: Duration::from_millis(args.timeout_ms),
            seed: args.seed.get(),
        })
    }

    fn has_kernel(&self) -> bool {
        self.entrants.iter().any(Entrant::is_kernel)
    }
}

/// Runs `xo-user match`.
pub fn run_match(args: MatchArgs) -> Result<ExitCode> {
    let terms = Terms::new(&args)?;
    interrupt::catching_signals(|| run(&args, &terms), note_error)
}

fn run(args: &MatchArgs, terms: &Terms) -> Result<()> {
    let mut parallel = args.parallel.min(args.games);
    if parallel > 1 && terms.has_kernel() {
        note("A match takes one of the module's tables, so the games are played one at a time.");
        parallel = 1;
    }
    let referees = (0..parallel).map(|_| Referee::new(terms));
    let referees = referees.collect::<Result<Vec<_>>>()?;
    let archive = match &args.sgf {
        _ if args.no_sgf => None,
        Some(folder) => Some(Archive::open(folder)?),
        None => Some(
            Archive::create_numbered("match")
                .context("cannot make a folder for the games here; see --sgf and --no-sgf")?,
        ),
    };

    let mut report = Report::new(terms, referees[0].names(), archive.as_ref());
    let mut games = args.json.then(GameList::new);
    let outcome = play_all(referees, terms.games, |played| {
        note(&report.add(played));
        let file = archive.as_ref().map(|archive| {
            let sgf = played.game.to_sgf(Dialect::new(args.gogui));
            archive.save(&format!("game-{:04}", played.number), &sgf)
        });
        let file = file.transpose();
        if let Some(games) = &mut games {
            games.add(played, file.as_ref().ok().and_then(Option::as_deref))?;
        }
        file.map(drop)
    });

    let mut out = BufWriter::new(interrupt::stdout());
    let printed = match games {
        Some(games) => games.write_after(&report, &mut out),
        None => writeln!(out, "{}", report.text()).map_err(Into::into),
    };
    outcome.and(printed)?;
    Ok(out.flush()?)
}

/// Plays until the games are done, the flag is raised or something fails.
fn play_all(
    referees: Vec<Referee>,
    games: u32,
    mut record: impl FnMut(&Played) -> Result<()>,
) -> Result<()> {
    let next = &AtomicU32::new(1);
    let (sender, finished) = mpsc::sync_channel(referees.len());
    let work = |mut referee: Referee, sender: mpsc::SyncSender<_>| loop {
        let number = next.fetch_add(1, Ordering::Relaxed);
        if number > games || interrupt::is_raised() {
            return;
        }
        let played = referee.play(number).transpose();
        if played.is_none_or(|played| sender.send(played).is_err()) {
            return;
        }
    };
    thread::scope(|scope| {
        let started = referees.into_iter().try_for_each(|referee| {
            let sender = sender.clone();
            kxo_common::spawn(scope, move || work(referee, sender))
        });
        drop(sender);
        let mut finished = finished.into_iter();
        let outcome = started.and_then(|()| finished.try_for_each(|played| record(&played?)));
        outcome.inspect_err(|_| interrupt::raise())
    })
}
