// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The CPUs on which the workers run, and the time that they use there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, hint, thread};

use nix::sched::{sched_setaffinity, CpuSet};
use nix::unistd::Pid;

/// The CPU time of all unbound workqueue threads, as `/proc` has it: in hundredths of a second.
pub fn workers_time() -> Duration {
    let ticks = |stat: String| -> Option<u64> {
        let (_, fields) = stat.split_once(" (kworker/u")?.1.rsplit_once(") ")?;
        // These are `utime` and `stime`.
        fields
            .split(' ')
            .skip(11)
            .take(2)
            .map(|field| field.parse::<u64>().ok())
            .sum()
    };
    let tasks = fs::read_dir("/proc").unwrap().flatten();
    let stats = tasks.filter_map(|task| fs::read_to_string(task.path().join("stat")).ok());
    Duration::from_millis(10 * stats.filter_map(ticks).sum::<u64>())
}

/// Confines the workqueue `kxo_o` or `kxo_x` to one CPU.
pub fn pin(queue: &str, cpu: u32) {
    let path = format!("/sys/bus/workqueue/devices/{queue}/cpumask");
    fs::write(path, format!("{:x}", 1 << cpu)).unwrap();
}

/// Runs `work` beside `count` threads that only spin.
pub fn beside_hogs<T: Send>(count: u32, work: impl FnOnce() -> T + Send) -> T {
    beside_hogs_on(None, count, work)
}

/// Runs `work` while O's workers get next to no CPU time: they have the lowest priority, and share
/// CPU 1 with a thread that only spins. X's have CPU 0.
pub fn with_o_starved<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    pin("kxo_o", 1);
    pin("kxo_x", 0);
    fs::write("/sys/bus/workqueue/devices/kxo_o/nice", "19").unwrap();
    beside_hogs_on(Some(1), 1, work)
}

fn beside_hogs_on<T: Send>(cpu: Option<usize>, count: u32, work: impl FnOnce() -> T + Send) -> T {
    let done = AtomicBool::new(false);
    let hog = || {
        if let Some(cpu) = cpu {
            let mut only = CpuSet::new();
            only.set(cpu).unwrap();
            sched_setaffinity(Pid::from_raw(0), &only).unwrap();
        }
        while !done.load(Ordering::Relaxed) {
            hint::black_box(());
        }
    };
    thread::scope(|scope| {
        for _ in 0..count {
            scope.spawn(hog);
        }
        // In a thread of its own, so that the hogs stop even if it panics.
        let result = scope.spawn(work).join();
        done.store(true, Ordering::Relaxed);
        result.unwrap()
    })
}
