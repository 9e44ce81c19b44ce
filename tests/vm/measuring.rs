// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The tracepoints and the counters, held against each other and against what really happened.

use std::io::Write;
use std::mem::size_of;

use kxo_core::engine::Player;
use kxo_core::uapi::{Delays, Event, Latency, PlayerStats, Stats, Traffic, NOBODY, PLAYER_OTHER};
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_vm_tests::cpu::{beside_hogs, workers_time};
use kxo_vm_tests::sysfs::{get, set};
use kxo_vm_tests::trace::Trace;
use kxo_vm_tests::{open, raw, uct, wait_for_games, wait_until, LONGEST_SEARCHES};

/// Plays at least `games` at table 0 and lets the last one end, so that nothing is in flight.
fn play(device: &Device, games: u64) {
    set("end", "0");
    wait_for_games(games);
    set("end", "1");
    wait_until("the game ends", || {
        device.table(0).unwrap().to_move == NOBODY
    });
}

#[test]
fn the_tracepoints_tell_what_the_reader_and_the_figures_do() {
    let _module = Loaded::new("flags=7 tick_ms=1 player_o=uct mcts_iterations=2000 seed=30");
    let (device, trace) = (open(), Trace::start());
    play(&device, 4);

    let events = device.events().unwrap();
    let moves = events.iter().filter(|event| event.kind == Event::MOVE);
    let read = moves.map(|e| {
        format!(
            "{} {} {:#010x}",
            ["O", "X"][usize::from(e.side)],
            e.cell,
            e.board
        )
    });
    let traced = trace.records("kxo_move");
    let traced = traced
        .iter()
        .map(|r| ["side", "cell", "board"].map(|f| r.text(f)).join(" "));
    assert_eq!(Vec::from_iter(traced), Vec::from_iter(read));

    let [read] = &trace.records("kxo_read")[..] else {
        panic!("not one read")
    };
    let count = events.len() as u64;
    assert_eq!(
        [read.number("events"), read.number("bytes")],
        [count, 8 * count]
    );

    let mut searches = trace.records("kxo_search");
    searches.retain(|search| search.text("player") == "uct");
    assert!(searches
        .iter()
        .all(|s| (s.text("side"), s.number("nodes")) == ("O", 2000)));
    let figures = uct(&device);
    assert_eq!(figures.searches, searches.len() as u64);
    assert_eq!(
        figures.search_ns,
        searches.iter().map(|s| s.number("cpu_ns")).sum()
    );
    let time = device.move_time(Player::Uct as u32).unwrap();
    assert_eq!((time.moves, time.ns), (figures.searches, figures.search_ns));
}

#[test]
fn the_latencies_sum_up_the_traced_delays() {
    #[track_caller]
    fn check(summary: Delays, mut delays: Vec<u64>) {
        delays.sort_unstable();
        assert_eq!(
            (summary.count, Some(&summary.worst_ns)),
            (delays.len() as u64, delays.last())
        );
        for (percent, reported) in [(50, summary.median_ns), (99, summary.p99_ns)] {
            let exact = delays[(delays.len() * percent).div_ceil(100) - 1];
            assert!(
                (exact..=exact + exact / 8).contains(&reported),
                "{reported} for {exact}"
            );
        }
    }

    let _module = Loaded::new("flags=7 tick_ms=1 seed=31");
    let (device, trace) = (open(), Trace::start());
    assert_eq!(device.latency().unwrap(), Latency::default());
    play(&device, 40);

    let latency = device.latency().unwrap();
    let (ticks, searches) = (trace.records("kxo_tick"), trace.records("kxo_search"));
    assert!(ticks.iter().all(|tick| tick.in_interrupt));
    check(
        latency.timer,
        ticks.iter().map(|r| r.number("late_ns")).collect(),
    );
    check(
        latency.queue,
        searches.iter().map(|r| r.number("queued_ns")).collect(),
    );
    assert_eq!(device.stats().unwrap().timer_wakeups, latency.timer.count);
}

#[test]
fn traffic_counts_every_call_and_every_byte() {
    let _module = Loaded::new("flags=7 tables=3");
    let (device, mut file) = (open(), raw::open_blocking().unwrap());
    set("goal", "4");
    assert_eq!(raw::read_events(&file, 100).unwrap().len(), 5);
    file.write(&[0; 8]).unwrap_err();
    device.stats().unwrap();
    device.player_stats(0).unwrap();
    let expected = Traffic {
        moves: 0,
        events: 5,
        bytes: (5 * 8 + 8 + size_of::<Stats>() + 2 * size_of::<PlayerStats>()) as u64,
        reads: 1,
        writes: 1,
        ioctls: 3,
        wakeups: 1,
    };
    assert_eq!(device.traffic().unwrap(), expected);
}

#[test]
fn every_player_has_its_figures() {
    for &player in Player::ALL {
        let name = player.name();
        let _module = Loaded::new(&format!(
            "flags=7 tick_ms=0 player_o={name} player_x={name} mcts_iterations=50 seed=32"
        ));
        let device = open();
        play(&device, 5);
        let (figures, stats) = (
            device.player_stats(player as u32).unwrap(),
            device.stats().unwrap(),
        );
        assert_eq!(figures.searches, stats.moves - 3 * stats.games, "{name}");
        assert_eq!(
            (figures.games, figures.wins),
            (2 * stats.games, stats.games - stats.draws)
        );
        assert!(figures.search_ns > 0 && figures.cpu != [PlayerStats::NO_CPU; 2]);
        let absent = device.player_stats(PLAYER_OTHER.into()).unwrap();
        assert_eq!((absent.games, absent.cpu), (0, [PlayerStats::NO_CPU; 2]));
    }
}

#[test]
fn a_load_is_cpu_time_even_beside_hogs() {
    let _module = Loaded::new(&format!("flags=7 tables=2 {LONGEST_SEARCHES}"));
    let (device, before) = (open(), workers_time());
    beside_hogs(8, || {
        set("end", "0");
        wait_until("uct has a load", || {
            uct(&device).search_ns > 1_000_000_000 && uct(&device).load[0] > 0
        });
        set("resume", "0");
    });
    let used = (workers_time() - before).as_secs_f64();
    let charged = uct(&device).search_ns as f64 / 1e9;
    assert!(
        (0.7..1.2).contains(&(charged / used)),
        "charged {charged} s for {used} s"
    );
    assert_ne!(get("load_uct"), "0.000000 0.000000 0.000000");
}
