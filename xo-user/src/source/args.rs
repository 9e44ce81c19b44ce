// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `--user`, and the module's settings as flags.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::TypedValueParser;
use clap::Args;
use kxo_common::args::{number, player, SeedArg};
use kxo_core::engine::Player;
use kxo_core::referee::{Setting, ValidSettings};
use kxo_core::uapi::MAX_TABLES;
use kxo_device::{Device, OpenError};
use kxo_rl::Learner;

use super::{Local, Source};

const SEED_HELP: &str = "Decides every move; 0 picks one [default: 0]";

/// Where the games come from.
#[derive(Args)]
#[group(skip)]
#[command(mut_arg("seed", |seed| seed.help(SEED_HELP).requires("user")))]
pub struct SourceArgs {
    /// Run the games in this process: no module, no root
    #[arg(long)]
    pub user: bool,
    #[command(flatten)]
    pub settings: SettingArgs,
    #[command(flatten)]
    seed: SeedArg,
}

/// What `insmod` and sysfs would set.
#[derive(Args)]
#[group(requires = "user")]
#[command(allow_negative_numbers = true)]
#[command(next_help_heading = "Settings for --user (the module's are in /sys/class/kxo/kxo)")]
pub struct SettingArgs {
    /// Games played at once, 1 to 256 [default: 1]
    #[arg(long, value_name = "N", value_parser = number(1..=MAX_TABLES as u64))]
    tables: Option<u64>,
    /// Time between a table's moves, 0 (flat out) to 10000 [default: 250]
    #[arg(long, value_name = "MS", value_parser = setting(Setting::TickMs))]
    pub tick_ms: Option<u32>,
    /// Stones in a row that win, 3 or 4 [default: 3]
    #[arg(long, value_name = "N", value_parser = setting(Setting::Goal))]
    goal: Option<u32>,
    /// Random moves that open a game, 0 to 4 [default: 3]
    #[arg(long, value_name = "N", value_parser = setting(Setting::Opening))]
    opening: Option<u32>,
    /// Who plays O [default: mcts]
    #[arg(long, value_name = "PLAYER", value_parser = player(), ignore_case = true)]
    player_o: Option<Player>,
    /// Who plays X [default: negamax]
    #[arg(long, value_name = "PLAYER", value_parser = player(), ignore_case = true)]
    player_x: Option<Player>,
    /// Most iterations of one search of mcts or uct, 1 to 1000000 [default: 100000]
    #[arg(long, value_name = "N", value_parser = setting(Setting::MctsIterations))]
    mcts_iterations: Option<u32>,
    /// Most moves that negamax looks ahead, 1 to 16 [default: 16]
    #[arg(long, value_name = "N", value_parser = setting(Setting::NegamaxDepth))]
    negamax_depth: Option<u32>,
    /// The weights that rl starts from; the file is only read [default: it is untrained]
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
}

impl SourceArgs {
    /// A referee of our own with `--user`, and otherwise the module as `open_device` opens it.
    pub fn open(&self, open_device: fn() -> Result<Device, OpenError>) -> Result<Box<dyn Source>> {
        if !self.user {
            return Ok(Box::new(open_device()?));
        }
        let args = &self.settings;
        let mut settings = ValidSettings::default();
        for (setting, value) in [
            (Setting::TickMs, args.tick_ms),
            (Setting::Goal, args.goal),
            (Setting::Opening, args.opening),
            (Setting::PlayerO, args.player_o.map(|player| player as u32)),
            (Setting::PlayerX, args.player_x.map(|player| player as u32)),
            (Setting::MctsIterations, args.mcts_iterations),
            (Setting::NegamaxDepth, args.negamax_depth),
        ] {
            settings = settings.changed(setting.to(value.unwrap_or(setting.default())))?;
        }
        let tables = args.tables.unwrap_or(1) as usize;
        let seed = self.seed.get_nonzero();
        let learner = Learner::load_or_default(args.weights.as_deref())?;
        Ok(Box::new(
            Local::new(tables, seed, settings)?.with_learner(learner),
        ))
    }
}

fn setting(setting: Setting) -> impl TypedValueParser<Value = u32> {
    number(setting.range())
}
