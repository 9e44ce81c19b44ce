// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What Rust code allocates and frees, from the tracepoints of `kmalloc` and `kfree`.
//!
//! The VM's kernel has no Rust code that allocates but the module's. So this finds a single leaked
//! `KBox`, which the kernel's own counts of memory are far too coarse to show.

use std::fs;
use std::path::Path;

/// A trace buffer of our own, so that a lab's checks can use the main one.
const TRACE: &str = "/sys/kernel/tracing/instances/allocations";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Allocation {
    pub(crate) address: u64,
    pub(crate) size: u64,
}

/// Records until it is dropped. There can be one at a time.
pub(crate) struct Allocations(());

fn set(file: &str, value: &str) {
    let path = format!("{TRACE}/{file}");
    fs::write(&path, value).expect(&path);
}

impl Allocations {
    pub(crate) fn record() -> Self {
        if !Path::new(TRACE).exists() {
            fs::create_dir(TRACE).expect(TRACE);
            set("tracing_on", "0");
            set("options/context-info", "0");
            set("options/hash-ptr", "0");
            // `KBox`, `KVec` and `Arc` call `krealloc` for everything, even to free.
            for (event, caller) in [
                ("kmalloc", "rust_helper_krealloc_node_align"),
                ("kfree", "krealloc_node_align_noprof"),
            ] {
                let filter = format!("call_site.function == {caller}");
                set(&format!("events/kmem/{event}/filter"), &filter);
                set(&format!("events/kmem/{event}/enable"), "1");
            }
        }
        set("trace", "");
        set("tracing_on", "1");
        Self(())
    }

    /// What has been allocated since the recording began, and not freed. The oldest comes first.
    pub(crate) fn live(&self) -> Vec<Allocation> {
        let mut live = Vec::new();
        for (is_new, allocation) in self.events() {
            live.retain(|other: &Allocation| other.address != allocation.address);
            if is_new && allocation.address != 0 {
                live.push(allocation);
            }
        }
        live
    }

    /// How many allocations have been tried, those that failed included.
    pub(crate) fn attempts(&self) -> usize {
        self.events().iter().filter(|(is_new, _)| *is_new).count()
    }

    /// Each `kmalloc` with `true`, and each `kfree` with `false`.
    fn events(&self) -> Vec<(bool, Allocation)> {
        let trace = fs::read_to_string(format!("{TRACE}/trace")).expect("the trace");
        let event = |line: &str| {
            let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name));
            let address = u64::from_str_radix(field("ptr=")?, 16).ok()?;
            let size = field("bytes_req=").and_then(|size| size.parse().ok());
            let allocation = Allocation {
                address,
                size: size.unwrap_or(0),
            };
            Some((size.is_some(), allocation))
        };
        trace.lines().filter_map(event).collect()
    }
}

impl Drop for Allocations {
    fn drop(&mut self) {
        set("tracing_on", "0");
    }
}
