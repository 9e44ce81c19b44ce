// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user history`.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{value_parser, Args};
use kxo_core::uapi::Game;
use kxo_device::Device;
use kxo_sgf::Dialect;

use super::{follow_games, json, Out};
use crate::cli::SourceArgs;
use crate::record;

const EXAMPLES: &str = "\
Examples:
  xo-user history --games 5
  xo-user history --json | jq -r .winner | sort | uniq -c
  xo-user history --sgf > games.sgf && xo-user replay games.sgf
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
    /// Print an SGF collection, one game a line
    #[arg(long, conflicts_with = "json")]
    sgf: bool,
    /// Leave GM[4] out of the SGF, since GoGui refuses it
    #[arg(long, requires = "sgf", conflicts_with = "json")]
    gogui: bool,
    /// Only the last N games [default: all, or 16 with --user]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    games: Option<u64>,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn print_history(mut args: HistoryArgs) -> Result<ExitCode> {
    args.source.settings.tick_ms.get_or_insert(0);
    let source = args.source.open(Device::open_read_only)?;
    if !source.is_module() {
        let games = args.games.unwrap_or(USER_GAMES);
        return follow_games(source, Some(games), |out, game| args.write(out, game));
    }

    let games = source.last_games(args.games.unwrap_or(u64::MAX))?;
    // An open file would keep the module from being unloaded while a pager holds us up.
    drop(source);
    let mut out = BufWriter::new(io::stdout());
    games
        .iter()
        .try_for_each(|game| args.write(&mut out, game))?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

impl HistoryArgs {
    fn write(&self, out: &mut Out, game: &Game) -> Result<()> {
        if self.json {
            json::write_game(out, game)?;
        } else if self.sgf {
            let dialect = match self.gogui {
                true => Dialect::GoGui,
                false => Dialect::Standard,
            };
            out.write_all(record::replay(game)?.to_sgf(dialect).as_bytes())?;
        } else {
            record::write_text(out, game)?;
        }
        Ok(())
    }
}
