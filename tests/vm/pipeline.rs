// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `KXO_IOC_PIPELINE`, held against the tracepoints and against what the readers get.

use kxo_core::uapi::{Event, ReaderFigures, FIFO_EVENTS, NOBODY};
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_vm_tests::cpu::{pin, with_o_starved};
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::trace::Trace;
use kxo_vm_tests::{next_of_kind, open, wait_for_games, wait_until, LONGEST_SEARCHES};

/// Plays at least `games` at table 0, and waits until nothing is in flight.
fn play(device: &Device, games: u64) {
    set("end", "0");
    wait_for_games(games);
    set("end", "1");
    wait_until("the game ends", || {
        let sides = device.pipeline().unwrap().sides;
        device.table(0).unwrap().to_move == NOBODY && sides.iter().all(|side| side.busy == 0)
    });
}

#[test]
fn the_totals_are_the_sums_of_what_was_traced() {
    let _module = Loaded::new("flags=7 tick_ms=1 player_o=uct mcts_iterations=2000 seed=30");
    pin("kxo_o", 1);
    pin("kxo_x", 0);
    let (device, trace) = (open(), Trace::start());
    play(&device, 4);

    let pipeline = device.pipeline().unwrap();
    let ticks = trace.records("kxo_tick");
    let late_ns = ticks.iter().map(|tick| tick.number("late_ns")).sum();
    let timer = pipeline.timer;
    assert_eq!((timer.ticks, timer.late_ns), (ticks.len() as u64, late_ns));
    for (side, name, cpu) in [(pipeline.sides[0], "O", 1), (pipeline.sides[1], "X", 0)] {
        let mut searches = trace.records("kxo_search");
        searches.retain(|search| search.text("side") == name);
        let sum = |field| searches.iter().map(|search| search.number(field)).sum();
        assert_eq!(
            [side.searches, side.wait_ns, side.cpu_ns],
            [searches.len() as u64, sum("queued_ns"), sum("cpu_ns")]
        );
        assert!(side.searches > 0 && side.clock_ns > 0);
        assert_eq!((side.cpu, side.workers), (cpu, 1));
        assert_eq!((side.waiting, side.oldest_ns), (0, 0));
    }
}

#[test]
fn the_timer_counts_the_tables_that_wait_for_it() {
    let _module = Loaded::new("tables=3 tick_ms=10000");
    let device = open();
    let waiting = || device.pipeline().unwrap().timer.waiting;
    assert_eq!(waiting(), 3);
    set("resume", "0");
    assert_eq!(waiting(), 0);
}

#[test]
fn a_starved_side_shows_its_queue_and_its_preemption() {
    let _module = Loaded::new(&format!("flags=7 tables=12 {LONGEST_SEARCHES}"));
    let device = open();
    let o = || device.pipeline().unwrap().sides[0];
    with_o_starved(|| {
        set("end", "0");
        wait_until("each of O's workers has taken a job", || {
            let o = o();
            o.busy == o.workers && o.waiting == 12 - o.workers
        });
        wait_until("O's searches are mostly preempted", || {
            let o = o();
            o.clock_ns > 4 * o.cpu_ns && o.cpu_ns > 0
        });
        let (earlier, later) = (o(), o());
        assert!(later.oldest_ns > earlier.oldest_ns);
        // The cancelled jobs are still in the queue, but nobody waits for them.
        set("resume", "0");
        assert_eq!((o().waiting, o().oldest_ns), (0, 0));
    });
}

#[test]
fn a_file_sees_its_own_kfifo_and_that_of_the_slowest_other() {
    let _module = Loaded::new("flags=7 tick_ms=0 player_o=random player_x=random");
    let (stalled, watcher) = (open(), open());
    play(&watcher, FIFO_EVENTS as u64 / 4);
    let newcomer = open();

    let seen = newcomer.pipeline().unwrap();
    let own = stalled.pipeline().unwrap().reader;
    assert_eq!((seen.reader.len, seen.reader.lost), (2, 0));
    assert_eq!((own.len, own.events), (FIFO_EVENTS as u64, 0));
    assert_eq!(
        (seen.slowest_other.len, seen.slowest_other.lost),
        (own.len, own.lost)
    );
    assert!(seen.slowest_other.unread_ns > seen.reader.unread_ns);

    let lost = next_of_kind(&stalled, Event::LOST).board;
    let after = stalled.pipeline().unwrap().reader;
    // The fifo's 4,096 events take eight copies. LOST, CONFIG and SYNC take one more.
    let expected = ReaderFigures {
        events: FIFO_EVENTS as u64 + 3,
        copies: 9,
        lost: lost.into(),
        wait_ns: after.wait_ns,
        ..ReaderFigures::default()
    };
    assert_eq!(after, expected);
    assert!(after.wait_ns > own.unread_ns);

    drop(watcher);
    let nobody = newcomer.pipeline().unwrap().slowest_other;
    assert_eq!(nobody, ReaderFigures::default());
}
