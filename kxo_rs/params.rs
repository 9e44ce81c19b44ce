// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Checks the module parameters.

use core::ops::RangeInclusive;

use kernel::prelude::*;

use crate::engine::referee::{Setting, Settings, Setup};
use crate::module_parameters as given;
use crate::sys;
use crate::uapi::{ALL_FLAGS, MAX_TABLES};

/// How many tables `insmod` was asked for, and how they are to start.
pub(crate) fn read() -> Result<(usize, Setup)> {
    let tables = within("tables", given::tables.value(), 1..=MAX_TABLES as u32)?;
    let flags = within("flags", given::flags.value(), 0..=ALL_FLAGS)?;

    let mut settings = Settings::default();
    for (setting, parameter) in [
        (Setting::TickMs, &given::tick_ms),
        (Setting::Goal, &given::goal),
        (Setting::Opening, &given::opening),
        (Setting::MctsIterations, &given::mcts_iterations),
        (Setting::NegamaxDepth, &given::negamax_depth),
    ] {
        let value = within(setting.name(), parameter.value(), setting.range())?;
        settings = settings.changed(setting.to(value))?;
    }

    let seed = match given::seed.value() {
        // Never 0 itself, so that passing the seed shown in sysfs replays the games.
        0 => sys::random_u64().max(1),
        seed => seed,
    };
    let setup = Setup {
        seed,
        flags,
        settings,
    };
    Ok((tables as usize, setup))
}

fn within(name: &str, value: i64, range: RangeInclusive<u32>) -> Result<u32> {
    let valid = u32::try_from(value).ok().filter(|v| range.contains(v));
    valid.ok_or_else(|| {
        let (low, high) = range.into_inner();
        pr_err!("{name}={value} is out of range: it must be {low} to {high}\n");
        ERANGE
    })
}
