// SPDX-License-Identifier: GPL-2.0 OR MIT

//! When games move and when they don't.

use kxo_core::uapi::{Event, END, NOBODY, RESUME};
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::check_game;
use kxo_vm_tests::sysfs::{get, number, set};
use kxo_vm_tests::{errno, next_of_kind, open, wait_for_games, wait_until, Errno};

/// Whether an hrtimer of the module is pending.
fn timer_is_set() -> bool {
    let timers = std::fs::read_to_string("/proc/timer_list").unwrap();
    timers.contains("kxo_rs")
}

#[test]
fn no_board_changes_once_a_freeze_has_returned() {
    let _module = Loaded::new("tables=8 tick_ms=0 seed=10");
    let device = open();
    let moves = || device.stats().unwrap().moves;
    for _ in 0..50 {
        device.change_flags(0, RESUME).unwrap();
        let (frozen_at, boards) = (moves(), get("boards"));
        assert_eq!((get("boards"), moves()), (boards, frozen_at));
        device.change_flags(RESUME, 0).unwrap();
        wait_until("the games go on", || moves() > frozen_at);
    }
}

#[test]
fn end_lets_games_finish_and_their_boards_stay() {
    let _module = Loaded::new("tables=4 tick_ms=2 seed=11");
    let device = open();
    wait_for_games(4);
    device.change_flags(END, 0).unwrap();
    let tables = || (0..4).map(|table| device.table(table).unwrap());
    wait_until("all games end", || tables().all(|t| t.to_move == NOBODY));
    for table in tables() {
        assert_eq!(check_game(&table.game), table.board);
        assert_eq!(device.history(table.game.id - 1, 1).unwrap(), [table.game]);
    }
    assert_eq!(tables().map(|t| t.number).sum::<u64>(), number("games"));
    assert!(!timer_is_set());

    let games = number("games");
    set("end", "0");
    wait_for_games(games + 4);
}

#[test]
fn the_timer_runs_only_while_a_game_waits_for_it() {
    let _module = Loaded::new("tick_ms=10000 seed=12");
    wait_until("the timer is set", timer_is_set);
    set("resume", "0");
    assert!(!timer_is_set());
    set("resume", "1");
    wait_until("the timer is set again", timer_is_set);

    // With the old tick, these games would outlast the test's patience many times over.
    set("tick_ms", "0");
    let wakeups = open().stats().unwrap().timer_wakeups;
    wait_for_games(50);
    assert_eq!(open().stats().unwrap().timer_wakeups, wakeups);
    set("tick_ms", "20");
    wait_until("the timer fires", || {
        open().stats().unwrap().timer_wakeups > wakeups
    });
}

#[test]
fn settings_wait_for_the_next_game() {
    let _module = Loaded::new("flags=1 tick_ms=1 seed=13");
    let device = open();
    device.events().unwrap();
    device.step().unwrap();
    next_of_kind(&device, Event::SYNC);
    for (name, value) in [("goal", "4"), ("opening", "1"), ("player_o", "random")] {
        set(name, value);
    }
    assert_eq!(device.table(0).unwrap().settings.goal, 3);
    set("resume", "1");
    wait_for_games(2);
    let games = device.history(0, 2).unwrap();
    let settings: Vec<_> = games
        .iter()
        .map(|g| (g.goal, g.opening, g.player))
        .collect();
    assert_eq!(settings, [(3, 3, [0, 1]), (4, 1, [2, 1])]);
}

#[test]
fn a_step_moves_each_frozen_table_once() {
    let _module = Loaded::new("flags=1 tables=3 tick_ms=0 seed=14");
    let device = open();
    for moves in 0..5 {
        device.step().unwrap();
        let stepped = |table| {
            let table = device.table(table).unwrap();
            (table.number, table.game.n_moves) == (1, moves)
        };
        wait_until("every table has stepped", || (0..3).all(stepped));
        assert_eq!(device.stats().unwrap().moves, 3 * u64::from(moves));
    }
    set("resume", "1");
    assert_eq!(errno(device.step()), Err(Errno::EBUSY));
}
