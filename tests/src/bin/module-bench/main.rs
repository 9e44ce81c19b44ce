// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Measures the loaded module. `make bench` runs this in the VM. Arguments choose among the parts.

mod footprint;
mod searches;
mod sharing;
mod throughput;

use std::{env, fs};

use kxo_testing::module::Loaded;

/// The set-ups take turns, and each figure is the median of this many rounds.
const ROUNDS: usize = 5;

const PARTS: [(&str, fn()); 4] = [
    ("throughput", throughput::run),
    ("searches", searches::run),
    ("sharing", sharing::run),
    ("footprint", footprint::run),
];

fn row(what: &str, measured: String) {
    println!("| {what} | {measured} |");
}

/// The median of a figure over the rounds, its least and its greatest.
fn spread<Round>(rounds: &[Round; ROUNDS], figure: impl Fn(&Round) -> f64) -> [f64; 3] {
    let mut figures = rounds.each_ref().map(figure);
    figures.sort_by(f64::total_cmp);
    [figures[ROUNDS / 2], figures[0], figures[ROUNDS - 1]]
}

fn ratio([median, least, most]: [f64; 3]) -> String {
    format!("{median:.2} times ({least:.2} to {most:.2})")
}

/// Loads the `kxo.ko` at `path`, which need not be ours.
fn load(path: &str, parameters: &str) -> Loaded {
    let ours = env::var("KXO_KO").unwrap();
    env::set_var("KXO_KO", path);
    let module = Loaded::new(parameters);
    env::set_var("KXO_KO", ours);
    module
}

/// A row for our module, and another for the baseline if there is one. `measure` gets the path.
fn rows_for_each_module(what: &str, measure: impl Fn(&str) -> String) {
    row(what, measure(&env::var("KXO_KO").unwrap()));
    if let Ok(baseline) = env::var("KXO_BASELINE_KO") {
        row(&format!("{what}: the baseline module"), measure(&baseline));
    }
}

/// Leaves one CPU online, or two.
fn use_cpus(count: u32) {
    let online = (count - 1).to_string();
    fs::write("/sys/devices/system/cpu/cpu1/online", online).unwrap();
}

fn main() {
    let chosen = Vec::from_iter(env::args().skip(1));
    let names = PARTS.map(|(name, _)| name);
    assert!(
        chosen.iter().all(|part| names.contains(&&**part)),
        "the parts are {names:?}"
    );
    println!("| what | measured |\n|---|---|");
    for (name, run) in PARTS {
        if chosen.is_empty() || chosen.contains(&name.into()) {
            run();
        }
    }
}
