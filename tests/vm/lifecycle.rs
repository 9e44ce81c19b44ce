// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `insmod` and `rmmod`.

use std::fs::{self, File};
use std::path::Path;

use kxo_core::referee::ValidSettings;
use kxo_device::{Device, OpenError, PATH};
use kxo_testing::module::{load, unload, Loaded};
use kxo_vm_tests::memory::available_bytes;
use kxo_vm_tests::sysfs::{controls, get, set};
use kxo_vm_tests::{errno, next_events, open, udev, wait_for_games, Errno, KernelLog};
use nix::fcntl::{fallocate, FallocateFlags};
use nix::sys::memfd::{memfd_create, MFdFlags};

fn assert_gone() {
    for path in [
        PATH,
        "/sys/class/kxo",
        "/sys/module/kxo",
        "/sys/bus/workqueue/devices/kxo_o",
    ] {
        assert!(!Path::new(path).exists(), "{path} was left");
    }
    assert!(!fs::read_to_string("/proc/devices").unwrap().contains("kxo"));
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
         player_o=UCT player_x=random mcts_iterations=1 negamax_depth=2",
    );
    assert_eq!(
        controls().join("|"),
        "0x5|1|0|1|1 0 1|10000|4|0|uct|random|1|2|1"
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
    assert_eq!(errno(load("player_x=other")), Err(Errno::EINVAL));
    let line = log.lines().concat();
    assert!(
        line.starts_with("kxo: player_x=other is not a player: it must be one of mcts negamax "),
        "{line}"
    );
    assert_eq!(errno(load("tables=0b1")), Err(Errno::EINVAL));
    assert_eq!(
        log.lines(),
        ["kxo: tables=0b1 is not a number: it must be 1 to 256"]
    );
    assert_gone();
}

#[test]
fn sys_module_shows_the_version_and_what_insmod_was_given() {
    let _module = Loaded::new("flags=0x7 seed=5");
    assert_eq!(
        open().settings().unwrap(),
        ValidSettings::default().record()
    );
    let read = |name: &str| fs::read_to_string(format!("/sys/module/kxo/{name}")).unwrap();
    assert_eq!(read("version"), concat!(env!("CARGO_PKG_VERSION"), "\n"));

    let parameters = fs::read_dir("/sys/module/kxo/parameters").unwrap();
    let names = Vec::from_iter(parameters.map(|p| p.unwrap().file_name().into_string().unwrap()));
    assert!(names.contains(&"player_o".into()), "{names:?}");
    for name in names {
        assert_eq!(read(&format!("parameters/{name}")), get(&name) + "\n");
    }
    set("goal", "4");
    assert_eq!(read("parameters/goal"), "3\n");
    assert_eq!(
        errno(fs::write("/sys/module/kxo/parameters/goal", "4")),
        Err(Errno::EACCES)
    );
}

#[test]
fn insmod_without_enough_memory_fails_and_kills_nobody() {
    let _paused = udev::pause();
    let mut log = KernelLog::from_now();
    let ballast = File::from(memfd_create(c"ballast", MFdFlags::empty()).unwrap());
    // The estimate is rough, so close in on the point at which the two arenas no longer fit.
    let refusal = loop {
        let spare = available_bytes() - (24 << 20);
        let size = ballast.metadata().unwrap().len() as i64;
        fallocate(
            &ballast,
            FallocateFlags::empty(),
            size,
            (spare / 2).max(2 << 20),
        )
        .unwrap();
        if spare < 4 << 20 {
            match errno(load("flags=7 tables=2")) {
                Ok(()) => unload().unwrap(),
                Err(errno) => break errno,
            }
        }
    };
    drop(ballast);
    assert_eq!(refusal, Errno::ENOMEM);
    let log = log.all_lines().join("\n");
    assert!(!log.contains("oom-killer"), "{log}");
    assert_gone();
}
