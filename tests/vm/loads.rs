// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The load averages of a busy engine and of an idle one.

use kxo_core::uapi::Stats;
use kxo_device::module::Loaded;
use kxo_device::Device;
use kxo_vm_tests::sysfs::{get, set};
use kxo_vm_tests::{open, wait_until};

/// The statistics just before and just after MCTS's load next changes, which ends a period.
fn end_of_period(device: &Device) -> [Stats; 2] {
    let mut pair = [device.stats().unwrap(); 2];
    wait_until("a period ends", || {
        pair = [pair[1], device.stats().unwrap()];
        pair[0].load[0] != pair[1].load[0]
    });
    pair
}

/// Checks one period's step of all three averages, given bounds on the time searched in it.
fn check_step([before, after]: [Stats; 2], least_ns: u64, most_ns: u64) {
    for (index, seconds) in [60.0, 300.0, 900.0].into_iter().enumerate() {
        let e = f64::exp(-5.0 / seconds);
        let old = f64::from(before.load[0][index]);
        let expected = |ns: u64| old * e + ns as f64 / 5e9 * 1e6 * (1.0 - e);
        let range = expected(least_ns) - 1.0..=expected(most_ns) + 1.0;
        let new = f64::from(after.load[0][index]);
        assert!(
            range.contains(&new),
            "{new} is outside {range:?} for {seconds} s"
        );
    }
}

#[test]
fn a_load_rises_and_decays_along_the_curve() {
    let _module = Loaded::new("flags=6 tick_ms=0 goal=4 opening=0 mcts_iterations=1000000 seed=25");
    set("player_x", "mcts");
    let device = open();
    let mut last = [device.stats().unwrap(); 2];
    set("end", "0");

    let searched = |stats: Stats| stats.search_ns[0];
    for period in 0..5 {
        let end = end_of_period(&device);
        let least = searched(end[0]).saturating_sub(searched(last[1]));
        let most = searched(end[1]) - searched(last[0]);
        check_step(end, least, most);
        match period {
            1 => assert!(most > 2_500_000_000, "the engine was not kept busy"),
            2 => set("resume", "0"),
            4 => assert_eq!(most, 0, "the engine was not idle"),
            _ => {}
        }
        last = end;
    }

    let shown = get("load_mcts");
    let loads = [last[1], device.stats().unwrap()].map(|stats| stats.load[0]);
    assert!(loads
        .iter()
        .any(|l| shown == format!("0.{:06} 0.{:06} 0.{:06}", l[0], l[1], l[2])));
    assert_eq!(get("load_negamax"), "0.000000 0.000000 0.000000");
}
