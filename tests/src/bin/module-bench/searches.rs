// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Long searches by `uct`: how they scale, what they are charged, and where they run.

use std::thread;
use std::time::{Duration, Instant};

use kxo_core::engine::search::{Memory, Node, Request, Search, MODULE_NODES};
use kxo_core::engine::{Player, Position, Rules, Side};
use kxo_testing::module::Loaded;
use kxo_vm_tests::cpu::{beside_hogs, pin, workers_time};
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::trace::Trace;
use kxo_vm_tests::{open, uct, wait_until, LONGEST_SEARCHES};

use crate::{ratio, row, spread, use_cpus, ROUNDS};

/// Nothing starts until `end` is cleared.
const UCT: &str = "flags=7 tables=16 tick_ms=0 player_o=uct player_x=uct seed=1";

/// The seed makes these the same searches, whatever the number of CPUs.
fn searches_a_second(cpus: u32) -> f64 {
    use_cpus(cpus);
    let _module = Loaded::new(UCT);
    let (device, began) = (open(), Instant::now());
    set("end", "0");
    while uct(&device).searches < 128 {
        // Asking more often would take a share of the CPUs.
        thread::sleep(Duration::from_millis(50));
    }
    uct(&device).searches as f64 / began.elapsed().as_secs_f64()
}

/// The search time in the player's figures, over the workers' CPU time in `/proc`.
fn charged_share(cpus: u32, hogs: u32) -> f64 {
    let _module = Loaded::new(UCT);
    use_cpus(cpus);
    let (device, before) = (open(), workers_time());
    beside_hogs(hogs, || {
        set("end", "0");
        thread::sleep(Duration::from_secs(4));
        set("resume", "0");
    });
    use_cpus(2);
    uct(&device).search_ns as f64 / (workers_time() - before).as_nanos() as f64
}

fn pinning() -> String {
    let _module = Loaded::new(&format!("{UCT} mcts_iterations=5000"));
    let (device, trace) = (open(), Trace::start());
    pin("kxo_o", 1);
    set("end", "0");
    wait_until("there are enough searches", || {
        uct(&device).searches >= 1000
    });
    set("resume", "0");
    let mut searches = trace.records("kxo_search");
    searches.retain(|search| search.text("side") == "O");
    let there = searches.iter().filter(|search| search.cpu == 1).count();
    format!("{there} of {}", searches.len())
}

/// The seconds that one search takes in the kernel, and in this process.
fn kernel_and_user_space() -> [[f64; 2]; ROUNDS] {
    let _module = Loaded::new("flags=7");
    let (device, mut nodes) = (open(), vec![Node::default(); MODULE_NODES]);
    let request = Request {
        position: Position::new(Rules::FOUR_BY_THREE, Side::O),
        player: Player::Uct,
        iterations: 100_000,
        depth: 1,
        seed: 1,
    };
    let mut both = || {
        let in_kernel = device.search(&request).unwrap();
        let began = Instant::now();
        let memory = Memory {
            nodes: &mut nodes,
            entries: &mut [],
        };
        let mut search = Search::new(&request, memory).unwrap();
        while search.step().is_none() {}
        let here = began.elapsed().as_secs_f64();
        assert_eq!(
            (search.best().nibble(), search.nodes()),
            (in_kernel.cell, in_kernel.nodes)
        );
        [in_kernel.ns as f64 / 1e9, here]
    };
    let fastest = |[a, b]: [f64; 2], [c, d]: [f64; 2]| [a.min(c), b.min(d)];
    [(); ROUNDS].map(|()| (0..5).map(|_| both()).fold([f64::MAX; 2], fastest))
}

/// The median and the slowest of eleven unloads, in the middle of two searches or with none.
fn unloading(searching: bool) -> String {
    let mut times = [(); 11].map(|()| {
        let module = Loaded::new(&format!("flags=7 tables=16 {LONGEST_SEARCHES}"));
        set("end", "0");
        wait_until("searches run", || uct(&open()).search_ns > 0);
        assert_eq!(uct(&open()).searches, 0, "the first search is already over");
        if !searching {
            set("resume", "0");
            thread::sleep(Duration::from_millis(50));
        }
        let began = Instant::now();
        drop(module);
        began.elapsed().as_millis()
    });
    times.sort_unstable();
    format!("{} ms (slowest {})", times[5], times[10])
}

pub fn run() {
    let rounds = [(); ROUNDS].map(|()| [1, 2].map(searches_a_second));
    let scaling = spread(&rounds, |[one, two]| two / one);
    row("`uct` on 16 tables: 2 CPUs against 1", ratio(scaling));

    let [idle, busy, offline] =
        [(2, 0), (2, 8), (1, 0)].map(|(cpus, hogs)| charged_share(cpus, hogs));
    row(
        "search time charged, against `/proc`: idle, beside 8 hogs, with a CPU offline",
        format!("{idle:.2}, {busy:.2} and {offline:.2} times"),
    );
    row(
        "with O pinned to a CPU, its searches that ran there",
        pinning(),
    );

    let speed = spread(&kernel_and_user_space(), |[kernel, user]| user / kernel);
    row(
        "speed of `uct`, 100,000 iterations: kernel against user space",
        ratio(speed),
    );
    row("`rmmod` during million-iteration searches", unloading(true));
    row("`rmmod` after a freeze has ended them", unloading(false));
}
