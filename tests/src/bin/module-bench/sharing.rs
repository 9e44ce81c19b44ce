// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Whether one side delays the other, and whether the learner misses games that a seat plays.

use std::thread;
use std::time::{Duration, Instant};

use kxo_core::engine::{Player, Side};
use kxo_core::uapi::{Event, PLAYER_OTHER};
use kxo_vm_tests::cpu::with_o_starved;
use kxo_vm_tests::replay::first_empty;
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::{next_of_kind, open, uct, wait_until, LONGEST_SEARCHES, SELF_PLAY};

use crate::{load, rows_for_each_module};

/// A move that takes longer is not waited for.
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

/// X's replies at nine tables, one after another, while O's workers are starved at the other seven.
fn move_beside_a_starved_side(module: &str) -> String {
    let parameters = format!("flags=7 tables=16 {LONGEST_SEARCHES} goal=3 player_x=negamax");
    let _module = load(module, &parameters);
    let (device, tables) = (open(), 7..16);
    for table in tables.clone() {
        device.sit(table, Side::O, PLAYER_OTHER).unwrap();
    }
    let reply_time = |table| {
        // The pause lets each reply meet O's workers at another point.
        thread::sleep(Duration::from_millis(200));
        let (board, began) = (device.table(table).unwrap().board, Instant::now());
        let turn = Event {
            board,
            table,
            ..Event::default()
        };
        device.play(turn.answer(0)).unwrap();
        while device.table(table).unwrap().game.n_moves < 2 {
            device
                .wait(GIVE_UP_AFTER.checked_sub(began.elapsed())?)
                .unwrap();
            device.events().unwrap();
        }
        Some(began.elapsed())
    };
    let times = with_o_starved(|| {
        set("end", "0");
        wait_until("O searches", || uct(&device).search_ns > 0);
        tables.map(reply_time).collect::<Option<Vec<_>>>()
    });
    let Some(mut times) = times else {
        return format!("over {GIVE_UP_AFTER:?}");
    };
    times.sort_unstable();
    format!("{:.1?} (slowest {:.1?})", times[4], times[8])
}

/// Files take turns to play both sides as `rl`, and close in mid-game.
fn games_learnt_from(module: &str) -> String {
    let _module = load(module, &format!("{SELF_PLAY} flags=7 seed=1"));
    for _ in 0..20 {
        let device = open();
        for side in Side::BOTH {
            device.sit(0, side, Player::Rl as u8).unwrap();
        }
        set("flags", "3");
        for _ in 0..200 {
            let turn = next_of_kind(&device, Event::TURN);
            device.play(turn.answer(first_empty(turn.board))).unwrap();
        }
    }
    set("resume", "0");
    let learnt: u64 = open().learner().unwrap().games.iter().sum();
    format!("{learnt} of {}", open().stats().unwrap().games)
}

pub fn run() {
    rows_for_each_module(
        "a `negamax` move for X, while O is starved in mid-search",
        move_beside_a_starved_side,
    );
    rows_for_each_module(
        "games of `rl` learnt from, while seats come and go",
        games_learnt_from,
    );
}
