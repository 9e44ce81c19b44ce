// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The command line of `xo-user play`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kxo_common::args::{number, player, RulesArgs, SeedArg};
use kxo_core::engine::{Player, Side};
use kxo_terminal::ScreenArgs;

const SEED_HELP: &str = "Chooses among equal moves; 0 picks one [default: 0]";

const EXAMPLES: &str = "\
Examples:
  xo-user play                         take a seat against the kernel's AI
  xo-user play --side x --engine random
  xo-user play --user --size 8         five in a row on 8x8, with undo

For two people, run `xo-user play` in two terminals.";

/// Play against an AI or another person
///
/// Move with the arrow keys and Enter, by typing a cell such as b2, or with the mouse.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("size", |size| size.requires("user")))]
#[command(mut_arg("goal", |goal| goal.requires("user")))]
#[command(mut_arg("seed", |seed| seed.help(SEED_HELP).requires("user")))]
#[group(skip)]
pub struct Args {
    /// Your side [default: o, or x if someone has o]
    #[arg(long, value_parser = side_parser(), ignore_case = true)]
    pub side: Option<Side>,
    /// The AI to play [default: the module's for that side, or mcts with --user]
    ///
    /// With the module, this holds for your table alone, from its next game until you quit.
    #[arg(long, value_name = "PLAYER", value_parser = player(), ignore_case = true)]
    pub engine: Option<Player>,
    /// The module's table to sit at
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "user")]
    pub table: u8,
    /// Play in this process: no module, no root
    #[arg(long)]
    pub user: bool,
    #[command(flatten)]
    pub screen: ScreenArgs,
    #[command(flatten, next_help_heading = "Options for --user")]
    pub rules: RulesArgs,
    /// The most time that the AI takes for a move
    #[arg(long, value_name = "MS", default_value_t = 1000, requires = "user")]
    #[arg(value_parser = number(0..=u64::MAX))]
    pub think_ms: u64,
    /// The weights that rl starts from; the file is only read [default: it is untrained]
    #[arg(long, value_name = "FILE", requires = "user")]
    pub weights: Option<PathBuf>,
    #[command(flatten)]
    pub seed: SeedArg,
}

fn side_parser() -> impl TypedValueParser<Value = Side> {
    PossibleValuesParser::new(["o", "x"]).map(|name| match name.eq_ignore_ascii_case("o") {
        true => Side::O,
        false => Side::X,
    })
}
