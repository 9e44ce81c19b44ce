// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user history`.

use std::cell::Cell;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueHint};
use kxo_common::args::number;
use kxo_common::Archive;
use kxo_core::uapi::Game;
use kxo_device::Device;
use kxo_sgf::{Dialect, MAX_FILE_BYTES};
use kxo_terminal::warn;

use super::{follow_games, json, Out};
use crate::record;
use crate::source::SourceArgs;

const EXAMPLES: &str = "\
Examples:
  xo-user history --games 5
  xo-user history --json | jq -r .winner | sort | uniq -c
  xo-user history --sgf > games.sgf && xo-user replay games.sgf
  xo-user history --sgf games --gogui
  xo-user history --user --seed 1 --games 100";

/// How many games `--user` plays unless it is told.
const USER_GAMES: u64 = 16;

/// Print the module's finished games, oldest first
///
/// The module keeps its last 4096 games. With --user there is no past, so the games are played
/// first, flat out.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct HistoryArgs {
    /// Print one JSON object a game
    #[arg(long)]
    json: bool,
    /// Print an SGF collection, one game a line; or save a file for each game in FOLDER
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, conflicts_with = "json")]
    sgf: Option<Option<PathBuf>>,
    /// Leave GM[4] out of the SGF, since GoGui refuses it. It also needs a file for each game
    #[arg(long, requires = "sgf", conflicts_with = "json")]
    gogui: bool,
    /// Only the last N games [default: all, or 16 with --user]
    #[arg(long, value_name = "N", value_parser = number(1..=u64::MAX))]
    games: Option<u64>,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn print_history(mut args: HistoryArgs) -> Result<ExitCode> {
    args.source.settings.tick_ms.get_or_insert(0);
    let source = args.source.open(Device::open_read_only)?;
    let folder = args.sgf.as_ref().and_then(Option::as_deref);
    let writer = Writer {
        archive: folder.map(Archive::open).transpose()?,
        printed: Cell::new(0),
        args: &args,
    };
    if !source.is_module() {
        let games = args.games.unwrap_or(USER_GAMES);
        return follow_games(source, Some(games), |out, game| writer.write(out, game));
    }

    let games = source.last_games(args.games.unwrap_or(u64::MAX))?;
    // An open file would keep the module from being unloaded while a pager holds us up.
    drop(source);
    let mut out = BufWriter::new(io::stdout());
    games
        .iter()
        .try_for_each(|game| writer.write(&mut out, game))?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

struct Writer<'a> {
    args: &'a HistoryArgs,
    archive: Option<Archive>,
    /// The bytes of the SGF collection so far.
    printed: Cell<usize>,
}

impl Writer<'_> {
    fn write(&self, out: &mut Out, game: &Game) -> Result<()> {
        if self.args.json {
            return Ok(json::write_game(out, game)?);
        } else if self.args.sgf.is_none() {
            return Ok(record::write_text(out, game)?);
        }
        let sgf = record::replay(game)?.to_sgf(Dialect::new(self.args.gogui));
        if let Some(archive) = &self.archive {
            return archive
                .save(&format!("game-{:04}", game.id), &sgf)
                .map(drop);
        }
        let before = self.printed.replace(self.printed.get() + sgf.len());
        if (before..self.printed.get()).contains(&MAX_FILE_BYTES) {
            warn("the collection is now too large for replay; --sgf FOLDER saves a file for each game");
        }
        Ok(out.write_all(sgf.as_bytes())?)
    }
}
