// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user rl`: training, scoring, and moving weights between the module and a file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use kxo_common::args::{number, SeedArg};
use kxo_common::interrupt;
use kxo_core::engine::rl::GAMES;
use kxo_core::engine::Rules;
use kxo_device::Device;

use crate::saving::{save, train};
use crate::{Learner, TestSet};

/// How many positions `score` asks about.
const SCORED_POSITIONS: usize = 10_000;

/// Train, score, save and load the player that learns
///
/// A file holds the weights for both goals.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  xo-user rl train my.rl          100,000 games against itself, without the module
  xo-user rl score my.rl          how well it plays now
  sudo xo-user rl load my.rl      let the module play by those weights
  xo-user rl save my.rl           keep what the module has learnt, before rmmod")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Write the module's weights to a file
    ///
    /// It refuses to replace a file that holds something else, or weights that have learnt from
    /// more games with either goal.
    Save {
        /// Replace FILE whatever it holds
        #[arg(long)]
        force: bool,
        /// The weights file
        file: PathBuf,
    },
    /// Replace the module's weights with those of a file
    Load {
        /// The weights file
        file: PathBuf,
    },
    /// Make the module forget all that it has learnt
    Reset,
    /// Play games against itself, without the module
    ///
    /// It goes on from FILE if that exists. It saves every second, and at Ctrl-C. If another
    /// `train` is writing FILE, it waits for that one.
    Train {
        /// How many games to play
        #[arg(long, value_name = "N", default_value_t = 100_000)]
        #[arg(value_parser = number(0..=u64::MAX), allow_negative_numbers = true)]
        games: u64,
        /// Stones in a row that win, 3 or 4
        #[arg(long, value_name = "K", default_value_t = 3)]
        #[arg(value_parser = number(3..=4u8), allow_negative_numbers = true)]
        goal: u8,
        #[command(flatten)]
        seed: SeedArg,
        /// The weights file
        file: PathBuf,
    },
    /// Say how often it throws a result away
    ///
    /// The solver judges its move in 10,000 fixed positions. In each, some move turns a win into
    /// less, or a draw into a loss.
    Score {
        /// The weights file [default: the module's weights]
        file: Option<PathBuf>,
        /// Stones in a row that win, 3 or 4 [default: both]
        #[arg(long, value_name = "K")]
        #[arg(value_parser = number(3..=4u8), allow_negative_numbers = true)]
        goal: Option<u8>,
    },
}

/// Runs `xo-user rl`.
pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Save { force, file } => save(&read_module()?, &file, force)?,
        Action::Load { file } => write_module(&Learner::load(&file)?)?,
        Action::Reset => write_module(&Learner::default())?,
        Action::Train {
            games,
            goal,
            seed,
            file,
        } => {
            let rules = Rules::new(4, goal)?;
            let train = || train(&file, rules, games, seed.get());
            return interrupt::catching_signals(train, |error| {
                let _ = writeln!(interrupt::stderr(), "xo-user: {error:#}");
            });
        }
        Action::Score { file, goal } => {
            let learner = file.as_deref().map_or_else(read_module, Learner::load)?;
            score(&learner, goal)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn read_module() -> Result<Learner> {
    Learner::from_module(&Device::open_read_only()?).context("cannot read the module's weights")
}

fn write_module(learner: &Learner) -> Result<()> {
    let written = learner.put_in_module(&Device::open()?);
    written.context("cannot replace the module's weights")
}

fn score(learner: &Learner, goal: Option<u8>) -> Result<()> {
    let wanted = |rules: &Rules| goal.is_none_or(|goal| goal == rules.goal());
    for rules in GAMES.into_iter().filter(wanted) {
        let mut test_set = TestSet::new(rules);
        test_set.grow_to(SCORED_POSITIONS);
        writeln!(
            io::stdout(),
            "goal {}: {:.2}% of results thrown away after {} games",
            rules.goal(),
            100.0 * test_set.error_rate(learner),
            learner.games(rules),
        )?;
    }
    Ok(())
}
