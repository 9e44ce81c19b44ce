// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Where a side's workqueue may run, and at what priority. The kernel's own sysfs files tell.

use std::fs;

use kxo_core::engine::Side;

/// The CPUs that any unbound workqueue may use.
const ALL_QUEUES_MASK: &str = "/sys/devices/virtual/workqueue/cpumask";

#[derive(Debug, PartialEq, Eq)]
pub struct Placement {
    /// Such as `CPU 1` or `CPUs 0-3,8`, if the queue may not use them all.
    pub pinned_to: Option<String>,
    pub nice: i32,
}

/// The name of a side's workqueue.
pub fn workqueue(side: Side) -> &'static str {
    ["kxo_o", "kxo_x"][side.index()]
}

impl Placement {
    /// `None` where sysfs is hidden, as in a container.
    pub fn read(side: Side) -> Option<Self> {
        let folder = format!("/sys/bus/workqueue/devices/{}", workqueue(side));
        let file = |name| fs::read_to_string(format!("{folder}/{name}")).ok();
        let all = fs::read_to_string(ALL_QUEUES_MASK).ok()?;
        Self::new(&file("cpumask")?, &all, &file("nice")?)
    }

    pub fn new(mask: &str, all_queues_mask: &str, nice: &str) -> Option<Self> {
        let (own, all) = (cpus(mask), cpus(all_queues_mask));
        let allowed: Vec<_> = all
            .iter()
            .copied()
            .filter(|cpu| own.contains(cpu))
            .collect();
        // The kernel ignores a mask that leaves the queue no CPU.
        let is_pinned = (1..all.len()).contains(&allowed.len());
        Some(Self {
            pinned_to: is_pinned.then(|| list(&allowed)),
            nice: nice.trim().parse().ok()?,
        })
    }
}

/// The CPUs of a mask in hex, which has a comma after every 32.
fn cpus(mask: &str) -> Vec<usize> {
    let digits = mask.chars().rev().filter_map(|digit| digit.to_digit(16));
    let bits = digits.flat_map(|digit| (0..4).map(move |bit| (digit >> bit) & 1 == 1));
    let numbered = bits.enumerate();
    numbered
        .filter_map(|(cpu, set)| set.then_some(cpu))
        .collect()
}

fn list(cpus: &[usize]) -> String {
    let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let plural = if cpus.len() == 1 { "" } else { "s" };
    format!("CPU{plural} {}", Vec::from_iter(runs).join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_is_pinned_if_it_has_some_of_the_cpus_but_not_all() {
        let pinned_to = |mask, all| Placement::new(mask, all, "-5\n").unwrap().pinned_to;
        assert_eq!(pinned_to("2\n", "3\n").unwrap(), "CPU 1");
        let many = pinned_to("01,0000010f\n", "ff,ffffffff\n");
        assert_eq!(many.unwrap(), "CPUs 0-3,8,32");
        assert_eq!([pinned_to("f", "3"), pinned_to("4", "3")], [None, None]);
    }
}
