// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The command line. Help, completions and the manual pages all come from these definitions.

mod manual;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{value_parser, Args, CommandFactory, Parser, Subcommand};
use kxo_terminal::{Screen, ScreenArgs};

use crate::source::SourceArgs;
use crate::{play, review, script, watch};

const EXAMPLES: &str = "\
Examples:
  xo-user                            watch the module's games; ? lists the keys
  xo-user --user --tables 12         the same games, without the module or root
  xo-user play --user --size 7       play an AI yourself
  xo-user --json --games 10 | jq .   every event of the next ten games
  xo-user history --games 5          the last five games
  xo-user stats                      what each player costs; latency; traffic

Exit status:
  0 done, 1 failed, 2 bad usage, 128+N ended by signal N";

/// Watch and play the tic-tac-toe games of the kxo kernel module
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    watch: WatchArgs,
}

#[derive(Subcommand)]
enum Command {
    Watch(WatchArgs),
    Play(play::Args),
    History(script::HistoryArgs),
    Replay(review::Args),
    Stats(script::StatsArgs),
    Solve(kxo_analysis::SolveArgs),
    Bench(kxo_analysis::BenchArgs),
    Rl(kxo_rl::Args),
    Gtp(kxo_contest::GtpArgs),
    Match(kxo_contest::MatchArgs),
    Nngs(kxo_contest::NngsArgs),
    #[command(name = "2048")]
    Game2048(kxo_2048::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// Watch the games (the default command)
///
/// On a terminal this opens the full screen. Into a pipe or a file it prints each game as it ends.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
struct WatchArgs {
    /// Print one JSON object an event
    #[arg(long)]
    json: bool,
    /// Stop after N games
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    games: Option<u64>,
    #[command(flatten)]
    screen: ScreenArgs,
    #[command(flatten)]
    source: SourceArgs,
}

/// Runs the command that the program's arguments ask for.
pub fn run() -> Result<ExitCode> {
    let cli = Cli::parse_from(command_first(env::args_os().collect()));
    match cli.command.unwrap_or(Command::Watch(cli.watch)) {
        Command::Watch(args) if args.json => script::print_events(&args.source, args.games),
        Command::Watch(args) if Screen::is_available() => {
            watch::run(&args.source, args.games, args.screen)
        }
        Command::Watch(args) => script::print_games(&args.source, args.games),
        Command::Play(args) => play::run(args),
        Command::History(args) => script::print_history(args),
        Command::Replay(args) => review::run(args),
        Command::Stats(args) => script::print_stats(args),
        Command::Solve(args) => kxo_analysis::solve(args),
        Command::Bench(args) => kxo_analysis::bench(args),
        Command::Rl(args) => kxo_rl::run(args),
        Command::Gtp(args) => kxo_contest::gtp(args),
        Command::Match(args) => kxo_contest::run_match(args),
        Command::Nngs(args) => kxo_contest::nngs(args),
        Command::Game2048(args) => kxo_2048::run(args),
        Command::Completions(args) => manual::completions(args, Cli::command()),
        Command::Man(args) => manual::man(args, Cli::command()),
    }
}

/// Reads `xo-user --user play` as `xo-user play --user`.
fn command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    let is_switch = |arg: &&OsString| {
        ["--user", "--json", "--ascii"]
            .iter()
            .any(|switch| arg == switch)
    };
    let after_switches = 1 + args.iter().skip(1).take_while(is_switch).count();
    let word = args.get(after_switches).and_then(|arg| arg.to_str());
    if word.is_some_and(Command::has_subcommand) {
        args[1..=after_switches].rotate_right(1);
    }
    args
}
