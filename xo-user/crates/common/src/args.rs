// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The options that several commands take, so that each has one syntax.
//!
//! A command flattens the structs into its own, and may reword their help with clap's `mut_arg`.

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kxo_core::engine::{Player, Rules};
use kxo_core::uapi::text::{self, BadText};

/// Options that are each valid, but not together. Like clap's errors, it gives exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// Parses a number in `range` as the module does, so that a value can be copied from sysfs.
pub fn number<T>(
    range: RangeInclusive<T>,
) -> impl Fn(&str) -> Result<T, String> + Clone + Send + Sync + 'static
where
    T: Into<u64> + TryFrom<u64>,
{
    let (least, most) = range.into_inner();
    let (least, most) = (least.into(), most.into());
    move |value| {
        text::number(value.as_bytes(), least..=most)
            .and_then(|value| T::try_from(value).or(Err(BadText::OutOfRange)))
            .map_err(|error| match error {
                BadText::Malformed => "it is not a whole number".to_owned(),
                BadText::OutOfRange => format!("it must be {least} to {most}"),
            })
    }
}

/// Parses a player's name. The option needs `ignore_case` too.
pub fn player() -> impl TypedValueParser<Value = Player> {
    PossibleValuesParser::new(Player::ALL.iter().map(|player| player.name()))
        .try_map(|name| Player::from_name(name.as_bytes()).ok_or("there is no such player"))
}

/// Every player's name, as a list for a sentence.
pub fn player_names() -> String {
    let mut names: Vec<_> = Player::ALL.iter().map(|player| player.name()).collect();
    let last = names.pop().unwrap_or_default();
    format!("{} and {last}", names.join(", "))
}

/// A seed that differs from run to run. It is never 0, and is short enough to type again and for
/// any JSON reader to keep exact.
pub fn random_seed() -> u64 {
    1 + RandomState::new().hash_one(()) % 999_999_999
}

/// `--seed`.
#[derive(clap::Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct SeedArg {
    /// Decides among equal moves [default: differs from run to run]
    #[arg(long, value_name = "N", value_parser = number(0..=u64::MAX))]
    #[arg(allow_negative_numbers = true)]
    seed: Option<u64>,
}

impl SeedArg {
    /// The seed that was given, or else a random one.
    pub fn get(self) -> u64 {
        self.seed.unwrap_or_else(random_seed)
    }

    /// The same, for commands that mirror the module's parameter, where 0 asks for a random seed.
    pub fn get_nonzero(self) -> u64 {
        match self.get() {
            0 => random_seed(),
            seed => seed,
        }
    }
}

/// `--size` and `--goal`.
#[derive(clap::Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct RulesArgs {
    /// Cells along one edge, 3 to 8
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = number(3..=8u8))]
    #[arg(allow_negative_numbers = true)]
    size: u8,
    /// Stones in a row that win, 3 to the size [default: 3 up to 4x4, 4 up to 6x6, then 5]
    #[arg(long, value_name = "K", value_parser = number(3..=8u8))]
    #[arg(allow_negative_numbers = true)]
    pub goal: Option<u8>,
}

impl RulesArgs {
    /// The rules that the options ask for.
    pub fn rules(self) -> Result<Rules, UsageError> {
        self.with_size(self.size)
    }

    /// The rules on a board of another size. A goal that was given holds there too.
    pub fn with_size(self, size: u8) -> Result<Rules, UsageError> {
        Rules::new(size, self.goal.unwrap_or(Rules::default_goal(size)))
            .map_err(|error| UsageError(error.to_string()))
    }
}
