// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module parameters.

use core::ops::RangeInclusive;

use kernel::prelude::*;

use crate::referee::{Setting, Settings, Setup};
use crate::sys;
use crate::sys::param::{text_params, TextParam};
use crate::uapi::text::{self, BadText};
use crate::uapi::{ALL_FLAGS, DISPLAY, MAX_TABLES, RESUME};

text_params! {
    TABLES = "tables": "Games played at once (1 to 256, default 1)",
    SEED = "seed": "Decides every move (default 0: pick one)",
    FLAGS = "flags": "1 display + 2 resume + 4 end (default 3)",
    TICK_MS = "tick_ms": "Time between a table's moves (0 to 10000, default 250)",
    GOAL = "goal": "Stones in a row that win (3 or 4, default 3)",
    OPENING = "opening": "Random moves that open a game (0 to 4, default 3)",
    MCTS_ITERATIONS = "mcts_iterations": "Limit of an MCTS search (1 to 1000000, default 100000)",
    NEGAMAX_DEPTH = "negamax_depth": "Limit of a negamax search (1 to 16, default 16)",
}

/// How many tables `insmod` was asked for, and how they are to start.
pub(crate) fn read() -> Result<(usize, Setup)> {
    let tables = number(&TABLES, 1..=MAX_TABLES as u64)?.unwrap_or(1);
    let flags = number(&FLAGS, 0..=ALL_FLAGS.into())?.map_or(DISPLAY | RESUME, |n| n as u32);
    let seed = match number(&SEED, 0..=u64::MAX)? {
        // Never 0 itself, so that passing the seed shown in sysfs replays the games.
        None | Some(0) => sys::random_u64().max(1),
        Some(seed) => seed,
    };

    let mut settings = Settings::default();
    for (setting, parameter) in [
        (Setting::TickMs, &TICK_MS),
        (Setting::Goal, &GOAL),
        (Setting::Opening, &OPENING),
        (Setting::MctsIterations, &MCTS_ITERATIONS),
        (Setting::NegamaxDepth, &NEGAMAX_DEPTH),
    ] {
        let (low, high) = setting.range().into_inner();
        if let Some(value) = number(parameter, low.into()..=high.into())? {
            settings = settings.changed(setting.to(value as u32))?;
        }
    }

    let setup = Setup {
        seed,
        flags,
        settings,
    };
    Ok((tables as usize, setup))
}

/// The parameter's value, if it was given. A bad one gets a line in the log.
fn number(parameter: &TextParam, range: RangeInclusive<u64>) -> Result<Option<u64>> {
    let Some(given) = parameter.text() else {
        return Ok(None);
    };
    let (error, fault) = match text::number(given.to_bytes(), range.clone()) {
        Ok(value) => return Ok(Some(value)),
        Err(BadText::OutOfRange) => (ERANGE, "out of range"),
        Err(BadText::Malformed) => (EINVAL, "not a number"),
    };
    // The kernel's formatting of a `CStr` escapes whatever isn't printable.
    let (name, (low, high)) = (parameter.name(), range.into_inner());
    pr_err!("{name}={given} is {fault}: it must be {low} to {high}\n");
    Err(error)
}
