// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The two other modules that are built from `sys/`: its KUnit tests, and the sample driver.

use std::ffi::CStr;
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;

use kxo_vm_tests::{errno, wait_until, Errno};
use nix::kmod::{delete_module, finit_module, DeleteModuleFlags, ModuleInitFlags};

/// Loads a module from the folder of `kxo.ko`.
fn load(file: &str, parameters: &CStr) {
    let path = Path::new(&std::env::var("KXO_KO").unwrap()).with_file_name(file);
    finit_module(
        File::open(path).unwrap(),
        parameters,
        ModuleInitFlags::empty(),
    )
    .unwrap();
}

#[test]
fn the_kunit_tests_of_sys_pass() {
    load("kxo_kunit.ko", c"given=010");
    let results = fs::read_to_string("/sys/kernel/debug/kunit/kxo_sys/results").unwrap();
    delete_module(c"kxo_kunit", DeleteModuleFlags::O_NONBLOCK).unwrap();
    let count = include_str!("../../kxo_rs/sys/kunit.rs")
        .matches("#[test]")
        .count();
    assert!(
        results.contains(&format!("pass:{count} fail:0 skip:0")),
        "{results}"
    );
}

#[test]
fn the_sample_gives_dots_and_refuses_what_it_leaves_out() {
    load("kxo_sample.ko", c"");
    let unread = || fs::read_to_string("/sys/class/kxo_sample/kxo_sample/unread").unwrap();
    wait_until("dots collect", || {
        unread().trim().parse::<u32>().unwrap() >= 3
    });

    let mut file = OpenOptions::new()
        .read(true)
        .write(true)
        .open("/dev/kxo_sample")
        .unwrap();
    let mut dots = [0; 8];
    file.read_exact(&mut dots).unwrap();
    assert_eq!(&dots, b"........");
    assert_eq!(errno(file.write(b".")), Err(Errno::EINVAL));

    let unload = || delete_module(c"kxo_sample", DeleteModuleFlags::O_NONBLOCK);
    assert_eq!(unload(), Err(Errno::EWOULDBLOCK));
    drop(file);
    unload().unwrap();
}
