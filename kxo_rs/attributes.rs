// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The files in `/sys/class/kxo/kxo`. `Documentation/ABI/testing/sysfs-class-kxo` describes them.

use core::fmt::{self, Write};

use kernel::page::PAGE_SIZE;
use kernel::prelude::*;
use kernel::sync::Arc;

use crate::engine::{PackedBoard, Player, Side};
use crate::referee::load::ShowLoad;
use crate::referee::Setting;
use crate::state::Kxo;
use crate::sys::sysfs::Attribute;
use crate::uapi::text::{self, BadText};
use crate::uapi::{FlagChange, ALL_FLAGS, DISPLAY, END, MAX_TABLES, RESUME};

// An attribute takes plain functions, which can't capture a value. So each kind of file is a macro.

macro_rules! flag {
    ($name:literal, $flag:expr) => {
        Attribute::read_write(
            $name,
            |kxo, page| show(page, u8::from(kxo.lock().referee.flags() & $flag != 0)),
            |kxo, text| store_flag(kxo, $flag, text),
        )
    };
}

macro_rules! number {
    ($name:literal, $setting:expr) => {
        Attribute::read_write(
            $name,
            |kxo, page| show(page, kxo.lock().referee.settings().get($setting)),
            |kxo, text| store_setting(kxo, $setting, parse_u32(text)?),
        )
    };
}

macro_rules! player {
    ($name:literal, $side:expr) => {
        Attribute::read_write(
            $name,
            |kxo, page| show(page, kxo.lock().referee.settings().player($side).name()),
            |kxo, text| store_player(kxo, $side, text),
        )
    };
}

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
        |kxo, text| store_flags(kxo, ALL_FLAGS, parse_u32(text)?),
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
        |kxo, page| show(page, u8::from(kxo.learner.is_learning())),
        |kxo, text| parse(text, text::switch).map(|on| kxo.learner.set_learning(on)),
    ),
    Attribute::read_only(c"games", |kxo, page| show(page, kxo.stats().games)),
    Attribute::read_only(c"wins_o", |kxo, page| show(page, kxo.stats().wins[0])),
    Attribute::read_only(c"wins_x", |kxo, page| show(page, kxo.stats().wins[1])),
    Attribute::read_only(c"draws", |kxo, page| show(page, kxo.stats().draws)),
    Attribute::read_only(c"tables", |kxo, page| show(page, kxo.stats().tables)),
    Attribute::read_only(c"seed", |kxo, page| show(page, kxo.stats().seed)),
    number!(c"tick_ms", Setting::TickMs),
    number!(c"goal", Setting::Goal),
    number!(c"opening", Setting::Opening),
    player!(c"player_o", Side::O),
    player!(c"player_x", Side::X),
    number!(c"mcts_iterations", Setting::MctsIterations),
    number!(c"negamax_depth", Setting::NegamaxDepth),
];

fn show(page: &mut dyn Write, value: impl fmt::Display) -> fmt::Result {
    writeln!(page, "{value}")
}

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
    show(page, ShowLoad(stats.unwrap_or_default().load))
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

/// The referee checks the value further.
fn parse_u32(text: &[u8]) -> Result<u32> {
    Ok(parse(text, |text| text::number(text, 0..=u32::MAX.into()))? as u32)
}

fn store_flag(kxo: &Arc<Kxo>, flag: u32, text: &[u8]) -> Result {
    store_flags(kxo, flag, if parse(text, text::switch)? { flag } else { 0 })
}

/// Gives the flags in `mask` the values that they have in `flags`.
fn store_flags(kxo: &Arc<Kxo>, mask: u32, flags: u32) -> Result {
    let change = FlagChange {
        set: flags,
        clear: mask & !flags,
    };
    kxo.change(|state| state.referee.change_flags(change, &mut state.readers))?;
    Ok(())
}

fn store_player(kxo: &Arc<Kxo>, side: Side, text: &[u8]) -> Result {
    let by_name = |text: &[u8]| Player::from_name(text::trim(text)).ok_or(BadText::Malformed);
    store_setting(kxo, Setting::player(side), parse(text, by_name)? as u32)
}

fn store_setting(kxo: &Arc<Kxo>, setting: Setting, value: u32) -> Result {
    let change = setting.to(value);
    kxo.change(|state| state.referee.change_settings(change, &mut state.readers))?;
    Ok(())
}
