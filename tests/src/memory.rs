// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How much memory the kernel holds.

use std::fs;

/// The sum of some lines of `/proc/meminfo`, in bytes.
fn meminfo(names: &[&str]) -> i64 {
    // Each CPU keeps part of the count to itself until it is asked.
    fs::write("/proc/sys/vm/stat_refresh", "1").unwrap();
    let info = fs::read_to_string("/proc/meminfo").unwrap();
    let kib = |name: &&str| -> i64 {
        let line = info.lines().find_map(|line| line.strip_prefix(name));
        line.unwrap()
            .trim()
            .trim_end_matches(" kB")
            .parse()
            .unwrap()
    };
    names.iter().map(kib).sum::<i64>() * 1024
}

/// Bytes in slabs that can't be reclaimed and in vmalloc areas: everywhere that the module's
/// allocations can be.
pub fn kernel_bytes() -> i64 {
    meminfo(&["SUnreclaim:", "VmallocUsed:"])
}

/// The kernel's estimate of what it could still hand out.
pub fn available_bytes() -> i64 {
    meminfo(&["MemAvailable:"])
}
