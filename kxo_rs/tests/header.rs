// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Holds `kxo.h` and the Rust records to one layout, for 64-bit and 32-bit callers.
//!
//! Each fact about the Rust side becomes a static assertion that the C compiler checks.

use std::io::Write;
use std::mem::{offset_of, size_of, size_of_val};
use std::process::{Command, Stdio};

use kxo_core::engine::{rl, PackedBoard, Player, Side};
use kxo_core::referee::Setting;
use kxo_core::uapi::{self, ioctl, Event, Game, TableState};

const HEADER: &str = include_str!("../uapi/kxo.h");

type Facts = Vec<(String, u64)>;

fn layouts() -> Facts {
    let mut facts = Vec::new();
    macro_rules! record {
        ($c:ident = $rust:ident: $($field:ident)+) => {
            let (name, sample) = (concat!("struct ", stringify!($c)), uapi::$rust::default());
            let mut size = 0;
            $(
                let field = stringify!($field);
                facts.push((format!("offsetof({name}, {field})"), offset_of!(uapi::$rust, $field)));
                facts.push((format!("sizeof((({name} *)0)->{field})"), size_of_val(&sample.$field)));
                size += size_of_val(&sample.$field);
            )+
            assert_eq!(size, size_of::<uapi::$rust>(), "{name} has padding or an unlisted field");
            facts.push((format!("sizeof({name})"), size));
        };
    }
    record!(kxo_event = Event: board table kind side cell);
    record!(kxo_game = Game: id moves think_us n_moves table goal opening first result player);
    record!(kxo_history = HistoryRequest: after games count reserved);
    record!(kxo_flags = FlagChange: set clear);
    record!(kxo_seat = Seat: table side player reserved);
    record!(kxo_settings = Settings: which tick_ms goal opening player mcts_iterations negamax_depth);
    record!(kxo_start = StartRequest: table reserved settings);
    record!(kxo_table = TableState: table board number seed game settings to_move seat seat_player reserved);
    record!(kxo_stats = Stats: seed games wins draws starter_wins player_wins moves searches search_ns
        load timer_wakeups flags tables workers open_files);
    record!(kxo_search = SearchRequest: seed nodes ns board iterations side goal player depth cell reserved);
    record!(kxo_player = PlayerStats: player load searches search_ns games wins cpu);
    record!(kxo_delays = Delays: count median_ns p99_ns worst_ns);
    record!(kxo_latency = Latency: timer queue);
    record!(kxo_traffic = Traffic: moves events bytes reads writes ioctls wakeups);
    record!(kxo_waiting = Waiting: table side pid reserved waited_ns);
    record!(kxo_learner = LearnerState: games replacements learning reserved);
    record!(kxo_weights = WeightsRequest: games weights count reserved);
    facts
        .into_iter()
        .map(|(c, value)| (c, value as u64))
        .collect()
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
        IOC_HISTORY = ioctl::HISTORY, IOC_FLAGS = ioctl::FLAGS, IOC_SIT = ioctl::SIT,
        IOC_LEAVE = ioctl::LEAVE, IOC_TABLE = ioctl::TABLE, IOC_STATS = ioctl::STATS,
        IOC_GET_SETTINGS = ioctl::GET_SETTINGS, IOC_SET_SETTINGS = ioctl::SET_SETTINGS,
        IOC_STEP = ioctl::STEP, IOC_SEARCH = ioctl::SEARCH, IOC_PLAYER = ioctl::PLAYER,
        IOC_LATENCY = ioctl::LATENCY, IOC_TRAFFIC = ioctl::TRAFFIC, IOC_WAITING = ioctl::WAITING,
        IOC_LEARNER = ioctl::LEARNER, IOC_GET_WEIGHTS = ioctl::GET_WEIGHTS,
        IOC_SET_WEIGHTS = ioctl::SET_WEIGHTS, WEIGHT_COUNT = rl::WEIGHT_COUNT,
        IOC_START = ioctl::START,
        NO_CPU = uapi::PlayerStats::NO_CPU,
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

/// An ioctl's number holds its record's size, so a change to either shows here.
#[test]
fn the_ioctl_numbers_never_change() {
    use ioctl::*;
    assert_eq!(START, 0x4028b918);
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
