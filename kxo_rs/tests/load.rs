// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The fixed-point load average against `f64`.

use kxo_core::engine::Rng;
use kxo_core::referee::load::{Load, ShowLoad};

const PERIOD: u64 = 5_000_000_000;

#[test]
fn six_decimals_are_true_through_busy_and_idle_spells() {
    let decay = [60.0, 300.0, 900.0].map(|seconds| f64::exp(-5.0 / seconds));
    let mut rng = Rng::new(1);
    let (mut load, mut exact, mut period) = (Load::new(7), [0.0; 3], 0);
    for spell in 0..200_000 {
        // From eight busy CPUs down to a few microseconds, in spells long enough to settle.
        let busy = (rng.next_u64() % (8 * PERIOD)) >> (spell / 2000 % 24);
        let idle = if rng.below(500) == 0 {
            rng.below(2000)
        } else {
            0
        };
        load.charge(busy / 2, 7 + period * PERIOD);
        load.charge(busy - busy / 2, 6 + (period + 1) * PERIOD);
        period += 1 + u64::from(idle);

        let shown = load.millionths(7 + period * PERIOD);
        for ((exact, e), shown) in exact.iter_mut().zip(decay).zip(shown) {
            *exact = (*exact * e + busy as f64 / PERIOD as f64 * (1.0 - e)) * e.powi(idle as i32);
            // Half a unit is the rounding; the arithmetic may add a ten-thousandth of one.
            assert!(
                (f64::from(shown) - *exact * 1e6).abs() <= 0.5001,
                "{shown} for {exact}"
            );
        }
    }
}

#[test]
fn a_period_counts_only_once_it_has_ended() {
    let mut load = Load::new(0);
    load.charge(PERIOD, PERIOD - 1);
    assert_eq!(load.millionths(PERIOD - 1), [0; 3]);
    let shown = ShowLoad(load.millionths(PERIOD)).to_string();
    assert_eq!(shown, "0.079956 0.016529 0.005540");
}

#[test]
fn extremes_neither_overflow_nor_take_long() {
    let mut load = Load::new(0);
    load.charge(u64::MAX, 0);
    load.charge(u64::MAX, 0);
    assert_eq!(load.millionths(PERIOD)[0], u32::MAX);
    assert_eq!(load.millionths(u64::MAX), [0; 3]);
}
