// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The load averages of a busy player and of an idle one.

use kxo_core::uapi::PlayerStats;
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_vm_tests::sysfs::{get, set};
use kxo_vm_tests::{open, uct, wait_until, LONGEST_SEARCHES};

/// The figures just before and just after uct's load next changes, which ends a period.
fn end_of_period(device: &Device) -> [PlayerStats; 2] {
    let mut pair = [uct(device); 2];
    wait_until("a period ends", || {
        pair = [pair[1], uct(device)];
        pair[0].load != pair[1].load
    });
    pair
}

/// Checks one period's step of all three averages, given bounds on the time searched in it.
fn check_step([before, after]: [PlayerStats; 2], least_ns: u64, most_ns: u64) {
    for (index, seconds) in [60.0, 300.0, 900.0].into_iter().enumerate() {
        let e = f64::exp(-5.0 / seconds);
        let old = f64::from(before.load[index]);
        let expected = |ns: u64| old * e + ns as f64 / 5e9 * 1e6 * (1.0 - e);
        let range = expected(least_ns) - 1.0..=expected(most_ns) + 1.0;
        let new = f64::from(after.load[index]);
        assert!(
            range.contains(&new),
            "{new} is outside {range:?} for {seconds} s"
        );
    }
}

#[test]
fn a_load_rises_and_decays_along_the_curve() {
    let _module = Loaded::new(&format!("flags=6 seed=25 {LONGEST_SEARCHES}"));
    let device = &open();
    let mut last = [uct(device); 2];
    set("end", "0");

    let searched = |figures: PlayerStats| figures.search_ns;
    for period in 0..5 {
        let end = end_of_period(device);
        let least = searched(end[0]).saturating_sub(searched(last[1]));
        let most = searched(end[1]) - searched(last[0]);
        check_step(end, least, most);
        match period {
            1 => assert!(most > 2_500_000_000, "the player was not kept busy"),
            2 => set("resume", "0"),
            4 => assert_eq!(most, 0, "the player was not idle"),
            _ => {}
        }
        last = end;
    }

    let shown = get("load_uct");
    let loads = [last[1], uct(device)].map(|figures| figures.load);
    assert!(loads
        .iter()
        .any(|l| shown == format!("0.{:06} 0.{:06} 0.{:06}", l[0], l[1], l[2])));
    assert_eq!(get("load_negamax"), "0.000000 0.000000 0.000000");
}
