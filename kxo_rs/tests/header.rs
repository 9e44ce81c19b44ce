// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Holds `kxo.h` and the Rust records to one layout, for 64-bit and 32-bit callers.
//!
//! Each fact about the Rust side becomes a static assertion that the C compiler checks.

use std::io::Write;
use std::process::{Command, Stdio};

use kxo_core::engine::{rl, PackedBoard, Player, Side};
use kxo_core::referee::Setting;
use kxo_core::uapi::{self, ioctl, Event, Game, TableState};

const HEADER: &str = include_str!("../uapi/kxo.h");

type Facts = Vec<(String, u64)>;

fn layouts() -> Facts {
    let mut facts = Vec::new();
    for layout in uapi::LAYOUTS.concat() {
        let name = format!("struct {}", layout.c_name);
        let filled: usize = layout.fields.iter().map(|&(_, _, size)| size).sum();
        assert_eq!(filled, layout.size, "{name} has padding");
        facts.push((format!("sizeof({name})"), layout.size as u64));
        for &(field, offset, size) in layout.fields {
            facts.push((format!("offsetof({name}, {field})"), offset as u64));
            facts.push((format!("sizeof((({name} *)0)->{field})"), size as u64));
        }
    }
    facts
}

fn constants() -> Facts {
    let mut facts = Vec::new();
    macro_rules! constants {
        ($($c:ident = $rust:expr),+ $(,)?) => {
            $(facts.push((format!("KXO_{}", stringify!($c)), $rust as u64));)+
        };
    }
    constants! {
        MAX_TABLES = uapi::MAX_TABLES, MAX_OPEN_FILES = uapi::MAX_OPEN_FILES,
        HISTORY_GAMES = uapi::HISTORY_GAMES, EMPTY_BOARD = PackedBoard::EMPTY.0,
        O = Side::O, X = Side::X, NOBODY = uapi::NOBODY, UNFINISHED = Game::UNFINISHED,
        FLAG_DISPLAY = uapi::DISPLAY, FLAG_RESUME = uapi::RESUME, FLAG_END = uapi::END,
        PLAYER_MCTS = Player::Mcts, PLAYER_NEGAMAX = Player::Negamax, PLAYER_RANDOM = Player::Random,
        PLAYER_OTHER = uapi::PLAYER_OTHER, PLAYER_UCT = Player::Uct,
        PLAYER_RL = Player::Rl, FROM_USER = uapi::FROM_USER,
        EVENT_SYNC = Event::SYNC, EVENT_MOVE = Event::MOVE, EVENT_WIN = Event::WIN,
        EVENT_DRAW = Event::DRAW, EVENT_LOST = Event::LOST, EVENT_CONFIG = Event::CONFIG,
        EVENT_TURN = Event::TURN, SEAT_FREE = TableState::SEAT_FREE,
        SEAT_MINE = TableState::SEAT_MINE, SEAT_TAKEN = TableState::SEAT_TAKEN,
        WEIGHT_COUNT = rl::WEIGHT_COUNT, NO_CPU = uapi::PlayerStats::NO_CPU,
    }
    for &(name, number) in ioctl::ALL {
        facts.push((format!("KXO_IOC_{name}"), number.into()));
    }
    for setting in Setting::ALL {
        let name = format!("KXO_SET_{}", setting.name().to_uppercase());
        facts.push((name, setting.to(0).which.into()));
    }
    facts
}

/// The compiler's complaints, if it has any.
fn compile(facts: &Facts, flags: &[&str]) -> Result<(), String> {
    let mut source = format!("#include <stddef.h>\n{HEADER}");
    for (expression, value) in facts {
        source += &format!("_Static_assert({expression} == {value}u, \"{expression}\");\n");
    }
    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-std=c11", "-Wall", "-Werror", "-xc", "-"])
        .args(flags)
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    compiler
        .stdin
        .take()
        .unwrap()
        .write_all(source.as_bytes())
        .unwrap();
    let output = compiler.wait_with_output().unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or(String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_header_agrees_with_the_records() {
    let facts = [layouts(), constants()].concat();
    compile(&facts, &[]).unwrap();
    #[cfg(target_arch = "x86_64")]
    compile(&facts, &["-m32", "-idirafter/usr/include/x86_64-linux-gnu"]).unwrap();
    assert!(compile(&vec![("sizeof(struct kxo_game)".into(), 31)], &[]).is_err());
}

#[test]
fn the_header_has_nothing_that_goes_unchecked() {
    let facts = [layouts(), constants()].concat();
    for line in HEADER.lines() {
        let expression = match Vec::from_iter(line.split_whitespace())[..] {
            ["struct", name, "{"] => format!("sizeof(struct {name})"),
            // These two are not numbers.
            ["#define", "KXO_DEVICE" | "KXO_CELL(board,", ..] => continue,
            ["#define", name, _, ..] => name.to_owned(),
            _ => continue,
        };
        let checked = facts.iter().any(|(fact, _)| *fact == expression);
        assert!(checked, "kxo.h has {expression}, but Rust doesn't");
    }
}

/// An ioctl's number holds its record's size, so a change to either shows here.
#[test]
fn the_ioctl_numbers_never_change() {
    use ioctl::*;
    assert_eq!(
        [MOVE_TIME, START, OPPONENT],
        [0xc018b90f, 0x4028b918, 0x4010b919]
    );
    assert_eq!(
        [
            HISTORY,
            FLAGS,
            SIT,
            LEAVE,
            TABLE,
            STATS,
            GET_SETTINGS,
            SET_SETTINGS,
            STEP,
            SEARCH
        ],
        [
            0xc018b901, 0x4008b902, 0x4010b903, 0x4010b904, 0xc060b905, 0x80a8b906, 0x8020b907,
            0x4020b908, 0x0000b909, 0xc028b90a
        ]
    );
    assert_eq!(
        [PLAYER, LATENCY, TRAFFIC, WAITING],
        [0xc038b90b, 0x8040b90c, 0x8038b90d, 0xc018b90e]
    );
    assert_eq!(
        [LEARNER, GET_WEIGHTS, SET_WEIGHTS],
        [0x8020b910, 0xc020b911, 0x4020b912]
    );
}
