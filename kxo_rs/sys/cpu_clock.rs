// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The CPU time of the running thread, like `CLOCK_THREAD_CPUTIME_ID` in user space.
//!
//! The usual way is `task_sched_runtime`, which modules can't call. The scheduler's own sum,
//! `se.sum_exec_runtime`, is up to a tick old. So this clock starts from that sum, and adds the time
//! that passes for as long as the thread keeps its CPU. The scheduler updates the sum whenever the
//! thread leaves a CPU, so after each such switch the clock starts from the sum again.
//!
//! The time between two readings is exact if no switch falls between them. Otherwise it is off by
//! at most a tick, and those errors don't add up.
//!
//! C header: `include/linux/sched.h`

use kernel::prelude::*;
use kernel::time::{Instant, Monotonic};
use kernel::types::NotThreadSafe;

// These may be `safe`: `helpers.c` defines them with the same signatures, and no preconditions.
unsafe extern "C" {
    #[link_name = "sys_helper_current_runtime"]
    safe fn sum_exec_runtime() -> u64;
    /// How often the running thread has left a CPU, willingly or not.
    #[link_name = "sys_helper_current_switches"]
    safe fn context_switches() -> c_ulong;
}

/// A clock that stands still while the thread that made it is preempted or asleep.
pub(crate) struct CpuClock {
    /// The scheduler's sum at `synced_at`.
    runtime_ns: u64,
    synced_at: Instant<Monotonic>,
    /// The thread's context switches up to then.
    switches: c_ulong,
    /// The last reading, and when it was taken.
    latest_ns: u64,
    latest_at: Instant<Monotonic>,
    _this_thread_only: NotThreadSafe,
}

impl CpuClock {
    /// Starts a clock for the calling thread.
    pub(crate) fn new() -> Self {
        // First, so that `now` notices a switch that comes between these lines.
        let switches = context_switches();
        let (runtime_ns, synced_at) = (sum_exec_runtime(), Instant::now());
        Self {
            runtime_ns,
            synced_at,
            switches,
            latest_ns: 0,
            latest_at: synced_at,
            _this_thread_only: NotThreadSafe,
        }
    }

    /// The thread's CPU time in nanoseconds. It never goes back.
    pub(crate) fn now(&mut self) -> u64 {
        let previous_ns = self.latest_ns;
        self.latest_at = Instant::now();
        if context_switches() != self.switches {
            *self = Self::new();
        }
        let elapsed_ns = (self.latest_at - self.synced_at).as_nanos().unsigned_abs();
        // The sum may leave out the time of interrupts, which an earlier reading included.
        self.latest_ns = previous_ns.max(self.runtime_ns + elapsed_ns);
        self.latest_ns
    }

    /// When [`now`](Self::now) was last called, by the ordinary clock.
    pub(crate) fn read_at(&self) -> Instant<Monotonic> {
        self.latest_at
    }
}
