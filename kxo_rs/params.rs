// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module parameters.

use core::ops::RangeInclusive;

use kernel::pr_cont;
use kernel::prelude::*;

use crate::engine::Player;
use crate::referee::{Setting, Setup, ValidSettings};
use crate::sys;
use crate::sys::param::{text_params, TextParam};
use crate::uapi::text::{self, BadText};
use crate::uapi::{ALL_FLAGS, MAX_TABLES};

text_params! {
    TABLES: "tables" = "1", "Games played at once, 1 to 256";
    SEED: "seed" = "0", "Decides every move; 0 picks one";
    FLAGS: "flags" = "3", "1 display + 2 resume + 4 end";
    TICK_MS: "tick_ms" = "250", "Time between a table's moves, 0 to 10000";
    GOAL: "goal" = "3", "Stones in a row that win, 3 or 4";
    OPENING: "opening" = "3", "Random moves that open a game, 0 to 4";
    PLAYER_O: "player_o" = "mcts", "The name of O's player";
    PLAYER_X: "player_x" = "negamax", "The name of X's player";
    MCTS_ITERATIONS: "mcts_iterations" = "100000", "Limit of a search by mcts or uct, 1 to 1000000";
    NEGAMAX_DEPTH: "negamax_depth" = "16", "Limit of a search by negamax, 1 to 16";
}

/// How many tables `insmod` was asked for, and how they are to start. A bad parameter gets a line
/// in the log.
pub(crate) fn read() -> Result<(usize, Setup)> {
    let tables = number(&TABLES, 1..=MAX_TABLES as u64)? as usize;
    let flags = number(&FLAGS, 0..=ALL_FLAGS.into())? as u32;
    let seed = match number(&SEED, 0..=u64::MAX)? {
        // Never 0 itself, so that passing the seed shown in sysfs replays the games.
        0 => sys::random_u64().max(1),
        seed => seed,
    };

    let mut settings = ValidSettings::default();
    for (setting, parameter) in [
        (Setting::TickMs, &TICK_MS),
        (Setting::Goal, &GOAL),
        (Setting::Opening, &OPENING),
        (Setting::MctsIterations, &MCTS_ITERATIONS),
        (Setting::NegamaxDepth, &NEGAMAX_DEPTH),
    ] {
        let (low, high) = setting.range().into_inner();
        let value = number(parameter, low.into()..=high.into())?;
        settings = settings.changed(setting.to(value as u32))?;
    }
    settings = settings.changed(Setting::PlayerO.to(player(&PLAYER_O)? as u32))?;
    settings = settings.changed(Setting::PlayerX.to(player(&PLAYER_X)? as u32))?;

    Ok((
        tables,
        Setup {
            seed,
            flags,
            settings,
        },
    ))
}

fn number(parameter: &TextParam, range: RangeInclusive<u64>) -> Result<u64> {
    let (name, given) = (parameter.name, parameter.text());
    let (error, fault) = match text::number(given.to_bytes(), range.clone()) {
        Ok(value) => return Ok(value),
        Err(BadText::OutOfRange) => (ERANGE, "out of range"),
        Err(BadText::Malformed) => (EINVAL, "not a number"),
    };
    // The kernel's formatting of a `CStr` escapes whatever isn't printable.
    let (low, high) = range.into_inner();
    pr_err!("{name}={given} is {fault}: it must be {low} to {high}\n");
    Err(error)
}

fn player(parameter: &TextParam) -> Result<Player> {
    let (name, given) = (parameter.name, parameter.text());
    Player::from_name(text::trim(given.to_bytes())).ok_or_else(|| {
        pr_err!("{name}={given} is not a player: it must be one of");
        Player::ALL
            .iter()
            .for_each(|player| pr_cont!(" {}", player.name()));
        pr_cont!("\n");
        EINVAL
    })
}
