// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The files in `/sys/kernel/debug/kxo`.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use kxo_core::engine::Side;
use kxo_core::uapi::{Event, Settings, NOBODY, PLAYER_OTHER};
use kxo_testing::module::{unload, Loaded};
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::{
    errno, next_of_kind, open, wait_for_games, wait_until, Errno, LONGEST_SEARCHES,
};

const DIRECTORY: &str = "/sys/kernel/debug/kxo";
const TABLES: &str = "/sys/kernel/debug/kxo/tables";
const LATENCY: &str = "/sys/kernel/debug/kxo/latency";

fn tables() -> String {
    fs::read_to_string(TABLES).unwrap()
}

#[test]
fn all_256_tables_are_shown_as_they_were_at_the_first_read() {
    let _module = Loaded::new("tables=256 tick_ms=0 seed=3 player_x=random");
    wait_for_games(600);
    set("resume", "0");
    let device = open();
    let states = Vec::from_iter((0..=u8::MAX).map(|table| device.table(table).unwrap()));

    let (mut file, mut first) = (File::open(TABLES).unwrap(), [0; 7]);
    file.read_exact(&mut first).unwrap();
    set("resume", "1");
    wait_for_games(device.stats().unwrap().games + 600);
    let mut text = String::from_utf8(first.to_vec()).unwrap();
    file.read_to_string(&mut text).unwrap();

    let shown = Vec::from_iter(text.split_terminator("\n\n"));
    assert_eq!(shown.len(), 256);
    for (shown, state) in shown.into_iter().zip(states) {
        let stone = |cell: u32| ["O ", "X ", ". "][(state.board >> (2 * cell)) as usize & 3];
        let [a, b, c, d] = [0, 4, 8, 12].map(|row| String::from_iter((row..row + 4).map(stone)));
        let status = match state.to_move {
            NOBODY => ["O won", "X won", "draw"][usize::from(state.game.result)],
            side => ["O to move", "X to move"][usize::from(side)],
        };
        let (table, number) = (state.table, state.number);
        let expected = format!(
            "{a}  table {table}, game {number}, goal 3\n\
             {b}  O mcts vs X random\n\
             {c}  {status}\n\
             {d}  waits for resume to be set"
        );
        assert_eq!(shown, expected);
    }
}

#[test]
fn the_readme_shows_the_end_of_the_first_game() {
    let _module = Loaded::new("seed=1 flags=1 tick_ms=10000");
    let device = open();
    while device.stats().unwrap().games == 0 {
        let before = device.table(0).unwrap();
        device.step().unwrap();
        wait_until("the step", || device.table(0).unwrap() != before);
    }
    set("resume", "1");
    let block = format!("cat {TABLES}\n{}\n```", tables().trim_end());
    assert!(include_str!("../../README.md").contains(&block), "{block}");
}

#[test]
fn a_table_says_what_it_waits_for() {
    let shows = |text: &str| wait_until(text, || tables().contains(text));
    let module = Loaded::new("flags=7 tick_ms=10000 opening=0");
    shows("no game yet\n. . . .   waits for end to be cleared");
    set("end", "0");
    shows("O to move\n. . . .   waits for the tick");

    let device = open();
    for side in Side::BOTH {
        device.sit(0, side, PLAYER_OTHER).unwrap();
    }
    device.start(0, Settings::default()).unwrap();
    shows("O other (user space) vs X other (user space)");
    shows("waits for a move from user space");
    for cell in [0, 4, 1, 5, 2] {
        let turn = next_of_kind(&device, Event::TURN);
        device.play(turn.answer(cell)).unwrap();
    }
    shows("waits for its owner to start a game");
    drop((device, module));

    let _module = Loaded::new(&format!("tables=12 {LONGEST_SEARCHES}"));
    shows("waits for its search to end");
    shows("waits for a worker");
}

#[test]
fn the_histograms_hold_the_delays_that_the_ioctl_sums_up() {
    let _module = Loaded::new("tick_ms=1");
    wait_for_games(10);
    set("end", "1");
    let device = open();
    wait_until("the game ends", || {
        device.table(0).unwrap().to_move == NOBODY
    });
    let (text, latency) = (
        fs::read_to_string(LATENCY).unwrap(),
        device.latency().unwrap(),
    );

    for (name, delays) in [("timer", latency.timer), ("queue", latency.queue)] {
        let rows = text.lines().filter_map(|row| row.strip_prefix(name));
        let buckets = Vec::from_iter(rows.map(|row| {
            let words = Vec::from_iter(row.split_whitespace());
            let [from, to, count] = [0, 1, 2].map(|at| words[at].parse::<u64>().unwrap());
            (from..=to, count, words[3].len())
        }));
        let count = buckets.iter().map(|(_, count, _)| count).sum::<u64>();
        assert_eq!(count, delays.count, "{text}");
        assert!(buckets.last().unwrap().0.contains(&delays.worst_ns));
        assert!(buckets.is_sorted_by(|a, b| a.0.end() < b.0.start()));
        let fullest = buckets.iter().max_by_key(|(_, count, _)| count).unwrap();
        assert_eq!(fullest.2, 40);
    }
}

#[test]
fn an_open_file_holds_the_module() {
    for path in [TABLES, LATENCY] {
        let module = Loaded::new("");
        let mut file = File::open(path).unwrap();
        assert_eq!(errno(unload()), Err(Errno::EWOULDBLOCK));
        assert!(file.read(&mut [0; 8]).unwrap() > 0);
        drop((file, module));
        assert!(!Path::new(DIRECTORY).exists());
    }
}

#[test]
fn reading_may_race_with_loading_and_unloading() {
    let (reads, done) = (AtomicU32::new(0), AtomicBool::new(false));
    let reload = || {
        for _ in 0..5 {
            let (_module, before) = (Loaded::new("tables=9"), reads.load(Ordering::Relaxed));
            wait_until("a read", || reads.load(Ordering::Relaxed) > before);
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                if let Ok(text) = fs::read_to_string(TABLES) {
                    assert_eq!(text.matches("waits for").count(), 9);
                    reads.fetch_add(1, Ordering::Relaxed);
                }
                // Without a gap, `rmmod` would hardly ever find the file closed.
                thread::sleep(Duration::from_millis(1));
            }
        });
        // In a thread of its own, so that the reader stops even if it panics.
        let result = scope.spawn(reload).join();
        done.store(true, Ordering::Relaxed);
        result.unwrap();
    });
}
