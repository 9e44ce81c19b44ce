// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user 2048`: Monte Carlo search in a game whose opponent is a die.
//!
//! `board` has the rules, `players` those who move and the one who adds tiles, and `game` joins
//! them. `screen` shows one game, and `batch` plays many.

#![forbid(unsafe_code)]

mod batch;
mod board;
mod game;
mod players;
mod screen;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use kxo_common::args::{number, SeedArg};
use kxo_terminal::ScreenArgs;

use players::{Budget, Mover, Strategy};

const SEED_HELP: &str = "The first game's seed; each further game takes the next [default: random]";

const EXAMPLES: &str = "\
Keys:
  arrows  take over and move     space  hand back, or take over
  + -     faster, slower         n      new game
  q       quit

Examples:
  xo-user 2048                            watch UCT play
  xo-user 2048 --player expectimax        watch the strongest player
  xo-user 2048 --games 20 --time-ms 1     count how often each tile is reached
  xo-user 2048 --json --seed 7 --iterations 500
                                          the same game on every machine";

/// Watch Monte Carlo search play 2048, or play it yourself
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_arg("seed", |seed| seed.help(SEED_HELP)))]
pub struct Args {
    /// Who moves
    #[arg(long, value_name = "NAME", default_value = "uct", ignore_case = true)]
    player: Strategy,

    /// CPU time for each move, 1 to 60000 ms
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = number(1..=60_000u32))]
    time_ms: u32,

    /// Playouts (for expectimax, nodes) for each move, instead of a time: 1 to 100000000
    #[arg(long, value_name = "N", conflicts_with = "time_ms")]
    #[arg(value_parser = number(1..=100_000_000u32))]
    iterations: Option<u32>,

    #[command(flatten)]
    seed: SeedArg,

    /// Play 1 to 1000000 games on all cores, without the screen
    #[arg(long, value_name = "N", value_parser = number(1..=1_000_000u32))]
    games: Option<u32>,

    /// Print one JSON line for each game, without the screen
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    screen: ScreenArgs,
}

/// Runs `xo-user 2048`.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let time = Budget::Time(Duration::from_millis(args.time_ms.into()));
    let mover = Mover {
        strategy: args.player,
        budget: args.iterations.map_or(time, Budget::Iterations),
    };
    let seed = args.seed.get();
    let at_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    if at_terminal && args.games.is_none() && !args.json {
        return screen::run(mover, seed, args.screen);
    }
    batch::run(mover, seed, args.games.unwrap_or(1), args.json)?;
    Ok(ExitCode::SUCCESS)
}
