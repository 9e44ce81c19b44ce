// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The command line of `xo-user play`.

use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::value_parser;
use kxo_core::engine::{Player, Rules, Side};
use kxo_device::Device;

use super::private::{Private, Terms};
use super::seated::Seated;
use super::Opponent;
use crate::cli::{any_seed, player_parser, seed_parser};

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
#[group(skip)]
pub struct Args {
    /// Your side [default: o, or x if someone has o]
    #[arg(long, value_parser = side_parser(), ignore_case = true)]
    side: Option<Side>,
    /// The AI to play [default: the module's for that side, or mcts with --user]
    ///
    /// With the module, this sets that side's player at every table, from the next game until you
    /// quit.
    #[arg(long, value_name = "PLAYER", value_parser = player_parser(), ignore_case = true)]
    engine: Option<Player>,
    /// The module's table to sit at
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "user")]
    table: u8,
    /// Play in this process: no module, no root
    #[arg(long)]
    user: bool,
    /// With --user: cells along an edge, 3 to 8
    #[arg(long, value_name = "N", default_value_t = 4, requires = "user")]
    #[arg(value_parser = value_parser!(u8).range(3..=8))]
    size: u8,
    /// With --user: stones in a row that win [default: 3, 4 from 5x5, 5 from 7x7]
    #[arg(long, value_name = "N", requires = "user")]
    goal: Option<u8>,
    /// With --user: the most time that the AI takes for a move
    #[arg(long, value_name = "MS", default_value_t = 1000, requires = "user")]
    think_ms: u64,
    /// With --user: chooses among equal moves; 0 picks one [default: 0]
    #[arg(long, value_name = "N", value_parser = seed_parser(), requires = "user")]
    seed: Option<u64>,
}

type Start = Box<dyn FnOnce() -> Result<Box<dyn Opponent>>>;

impl Args {
    /// Checks all that can be checked without changing anything, and gives what starts the game.
    pub(super) fn prepare(self) -> Result<Start> {
        if !self.user {
            let device = Box::new(Device::open()?);
            return Ok(Box::new(move || {
                Ok(Box::new(Seated::new(
                    device,
                    self.table,
                    self.side,
                    self.engine,
                )?))
            }));
        }
        let goal = self.goal.unwrap_or(Rules::default_goal(self.size));
        let terms = Terms {
            rules: Rules::new(self.size, goal).unwrap_or_else(|error| {
                clap::Error::raw(ErrorKind::ValueValidation, format!("{error}\n")).exit()
            }),
            you: self.side.unwrap_or(Side::O),
            engine: self.engine.unwrap_or(Player::Mcts),
            think: Duration::from_millis(self.think_ms),
            seed: self.seed.unwrap_or_else(any_seed),
        };
        Ok(Box::new(move || Ok(Box::new(Private::new(terms)))))
    }
}

fn side_parser() -> impl TypedValueParser<Value = Side> {
    PossibleValuesParser::new(["o", "x"]).map(|name| match name.eq_ignore_ascii_case("o") {
        true => Side::O,
        false => Side::X,
    })
}
