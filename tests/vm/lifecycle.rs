// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `insmod` and `rmmod`.

use std::path::Path;

use kxo_device::module::{load, unload, Loaded};
use kxo_device::{Device, OpenError, PATH};
use kxo_vm_tests::sysfs::{controls, get};
use kxo_vm_tests::{errno, next_events, open, wait_for_games, Errno, KernelLog};

fn assert_gone() {
    for path in [PATH, "/sys/class/kxo", "/sys/module/kxo"] {
        assert!(!Path::new(path).exists(), "{path} was left");
    }
    assert!(!std::fs::read_to_string("/proc/devices")
        .unwrap()
        .contains("kxo"));
    assert!(matches!(Device::open(), Err(OpenError::NotLoaded)));
}

#[test]
fn the_log_gets_one_line_at_load_and_one_at_unload() {
    let mut log = KernelLog::from_now();
    let module = Loaded::new("tick_ms=0 seed=24");
    assert_eq!(log.lines(), ["kxo: loaded: tables=1 workers=1 seed=24"]);
    wait_for_games(50);
    next_events(&open());
    assert_eq!(log.lines(), [""; 0]);
    drop(module);
    assert_eq!(log.lines(), ["kxo: unloaded"]);
    assert_gone();
}

#[test]
fn rmmod_is_refused_while_the_device_is_open() {
    let _module = Loaded::new("tick_ms=1");
    let device = open();
    assert_eq!(errno(unload()), Err(Errno::EWOULDBLOCK));
    device.events().unwrap();
    next_events(&device);
}

#[test]
fn parameters_set_the_files_of_their_names() {
    let _module = Loaded::new(
        "tables=256 seed=18446744073709551615 flags=0x5 tick_ms=010000 goal=3 goal=4 opening=0 \
         mcts_iterations=1 negamax_depth=2",
    );
    assert_eq!(
        controls().join("|"),
        "0x5|1|0|1|1 0 1|10000|4|0|mcts|negamax|1|2"
    );
    assert_eq!(
        [get("tables"), get("seed")],
        ["256", "18446744073709551615"]
    );
}

#[test]
fn a_parameter_out_of_range_fails_insmod_with_one_line() {
    let mut log = KernelLog::from_now();
    for (name, low, high) in [
        ("tables", 1i128, 256),
        ("seed", 0, u64::MAX.into()),
        ("flags", 0, 7),
        ("tick_ms", 0, 10_000),
        ("goal", 3, 4),
        ("opening", 0, 4),
        ("mcts_iterations", 1, 1_000_000),
        ("negamax_depth", 1, 16),
    ] {
        for value in [low - 1, high + 1, high + (1 << 32), 1 << 100] {
            assert_eq!(errno(load(&format!("{name}={value}"))), Err(Errno::ERANGE));
            let line = format!("kxo: {name}={value} is out of range: it must be {low} to {high}");
            assert_eq!(log.lines(), [line]);
        }
    }
    assert_eq!(errno(load("tables=0b1")), Err(Errno::EINVAL));
    assert_eq!(
        log.lines(),
        ["kxo: tables=0b1 is not a number: it must be 1 to 256"]
    );
    assert_gone();
}
