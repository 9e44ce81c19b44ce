// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Games a second with the default players, flat out.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use kxo_core::uapi::{Event, FIFO_EVENTS};
use kxo_vm_tests::{open, raw, wait_until};

use crate::{load, ratio, row, spread, use_cpus, ROUNDS};

const ROUND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Setup<'a> {
    /// The path of the `kxo.ko`.
    module: &'a str,
    cpus: u32,
    tables: u32,
    with_reader: bool,
    /// Whether `tables` in debugfs is read, once a round.
    with_cat: bool,
}

fn games_a_second(setup: Setup<'_>) -> f64 {
    use_cpus(setup.cpus);
    let _module = load(
        setup.module,
        &format!("tables={} tick_ms=0 seed=1", setup.tables),
    );

    // The file is closed in between, so that it doesn't count as a reader.
    let sample = || (open().stats().unwrap().games, Instant::now());
    let stop = AtomicBool::new(!setup.with_reader);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut file = raw::open_blocking().unwrap();
            let mut bytes = vec![0; FIFO_EVENTS * Event::SIZE];
            while !stop.load(Ordering::Relaxed) {
                assert!(file.read(&mut bytes).unwrap() > 0);
            }
        });
        // All tables start in step, and the emulator is slow on code that it hasn't seen.
        wait_until("it has warmed up", || sample().0 > 1000);
        let (before, began) = sample();
        if setup.with_cat {
            fs::read("/sys/kernel/debug/kxo/tables").unwrap();
        }
        thread::sleep(ROUND.saturating_sub(began.elapsed()));
        let (after, ended) = sample();
        stop.store(true, Ordering::Relaxed);
        (after - before) as f64 / (ended - began).as_secs_f64()
    })
}

pub fn run() {
    let (ours, baseline) = (env::var("KXO_KO").unwrap(), env::var("KXO_BASELINE_KO"));
    let base = Setup {
        module: &ours,
        cpus: 2,
        tables: 256,
        with_reader: false,
        with_cat: false,
    };
    let one_table = Setup { tables: 1, ..base };
    let with_reader = Setup {
        with_reader: true,
        ..base
    };
    let mut setups = vec![
        base,
        one_table,
        Setup { cpus: 1, ..base },
        with_reader,
        Setup { tables: 25, ..base },
        Setup {
            with_cat: true,
            ..base
        },
    ];
    if let Ok(module) = &baseline {
        setups.extend([base, one_table, with_reader].map(|setup| Setup { module, ..setup }));
    }
    let rounds = [(); ROUNDS].map(|()| Vec::from_iter(setups.iter().copied().map(games_a_second)));

    let rate = |index: usize| format!("{:.0}", spread(&rounds, |round| round[index])[0]);
    let compare = |a: usize, b: usize| ratio(spread(&rounds, |round| round[a] / round[b]));
    row("games a second, 256 tables", rate(0));
    row("games a second, one table", rate(1));
    row("256 tables: 2 CPUs against 1", compare(0, 2));
    row("256 tables: a reader against none", compare(3, 0));
    row("256 tables against 25", compare(0, 4));
    let with_cat = "256 tables: `tables` read once a second, against not";
    row(with_cat, compare(5, 0));
    if baseline.is_ok() {
        row("256 tables: against the baseline module", compare(0, 6));
        row("one table: against the baseline module", compare(1, 7));
        row("with a reader: against the baseline module", compare(3, 8));
    }
}
