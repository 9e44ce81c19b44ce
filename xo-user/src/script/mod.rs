// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Output for scripts: games as they end, events as JSON, the history and the figures. None of it changes
//! anything in the module, which is opened read-only.

mod history;
mod json;
mod stats;

use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use kxo_core::uapi::{Event, Game, DISPLAY, END, HISTORY_GAMES, RESUME};
use kxo_device::{Device, SYSFS};
use kxo_terminal::event_loop::Wake;
use kxo_terminal::{sleep_on, warn};
use nix::poll::{PollFd, PollFlags};

use crate::record;
use crate::session::Session;
use crate::source::{Source, SourceArgs};
pub use history::{print_history, HistoryArgs};
pub use stats::{print_stats, StatsArgs};

/// With `display` off no event announces a finished game, so the history is read this often.
const UNSEEN_GAMES_CHECK: Duration = Duration::from_millis(100);

/// Prints each game as it ends, until `limit` games.
pub fn print_games(source: &SourceArgs, limit: Option<u64>) -> Result<ExitCode> {
    let source = source.open(Device::open_read_only)?;
    follow_games(source, limit, |out, game| {
        Ok(record::write_text(out, game)?)
    })
}

/// Prints each event as JSON, until `limit` games have ended.
pub fn print_events(source: &SourceArgs, limit: Option<u64>) -> Result<ExitCode> {
    let mut session = Session::new(source.open(Device::open_read_only)?)?;
    explain_silence(session.flags, DISPLAY | RESUME | END);
    let mut out = BufWriter::new(io::stdout());
    let mut games = 0;
    loop {
        for event in next_events(&mut session, None)? {
            json::write_event(&mut out, event)?;
            games += u64::from(matches!(event.kind, Event::WIN | Event::DRAW));
            if Some(games) == limit {
                out.flush()?;
                return Ok(ExitCode::SUCCESS);
            }
        }
        out.flush()?;
    }
}

type Out = BufWriter<io::Stdout>;

fn follow_games(
    source: Box<dyn Source>,
    limit: Option<u64>,
    write: impl Fn(&mut Out, &Game) -> Result<()>,
) -> Result<ExitCode> {
    let mut session = Session::new(source)?;
    explain_silence(session.flags, RESUME | END);
    let mut out = BufWriter::new(io::stdout());
    let (mut newest, mut wanted) = (session.stats.games, limit.unwrap_or(u64::MAX));
    while wanted > 0 {
        let unseen = session.flags & DISPLAY == 0;
        let events = next_events(
            &mut session,
            unseen.then(|| Instant::now() + UNSEEN_GAMES_CHECK),
        )?;
        let in_mid_game =
            |event: &Event| matches!(event.kind, Event::SYNC | Event::MOVE | Event::TURN);
        if !unseen && events.iter().all(in_mid_game) {
            continue;
        }
        let count = wanted.min(HISTORY_GAMES as u64) as usize;
        for game in session.source.history(newest, count)? {
            if game.id > newest + 1 {
                out.flush()?;
                let missed = game.id - newest - 1;
                warn(&format!("missed {missed} games: they come too fast"));
            }
            write(&mut out, &game)?;
            (newest, wanted) = (game.id, wanted - 1);
        }
        out.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Says why nothing may come, if one of the flags that `matter` is the reason.
fn explain_silence(flags: u32, matter: u32) {
    for (flag, file, cure, effect) in [
        (DISPLAY, "display", 1, "games go on unseen"),
        (RESUME, "resume", 1, "the games are frozen"),
        (END, "end", 0, "no new game starts"),
    ] {
        if matter & flag != 0 && u32::from(flags & flag != 0) != cure {
            warn(&format!(
                "{effect}; waiting for: echo {cure} > {SYSFS}/{file}"
            ));
        }
    }
}

/// Waits for events, at most until `deadline`, and may return none.
fn next_events(session: &mut Session, deadline: Option<Instant>) -> Result<Vec<Event>> {
    sleep_until(session.wake().or_at(deadline))?;
    session.update()
}

/// Fails as a write would once the reader of our output has gone, so that `xo-user | head` ends
/// even if there is nothing more to print.
fn sleep_until(wake: Wake) -> io::Result<()> {
    let stdout = io::stdout();
    let mut files = vec![PollFd::new(stdout.as_fd(), PollFlags::empty())];
    files.extend(wake.file.map(|file| PollFd::new(file, PollFlags::POLLIN)));
    sleep_on(
        &mut files,
        wake.at.map(|at| at.duration_since(Instant::now())),
    )?;
    match files[0].any() {
        Some(true) => Err(io::ErrorKind::BrokenPipe.into()),
        _ => Ok(()),
    }
}
