// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Where searches run, and what cancels one that is in flight.

use std::time::Duration;

use kxo_core::engine::{Player, Side};
use kxo_core::uapi::{Event, PLAYER_OTHER, RESUME};
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_vm_tests::cpu::{pin, with_o_starved, workers_time};
use kxo_vm_tests::replay::first_empty;
use kxo_vm_tests::sysfs::{get, set};
use kxo_vm_tests::trace::Trace;
use kxo_vm_tests::{
    next_events, next_of_kind, open, uct, wait_for_games, wait_until, LONGEST_SEARCHES,
};

/// Calls `cancel` during a game's first search, and checks that the search ends there, unplayed.
fn cancel_a_search(cancel: impl Fn(&Device)) -> (Device, Loaded) {
    loop {
        let module = Loaded::new(&format!("flags=7 {LONGEST_SEARCHES}"));
        let (device, trace) = (open(), Trace::start());
        set("end", "0");
        wait_until("the search begins", || uct(&device).search_ns > 0);
        cancel(&device);
        if uct(&device).searches > 0 {
            // This thread was held up until the search was over.
            continue;
        }
        wait_until("the search ends", || {
            !trace.records("kxo_search").is_empty()
        });
        let nodes = trace.records("kxo_search")[0].number("nodes");
        assert!((1..1_000_000).contains(&nodes), "it ran {nodes} iterations");
        assert_eq!(get("board"), "0xaaaaaaaa");
        return (device, module);
    }
}

#[test]
fn sitting_down_discards_a_search() {
    let running = cancel_a_search(|device| device.sit(0, Side::O, 3).unwrap());
    assert_eq!(next_of_kind(&running.0, Event::TURN).board, 0xaaaa_aaaa);
}

#[test]
fn freezing_discards_a_search_and_resuming_starts_it_again() {
    let running = cancel_a_search(|device| device.change_flags(0, RESUME).unwrap());
    let charged = uct(&running.0).search_ns;
    set("resume", "1");
    wait_until("it searches again", || uct(&running.0).search_ns > charged);
}

#[test]
fn a_cancelled_search_counts_towards_the_load_but_not_as_the_time_of_a_move() {
    let running = cancel_a_search(|device| device.change_flags(0, RESUME).unwrap());
    let time = running.0.move_time(Player::Uct as u32).unwrap();
    assert_eq!((time.moves, time.ns), (0, 0));
    assert!(uct(&running.0).search_ns > 0);
}

#[test]
fn one_side_moves_while_the_other_is_starved_in_mid_search() {
    let _module = Loaded::new(&format!(
        "flags=7 tables=16 {LONGEST_SEARCHES} player_x=random"
    ));
    let device = open();
    device.sit(15, Side::O, PLAYER_OTHER).unwrap();
    with_o_starved(|| {
        set("end", "0");
        let turn = next_of_kind(&device, Event::TURN);
        wait_until("O searches", || uct(&device).search_ns > 0);
        device.play(turn.answer(0)).unwrap();
        wait_until("X replies", || device.table(15).unwrap().game.n_moves == 2);
        assert_eq!(uct(&device).searches, 0, "X waited for a search of O's");
    });
}

#[test]
fn the_reply_to_a_seat_overtakes_the_searches_of_other_tables() {
    let _module = Loaded::new(
        "flags=7 tables=256 tick_ms=0 goal=4 opening=0 player_o=random player_x=uct \
         mcts_iterations=20000",
    );
    let device = open();
    device.sit(0, Side::O, PLAYER_OTHER).unwrap();
    set("end", "0");
    let turn = next_of_kind(&device, Event::TURN);
    wait_until("the other tables wait for X", || {
        device.table(255).unwrap().game.n_moves > 0
    });
    device.play(turn.answer(first_empty(turn.board))).unwrap();

    let events = std::iter::repeat_with(|| next_events(&device)).flatten();
    let ahead = events
        .filter(|event| event.kind == Event::MOVE)
        .skip_while(|ours| ours.table != 0)
        .skip(1)
        .take_while(|reply| reply.table != 0)
        .filter(|other| other.side == Side::X as u8)
        .count();
    assert!(ahead < 50, "{ahead} of X's moves came first");
}

#[test]
fn unloads_during_the_longest_search() {
    let parameters = format!("flags=7 tables=8 {LONGEST_SEARCHES}");
    let whole_search = {
        let _module = Loaded::new(&parameters);
        let trace = Trace::start();
        set("end", "0");
        wait_until("a search ends", || !trace.records("kxo_search").is_empty());
        Duration::from_nanos(trace.records("kxo_search")[0].number("cpu_ns"))
    };

    // Left alone, the workers would go on for nearly a whole search each.
    let stops_early = || {
        let before = workers_time();
        let module = Loaded::new(&parameters);
        set("end", "0");
        wait_until("the searches begin", || uct(&open()).search_ns > 0);
        drop(module);
        workers_time().saturating_sub(before) < whole_search / 2
    };
    assert!((0..5).any(|_| stops_early()), "the searches ran on");
}

#[test]
fn each_side_searches_on_the_cpus_of_its_workqueue() {
    let _module =
        Loaded::new("flags=7 tables=8 tick_ms=0 player_o=uct player_x=uct mcts_iterations=2000");
    let (device, trace) = (open(), Trace::start());
    let all_ran_on = |[o, x]: [u32; 2]| {
        let searches = trace.records("kxo_search");
        let cpus = |side| {
            Vec::from_iter(
                searches
                    .iter()
                    .filter(|s| s.text("side") == side)
                    .map(|s| s.cpu),
            )
        };
        let only = |cpus: Vec<u32>, cpu| !cpus.is_empty() && cpus.iter().all(|&c| c == cpu);
        only(cpus("O"), o) && only(cpus("X"), x)
    };
    pin("kxo_o", 0);
    pin("kxo_x", 1);
    set("end", "0");
    wait_for_games(16);
    assert!(all_ran_on([0, 1]));
    assert_eq!(uct(&device).cpu, [0, 1]);

    // It also works while the games run.
    pin("kxo_o", 1);
    pin("kxo_x", 0);
    wait_until("the sides have changed places", || {
        trace.clear();
        wait_for_games(device.stats().unwrap().games + 8);
        all_ran_on([1, 0])
    });
}
