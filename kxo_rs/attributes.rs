// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The files in `/sys/class/kxo/kxo`. `Documentation/ABI/testing/sysfs-class-kxo` describes them.

use core::fmt::{self, Write};

use kernel::page::PAGE_SIZE;
use kernel::prelude::*;
use kernel::sync::Arc;

use crate::engine::{PackedBoard, Player, Side};
use crate::referee::load::ShowLoad;
use crate::referee::Setting;
use crate::state::{Kxo, State};
use crate::sys::sysfs::Attribute;
use crate::uapi::text::{self, BadText};
use crate::uapi::{FlagChange, ALL_FLAGS, DISPLAY, END, MAX_TABLES, RESUME};

/// A file for one flag.
macro_rules! flag {
    ($name:literal, $flag:expr) => {
        Attribute::read_write(
            $name,
            |kxo, page| {
                writeln!(
                    page,
                    "{}",
                    u8::from(kxo.lock().referee.flags() & $flag != 0)
                )
            },
            |kxo, text| {
                let on = parse(text, text::switch)?;
                store_flags(kxo, $flag, if on { $flag } else { 0 })
            },
        )
    };
}

/// A file for one numeric setting.
macro_rules! number {
    ($name:literal, $setting:expr) => {
        Attribute::read_write(
            $name,
            |kxo, page| writeln!(page, "{}", kxo.lock().referee.settings().get($setting)),
            |kxo, text| store_number(kxo, $setting, text),
        )
    };
}

/// A file for one side's player.
macro_rules! player {
    ($name:literal, $side:expr) => {
        Attribute::read_write(
            $name,
            |kxo, page| {
                writeln!(
                    page,
                    "{}",
                    kxo.lock().referee.settings().player($side).name()
                )
            },
            |kxo, text| store_player(kxo, $side, text),
        )
    };
}

/// A read-only file that shows a value from the statistics.
macro_rules! statistic {
    ($name:literal, |$stats:ident| $value:expr) => {
        Attribute::read_only($name, |kxo, page| {
            let $stats = kxo.stats();
            writeln!(page, "{}", $value)
        })
    };
}

/// A read-only file for one player's load.
macro_rules! load {
    ($name:literal, $player:expr) => {
        Attribute::read_only($name, |kxo, page| show_load(kxo, page, $player))
    };
}

pub(crate) static ALL: &[Attribute<Kxo>] = &[
    Attribute::read_only(c"board", |kxo, page| show_boards(kxo, page, 1)),
    Attribute::read_only(c"boards", |kxo, page| show_boards(kxo, page, MAX_TABLES)),
    Attribute::read_write(
        c"flags",
        |kxo, page| writeln!(page, "{:#x}", kxo.lock().referee.flags()),
        store_all_flags,
    ),
    flag!(c"display", DISPLAY),
    flag!(c"resume", RESUME),
    flag!(c"end", END),
    Attribute::read_write(c"kxo_state", show_state, |kxo, text| {
        store_flags(kxo, ALL_FLAGS, parse(text, text::state)?)
    }),
    load!(c"load_mcts", Player::Mcts),
    load!(c"load_negamax", Player::Negamax),
    load!(c"load_uct", Player::Uct),
    load!(c"load_rl", Player::Rl),
    Attribute::read_write(
        c"learning",
        |kxo, page| writeln!(page, "{}", u8::from(kxo.learner.is_learning())),
        |kxo, text| parse(text, text::switch).map(|on| kxo.learner.set_learning(on)),
    ),
    statistic!(c"games", |stats| stats.games),
    statistic!(c"wins_o", |stats| stats.wins[Side::O.index()]),
    statistic!(c"wins_x", |stats| stats.wins[Side::X.index()]),
    statistic!(c"draws", |stats| stats.draws),
    statistic!(c"tables", |stats| stats.tables),
    statistic!(c"seed", |stats| stats.seed),
    number!(c"tick_ms", Setting::TickMs),
    number!(c"goal", Setting::Goal),
    number!(c"opening", Setting::Opening),
    player!(c"player_o", Side::O),
    player!(c"player_x", Side::X),
    number!(c"mcts_iterations", Setting::MctsIterations),
    number!(c"negamax_depth", Setting::NegamaxDepth),
];

/// Anyone may read these files, so the boards are copied out and formatted without the lock.
fn show_boards(kxo: &Kxo, page: &mut dyn Write, most: usize) -> fmt::Result {
    let mut copy = [PackedBoard::EMPTY; MAX_TABLES];
    let state = kxo.lock();
    let count = state.referee.boards().len().min(most);
    for (slot, board) in copy[..count].iter_mut().zip(state.referee.boards()) {
        *slot = board;
    }
    drop(state);

    for (nth, board) in (1..).zip(&copy[..count]) {
        let gap = if nth < count { ' ' } else { '\n' };
        write!(page, "{:#010x}{gap}", board.0)?;
    }
    Ok(())
}

fn show_load(kxo: &Kxo, page: &mut dyn Write, player: Player) -> fmt::Result {
    let stats = kxo.lock().referee.player_stats(player as u32, kxo.now());
    writeln!(page, "{}", ShowLoad(stats.unwrap_or_default().load))
}

fn show_state(kxo: &Arc<Kxo>, page: &mut dyn Write) -> fmt::Result {
    let flags = kxo.lock().referee.flags();
    let [display, resume, end] = [DISPLAY, RESUME, END].map(|flag| u8::from(flags & flag != 0));
    writeln!(page, "{display} {resume} {end}")
}

/// Parses what was written, which may end in a NUL as a C string does.
fn parse<T>(text: &[u8], parser: impl FnOnce(&[u8]) -> Result<T, BadText>) -> Result<T> {
    match parser(text.strip_suffix(b"\0").unwrap_or(text)) {
        // sysfs cuts a longer write off at one page, and its start must not pass for all of it.
        Ok(value) if text.len() < PAGE_SIZE => Ok(value),
        Ok(_) | Err(BadText::Malformed) => Err(EINVAL),
        Err(BadText::OutOfRange) => Err(ERANGE),
    }
}

/// Gives the flags in `mask` the values that they have in `flags`.
fn store_flags(kxo: &Arc<Kxo>, mask: u32, flags: u32) -> Result {
    let change = FlagChange {
        set: flags,
        clear: mask & !flags,
    };
    let state: &mut State = &mut kxo.change();
    Ok(state.referee.change_flags(change, &mut state.readers)?)
}

/// A number that no flag word can hold is `ERANGE`; the referee refuses unknown bits with `EINVAL`.
fn store_all_flags(kxo: &Arc<Kxo>, text: &[u8]) -> Result {
    let flags = parse(text, |text| text::number(text, 0..=u32::MAX.into()))?;
    store_flags(kxo, ALL_FLAGS, flags as u32)
}

fn store_number(kxo: &Arc<Kxo>, setting: Setting, text: &[u8]) -> Result {
    let value = parse(text, |text| text::number(text, 0..=u32::MAX.into()))?;
    store_setting(kxo, setting, value as u32)
}

fn store_player(kxo: &Arc<Kxo>, side: Side, text: &[u8]) -> Result {
    let by_name = |text: &[u8]| Player::from_name(text::trim(text)).ok_or(BadText::Malformed);
    store_setting(kxo, Setting::player(side), parse(text, by_name)? as u32)
}

fn store_setting(kxo: &Arc<Kxo>, setting: Setting, value: u32) -> Result {
    let change = setting.to(value);
    let state: &mut State = &mut kxo.change();
    Ok(state.referee.change_settings(change, &mut state.readers)?)
}
