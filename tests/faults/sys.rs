// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The KUnit tests of `sys/`, which are a module beside `kxo.ko`.

use std::fs::{self, File};
use std::path::Path;

use nix::kmod::{delete_module, finit_module, DeleteModuleFlags, ModuleInitFlags};

#[test]
fn the_kunit_tests_of_sys_pass() {
    let path = Path::new(&std::env::var("KXO_KO").unwrap()).with_file_name("kxo_kunit.ko");
    let module = File::open(path).unwrap();
    finit_module(module, c"given=010", ModuleInitFlags::empty()).unwrap();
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
