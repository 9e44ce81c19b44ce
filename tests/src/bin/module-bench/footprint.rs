// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the module costs in memory, and in timer interrupts while it has nothing to do.

use std::thread;
use std::time::Duration;

use kxo_core::uapi::NOBODY;
use kxo_testing::module::Loaded;
use kxo_vm_tests::memory::kernel_bytes;
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::{open, wait_until};

use crate::row;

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
    row("memory a table", format!("{} bytes", (all - two) / 254));
    row(
        "memory a CPU, which is an arena for each side",
        format!("{:.1} MiB", (two - one) as f64 / 1048576.0),
    );

    let _module = Loaded::new("tables=256 tick_ms=0 seed=1");
    let before = kernel_bytes();
    let files: Vec<_> = (0..200).map(|_| open()).collect();
    row(
        "memory an open file",
        format!("{} KiB", (kernel_bytes() - before) / 200 / 1024),
    );
    drop(files);

    let device = open();
    let play = |games: u64| {
        let total = device.stats().unwrap().games + games;
        while device.stats().unwrap().games < total {
            thread::sleep(Duration::from_millis(200));
        }
    };
    let before = kernel_bytes();
    play(900_000);
    set("player_x", "rl");
    play(100_000);
    row(
        "growth over a million games, the last tenth with `rl`",
        format!("{} KiB", (kernel_bytes() - before) / 1024),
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
    row("timer wake-ups in 3 s, frozen and ended", measured);
}

pub fn run() {
    memory();
    wakeups();
}
