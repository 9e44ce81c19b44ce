// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Measures the loaded module. `make bench` runs this in the VM.

use std::io::Read;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use kxo_core::uapi::{Event, FIFO_EVENTS, NOBODY};
use kxo_device::module::Loaded;
use kxo_vm_tests::memory::kernel_bytes;
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::{open, raw, wait_until};

/// The set-ups take turns, and each figure is the median of this many rounds.
const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy)]
struct Setup {
    cpus: u32,
    tables: u32,
    readers: u32,
}

#[derive(Clone, Copy)]
struct Rates {
    games: f64,
    moves: f64,
    /// The share of the readers' events that they lost.
    lost: f64,
}

fn use_cpus(count: u32) {
    fs::write(
        "/sys/devices/system/cpu/cpu1/online",
        (count - 1).to_string(),
    )
    .unwrap();
}

fn read_until(stop: &AtomicBool, [seen, lost]: &[AtomicU64; 2]) {
    let mut file = raw::open_blocking().unwrap();
    let mut bytes = vec![0; FIFO_EVENTS * Event::SIZE];
    while !stop.load(Ordering::Relaxed) {
        let len = file.read(&mut bytes).unwrap();
        seen.fetch_add((len / Event::SIZE) as u64, Ordering::Relaxed);
        // LOST always starts a read.
        let first = Event::from_bytes(bytes[..Event::SIZE].try_into().unwrap());
        if first.kind == Event::LOST {
            lost.fetch_add(first.board.into(), Ordering::Relaxed);
        }
    }
}

fn measure(setup: Setup) -> Rates {
    use_cpus(setup.cpus);
    let _module = Loaded::new(&format!("tables={} tick_ms=0 seed=1", setup.tables));
    let (stop, events) = (AtomicBool::new(false), [const { AtomicU64::new(0) }; 2]);
    // The file is closed in between, so that it doesn't count as a reader.
    let sample = || (open().stats().unwrap(), Instant::now());
    thread::scope(|scope| {
        for _ in 0..setup.readers {
            scope.spawn(|| read_until(&stop, &events));
        }
        // All tables start in step, and the first moves are not like the rest.
        wait_until("it has warmed up", || {
            sample().0.games > setup.tables.into()
        });
        let (before, began) = sample();
        thread::sleep(ROUND);
        let (after, ended) = sample();
        stop.store(true, Ordering::Relaxed);
        let seconds = (ended - began).as_secs_f64();
        let [seen, lost] = [0, 1].map(|i| events[i].load(Ordering::Relaxed) as f64);
        Rates {
            games: (after.games - before.games) as f64 / seconds,
            moves: (after.moves - before.moves) as f64 / seconds,
            lost: lost / (seen + lost).max(1.0),
        }
    })
}

fn row(what: &str, measured: String, target: &str) {
    println!("| {what} | {measured} | {target} |");
}

fn throughput() {
    let base = Setup {
        cpus: 2,
        tables: 256,
        readers: 0,
    };
    let setups = [
        base,
        Setup { cpus: 1, ..base },
        Setup {
            readers: 16,
            ..base
        },
        Setup { tables: 25, ..base },
    ];
    let rounds = [(); ROUNDS].map(|()| setups.map(measure));
    let median = |figure: fn(&[Rates; 4]) -> f64| {
        let mut figures = rounds.each_ref().map(figure);
        figures.sort_by(f64::total_cmp);
        (figures[ROUNDS / 2], figures[0], figures[ROUNDS - 1])
    };
    let ratio = |(median, least, most)| format!("{median:.2} times ({least:.2} to {most:.2})");
    row(
        "games a second, 256 tables, 2 CPUs",
        format!("{:.0}", median(|r| r[0].games).0),
        "",
    );
    row(
        "2 CPUs against 1",
        ratio(median(|r| r[0].games / r[1].games)),
        "at least 1.7",
    );
    row(
        "16 readers against none",
        ratio(median(|r| r[2].games / r[0].games)),
        "at least 0.8",
    );
    row(
        "events that those readers lost",
        format!("{:.1}%", 100.0 * median(|r| r[2].lost).0),
        "",
    );
    row(
        "cost of a move, 256 tables against 25",
        ratio(median(|r| r[3].moves / r[0].moves)),
        "at most 1.2",
    );
}

fn memory() {
    // The median of several, because slabs grow and shrink by whole pages.
    let held_by = |parameters: &str| {
        let mut sizes = [(); 5].map(|()| {
            let before = kernel_bytes();
            let _module = Loaded::new(parameters);
            kernel_bytes() - before
        });
        sizes.sort_unstable();
        sizes[2]
    };
    let [one, two, all] = [1, 2, 256].map(|tables| held_by(&format!("flags=7 tables={tables}")));
    row(
        "memory a table",
        format!("{} bytes", (all - two) / 254),
        "at most 1 KiB",
    );
    row(
        "memory a CPU",
        format!("{:.1} MiB", (two - one) as f64 / 1048576.0),
        "at most 8 MiB",
    );

    let _module = Loaded::new("tables=256 tick_ms=0 seed=1");
    let before = kernel_bytes();
    let files: Vec<_> = (0..200).map(|_| open()).collect();
    row(
        "memory an open file",
        format!("{} KiB", (kernel_bytes() - before) / 200 / 1024),
        "at most 64 KiB",
    );
    drop(files);

    let device = open();
    let (before, games) = (kernel_bytes(), device.stats().unwrap().games);
    while device.stats().unwrap().games < games + 1_000_000 {
        thread::sleep(Duration::from_millis(200));
    }
    row(
        "growth over a million games",
        format!("{} KiB", (kernel_bytes() - before) / 1024),
        "none",
    );
}

fn unloading() {
    let slowest = [(); 10].map(|()| {
        let module =
            Loaded::new("flags=7 tables=256 tick_ms=0 goal=4 opening=0 mcts_iterations=1000000");
        set("end", "0");
        wait_until("searches run", || open().stats().unwrap().search_ns[0] > 0);
        let began = Instant::now();
        drop(module);
        began.elapsed()
    });
    let slowest = slowest.iter().max().unwrap().as_millis();
    row(
        "`rmmod` during the longest search, slowest of 10",
        format!("{slowest} ms"),
        "under 1 s",
    );
}

fn wakeups() {
    let _module = Loaded::new("tables=16 tick_ms=1");
    let device = open();
    let count = || {
        let before = device.stats().unwrap().timer_wakeups;
        thread::sleep(Duration::from_secs(3));
        device.stats().unwrap().timer_wakeups - before
    };
    let running = count();
    set("flags", "1");
    let frozen = count();
    set("flags", "7");
    wait_until("all games end", || {
        (0..16).all(|t| device.table(t).unwrap().to_move == NOBODY)
    });
    let measured = format!("{frozen} and {} (running: {running})", count());
    row("timer wake-ups in 3 s, frozen and ended", measured, "0");
}

fn main() {
    println!("| what | measured | target |\n|---|---|---|");
    throughput();
    memory();
    unloading();
    wakeups();
}
