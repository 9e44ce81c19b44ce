// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The fixed-point arithmetic against `f64`, over the whole range of counts.

use kxo_core::engine::search::ucb::{exploration, inv_sqrt, ln, sqrt_ln, ONE};

/// Every count up to 70,000, and both ends of every bucket above: there the error is greatest.
fn counts() -> impl Iterator<Item = u32> {
    let starts = (8..=24).flat_map(|shift| (128..256).map(move |top: u32| top << shift));
    let ends = starts.flat_map(|start| [start - 1, start]);
    (1..70_000).chain(ends).chain([u32::MAX])
}

fn error(fixed: u32, exact: f64) -> f64 {
    (f64::from(fixed) / f64::from(ONE) - exact).abs()
}

#[test]
fn each_function_is_within_its_stated_error() {
    for n in counts() {
        let x = f64::from(n);
        assert!(error(ln(n), x.ln()) <= 0.000_02, "ln {n}");
        assert!(error(sqrt_ln(n), x.ln().sqrt()) <= 0.001, "sqrt ln {n}");
        let exact = x.sqrt().recip();
        let allowed = 0.002 * exact + 0.5 / f64::from(ONE);
        assert!(error(inv_sqrt(n), exact) <= allowed, "1 / sqrt {n}");
    }
}

#[test]
fn the_exploration_term_is_within_its_stated_error() {
    let parents = (1..600).chain(counts().skip(69_000).step_by(7));
    for parent in parents.chain([u32::MAX]) {
        for visits in (1..600).chain(counts().skip(69_990)) {
            let exact = (f64::from(parent).ln() / f64::from(visits)).sqrt();
            let error = error(exploration(parent, visits), exact);
            assert!(error <= 0.0025 * exact + 0.0001, "{visits} of {parent}");
        }
    }
}

#[test]
fn a_count_of_zero_counts_as_one() {
    assert_eq!((ln(0), sqrt_ln(0), inv_sqrt(0)), (0, 0, ONE));
}
