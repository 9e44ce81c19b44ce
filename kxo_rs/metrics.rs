// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The counters behind `KXO_IOC_TRAFFIC` and `KXO_IOC_LATENCY`.
//!
//! They are atomic and have a fixed size, so even the timer's interrupt can count without a lock.

use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};

use crate::referee::histogram::{self, bucket_of, BUCKETS};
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

/// Counts delays, in the buckets that [`histogram`] defines.
pub(crate) struct Histogram {
    buckets: KVec<Counter>,
    worst_ns: Atomic<u64>,
}

impl Histogram {
    fn new() -> Result<Self> {
        let mut buckets = KVec::with_capacity(BUCKETS, GFP_KERNEL)?;
        for _ in 0..BUCKETS {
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
        let counts = self.buckets.iter().map(Counter::get);
        histogram::summary(counts, self.worst_ns.load(Relaxed))
    }
}
