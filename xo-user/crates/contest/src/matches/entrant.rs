// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How a player is named on the command line.

use std::path::PathBuf;
use std::str::FromStr;

use kxo_common::args::{number, player_names};
use kxo_core::engine::Player;

use crate::built_in::{Limits, MAX_DEPTH, MAX_TIME_MS};
use crate::program::CommandLine;

#[derive(Clone, Debug)]
pub struct Entrant {
    /// As the user typed it.
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    BuiltIn(Player, Limits),
    /// `rl`, with a weights file.
    Trained(PathBuf),
    /// The module's AI; `None` is whichever it has for O.
    Kernel(Option<Player>),
    Gtp(CommandLine),
}

impl Entrant {
    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, Kind::Kernel(_))
    }
}

impl FromStr for Entrant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (head, options) = text.split_once(':').unwrap_or((text, ""));
        let player = Player::from_name(head.as_bytes());
        let kind = if player == Some(Player::Rl) && !options.is_empty() {
            Kind::Trained(weights_file(options)?)
        } else if let Some(player) = player {
            Kind::BuiltIn(player, limits(player, options)?)
        } else if head.eq_ignore_ascii_case("kernel") {
            Kind::Kernel(match Player::from_name(options.as_bytes()) {
                None if !options.is_empty() => {
                    return Err(format!(
                        "the module has {}, not {options:?}",
                        player_names()
                    ));
                }
                player => player,
            })
        } else {
            Kind::Gtp(text.parse()?)
        };
        Ok(Self {
            name: text.into(),
            kind,
        })
    }
}

/// All that follows the `=` is the name, commas included.
fn weights_file(option: &str) -> Result<PathBuf, String> {
    match option.split_once('=') {
        Some((key, file)) if key.trim().eq_ignore_ascii_case("weights") && !file.is_empty() => {
            Ok(file.into())
        }
        _ => Err(format!("rl takes only weights=FILE, not {option:?}")),
    }
}

fn limits(player: Player, options: &str) -> Result<Limits, String> {
    let allowed: &[&str] = match player {
        Player::Mcts | Player::Uct => &["iterations", "time-ms"],
        Player::Negamax => &["depth", "time-ms"],
        _ => &["none"],
    };
    let mut limits = Limits::default();
    for option in options
        .split(',')
        .filter(|option| !option.trim().is_empty())
    {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let key = key.trim().to_ascii_lowercase().replace('_', "-");
        let bad_value = |cause| format!("{key} is {value:?}: {cause}");
        match allowed.iter().copied().find(|&name| name == key) {
            Some("iterations") => {
                limits.iterations = Some(number(1..=u32::MAX)(value).map_err(bad_value)?)
            }
            Some("depth") => limits.depth = Some(number(1..=MAX_DEPTH)(value).map_err(bad_value)?),
            Some("time-ms") => {
                limits.time_ms = Some(number(1..=MAX_TIME_MS)(value).map_err(bad_value)?)
            }
            _ => {
                let (name, allowed) = (player.name(), allowed.join(" and "));
                return Err(format!("{name} has no limit {key:?}; it has {allowed}"));
            }
        }
    }
    Ok(limits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(text: &str) -> Result<Kind, String> {
        text.parse().map(|entrant: Entrant| entrant.kind)
    }

    #[test]
    fn each_kind_of_player_is_recognised() {
        let limits = Limits {
            iterations: None,
            depth: Some(4),
            time_ms: Some(9),
        };
        assert_eq!(
            kind("Negamax:depth=4, time_ms=9"),
            Ok(Kind::BuiltIn(Player::Negamax, limits))
        );
        assert_eq!(kind("kernel"), Ok(Kind::Kernel(None)));
        assert_eq!(
            kind("kernel:random"),
            Ok(Kind::Kernel(Some(Player::Random)))
        );
        assert!(matches!(kind("./mcts --at a:b"), Ok(Kind::Gtp(_))));
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            (
                "mcts:depth=3",
                "mcts has no limit \"depth\"; it has iterations and time-ms",
            ),
            ("negamax:depth=65", "depth is \"65\": it must be 1 to 64"),
            (
                "kernel:alpha",
                &format!("the module has {}, not \"alpha\"", player_names()),
            ),
            ("engine 'x", "a quote is not closed"),
            ("", "the command is empty"),
        ] {
            assert_eq!(kind(text), Err(cause.into()));
        }
    }
}
