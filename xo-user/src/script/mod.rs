// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Output for scripts: games as they end, events as JSON, and the history. None of it changes
//! anything in the module, which is opened read-only.

mod history;
mod json;

use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use kxo_core::uapi::{Event, Game, DISPLAY, END, HISTORY_GAMES, RESUME};
use kxo_device::{Device, SYSFS};
use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};

use crate::ai::{run_ready, Crew, Executor};
use crate::cli::SourceArgs;
use crate::source::Source;
use crate::{record, warn};
pub use history::{print_history, HistoryArgs};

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
    let mut follower = Follower::new(source.open(Device::open_read_only)?);
    explain_silence(follower.source.stats()?.flags, DISPLAY | RESUME | END);
    let mut out = BufWriter::new(io::stdout());
    let mut games = 0;
    loop {
        for event in follower.next_events(None)? {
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
    let mut follower = Follower::new(source);
    let mut stats = follower.source.stats()?;
    explain_silence(stats.flags, RESUME | END);
    let mut out = BufWriter::new(io::stdout());
    let (mut newest, mut wanted) = (stats.games, limit.unwrap_or(u64::MAX));
    while wanted > 0 {
        follower.next_events((stats.flags & DISPLAY == 0).then_some(UNSEEN_GAMES_CHECK))?;
        stats = follower.source.stats()?;
        let count = stats.games.saturating_sub(newest).min(wanted);
        let count = count.min(HISTORY_GAMES as u64) as usize;
        for game in follower.source.history(newest, count)? {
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

/// Follows a source without a screen.
struct Follower {
    source: Box<dyn Source>,
    crew: Crew,
    executor: Executor,
}

impl Follower {
    fn new(source: Box<dyn Source>) -> Self {
        let executor = Executor::new();
        Self {
            source,
            crew: Crew::new(&executor),
            executor,
        }
    }

    /// Waits up to `timeout` for events, and may return none. It fails as a write would once the
    /// reader of our output has gone, so that `xo-user | head` ends even if no game does.
    fn next_events(&mut self, timeout: Option<Duration>) -> io::Result<Vec<Event>> {
        let due = match run_ready(&self.executor) {
            true => Some(Instant::now()),
            false => self.source.due(),
        };
        let until_due = due.map(|due| due.saturating_duration_since(Instant::now()));
        let sleep = until_due.into_iter().chain(timeout).min();
        let sleep = sleep.map_or(PollTimeout::NONE, |sleep| {
            PollTimeout::try_from(sleep.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX)
        });

        let stdout = io::stdout();
        let mut files = vec![PollFd::new(stdout.as_fd(), PollFlags::empty())];
        files.extend(
            self.source
                .file()
                .map(|file| PollFd::new(file, PollFlags::POLLIN)),
        );
        match poll(&mut files, sleep) {
            Ok(_) if files[0].any() == Some(true) => Err(io::ErrorKind::BrokenPipe.into()),
            Ok(_) | Err(Errno::EINTR) => self.crew.serve(&mut *self.source),
            Err(errno) => Err(errno.into()),
        }
    }
}
