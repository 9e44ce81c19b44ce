// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The CPU time of the running thread, like `CLOCK_THREAD_CPUTIME_ID` in user space.
//!
//! The usual way is `task_sched_runtime`, which modules can't call. The scheduler's own sum,
//! `se.sum_exec_runtime`, is up to a tick old. So this clock starts from that sum, and adds the time
//! that passes for as long as the thread keeps its CPU.
//!
//! C header: `include/linux/sched.h`

use kernel::bindings;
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
    /// The thread's CPU time at `synced_at`.
    runtime_ns: u64,
    synced_at: Instant<Monotonic>,
    /// The thread's context switches up to then.
    switches: c_ulong,
    _this_thread_only: NotThreadSafe,
}

impl CpuClock {
    /// Starts a clock for the calling thread. It may sleep.
    pub(crate) fn new() -> Self {
        kernel::task::might_sleep();
        // SAFETY: The caller may sleep. The task is still runnable, so this is only an offer to run
        // another one. In weighing it, the scheduler brings its sum up to date.
        unsafe { bindings::schedule() };
        Self {
            // First, so that `now` notices a switch that comes between these lines.
            switches: context_switches(),
            runtime_ns: sum_exec_runtime(),
            synced_at: Instant::now(),
            _this_thread_only: NotThreadSafe,
        }
    }

    /// The thread's CPU time in nanoseconds. It may sleep.
    pub(crate) fn now(&mut self) -> u64 {
        let elapsed_ns = self.synced_at.elapsed().as_nanos().unsigned_abs();
        if context_switches() == self.switches {
            return self.runtime_ns + elapsed_ns;
        }
        *self = Self::new();
        self.runtime_ns
    }
}
