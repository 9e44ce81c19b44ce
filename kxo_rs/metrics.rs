// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The counters behind `KXO_IOC_TRAFFIC` and `KXO_IOC_LATENCY`.
//!
//! They are atomic and have a fixed size, so even the timer's interrupt can count without a lock.

use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};

use crate::uapi::{Delays, Latency, Traffic};

/// The fields mean what those of [`Traffic`] and [`Latency`] do.
pub(crate) struct Metrics {
    pub(crate) events: Counter,
    pub(crate) bytes: Counter,
    pub(crate) reads: Counter,
    pub(crate) writes: Counter,
    pub(crate) ioctls: Counter,
    pub(crate) wakeups: Counter,
    pub(crate) timer_lateness: Histogram,
    pub(crate) queue_wait: Histogram,
}

impl Metrics {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            events: Counter::new(),
            bytes: Counter::new(),
            reads: Counter::new(),
            writes: Counter::new(),
            ioctls: Counter::new(),
            wakeups: Counter::new(),
            timer_lateness: Histogram::new()?,
            queue_wait: Histogram::new()?,
        })
    }

    pub(crate) fn traffic(&self, moves: u64) -> Traffic {
        Traffic {
            moves,
            events: self.events.get(),
            bytes: self.bytes.get(),
            reads: self.reads.get(),
            writes: self.writes.get(),
            ioctls: self.ioctls.get(),
            wakeups: self.wakeups.get(),
        }
    }

    pub(crate) fn latency(&self) -> Latency {
        Latency {
            timer: self.timer_lateness.summary(),
            queue: self.queue_wait.summary(),
        }
    }
}

pub(crate) struct Counter(Atomic<u64>);

impl Counter {
    fn new() -> Self {
        Self(Atomic::new(0))
    }

    pub(crate) fn add(&self, count: usize) {
        self.0.add(count as u64, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// A log-linear histogram of delays. Each power of two is split into eight buckets, so a bucket is
/// at most an eighth wide, and 496 of them cover all of `u64`.
pub(crate) struct Histogram {
    buckets: KVec<Counter>,
    worst_ns: Atomic<u64>,
}

/// Keeps a delay's top four bits, and counts the bits that it drops.
fn bucket_of(ns: u64) -> usize {
    let shift = (ns | 8).ilog2() - 3;
    8 * shift as usize + (ns >> shift) as usize
}

/// The longest delay that falls into `bucket`.
fn top_of(bucket: usize) -> u64 {
    let shift = (bucket / 8).saturating_sub(1);
    (((bucket - 8 * shift) as u64) << shift) | ((1 << shift) - 1)
}

impl Histogram {
    fn new() -> Result<Self> {
        let count = bucket_of(u64::MAX) + 1;
        let mut buckets = KVec::with_capacity(count, GFP_KERNEL)?;
        for _ in 0..count {
            buckets.push_within_capacity(Counter::new())?;
        }
        let worst_ns = Atomic::new(0);
        Ok(Self { buckets, worst_ns })
    }

    pub(crate) fn record(&self, ns: u64) {
        let mut worst = self.worst_ns.load(Relaxed);
        while ns > worst {
            // Either this stores `ns`, or it tells us what another CPU has just stored.
            worst = self
                .worst_ns
                .cmpxchg(worst, ns, Relaxed)
                .err()
                .unwrap_or(ns);
        }
        self.buckets[bucket_of(ns)].add(1);
    }

    pub(crate) fn count(&self) -> u64 {
        self.buckets.iter().map(Counter::get).sum()
    }

    fn summary(&self) -> Delays {
        let (count, worst_ns) = (self.count(), self.worst_ns.load(Relaxed));
        let percentile = |percent: u64| {
            let (rank, mut seen) = ((count * percent).div_ceil(100), 0);
            let bucket = self.buckets.iter().position(|bucket| {
                seen += bucket.get();
                seen >= rank
            });
            bucket.map_or(worst_ns, top_of).min(worst_ns)
        };
        Delays {
            count,
            median_ns: percentile(50),
            p99_ns: percentile(99),
            worst_ns,
        }
    }
}
