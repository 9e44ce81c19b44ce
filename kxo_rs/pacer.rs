// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Starts work when a table is due: the hrtimer, the workqueue and the idle workers.

use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};
use kernel::sync::{Arc, ArcBorrow};
use kernel::time::hrtimer::{
    ArcHrTimerHandle, HrTimer, HrTimerCallback, HrTimerCallbackContext, HrTimerPointer,
    HrTimerRestart, RelativeMode,
};
use kernel::time::{Delta, Monotonic};
use kernel::workqueue::{impl_has_work, new_work, Work, WorkItem};

use crate::state::Kxo;
use crate::sys::workqueue::OwnedQueue;
use crate::worker::Worker;

/// Decides when workers run. Dropping it cancels the timer, then waits for all queued work.
pub(crate) struct Pacer {
    /// The running timer, and the time that it is set for.
    alarm: Option<(ArcHrTimerHandle<Clock>, u64)>,
    clock: Arc<Clock>,
    /// The workers that are not in the queue. It has room for all of them.
    idle: KVec<Pin<KBox<Worker>>>,
    workers: u32,
}

impl Pacer {
    pub(crate) fn new(kxo: &Arc<Kxo>, tables: usize, workers: usize) -> Result<Self> {
        let mut idle = KVec::with_capacity(workers, GFP_KERNEL)?;
        for _ in 0..workers {
            idle.push(
                Worker::new(kxo.clone(), tables / workers.max(1))?,
                GFP_KERNEL,
            )?;
        }
        let tick = pin_init!(Tick {
            work <- new_work!("kxo::tick"),
            kxo: kxo.clone(),
        });
        let clock = try_pin_init!(Clock {
            timer <- HrTimer::new(),
            queue: OwnedQueue::new(c"kxo")?,
            tick: Arc::pin_init(tick, GFP_KERNEL)?,
            wakeups: Atomic::new(0),
        });
        Ok(Self {
            alarm: None,
            clock: Arc::pin_init(clock, GFP_KERNEL)?,
            idle,
            workers: workers as u32,
        })
    }

    /// Sees to it that a worker runs at `due`. With nothing due, the timer is off.
    pub(crate) fn pace(&mut self, due: Option<u64>, now: u64) {
        match due {
            None => self.alarm = None,
            Some(due) if due > now => self.set_alarm(due, now),
            Some(_) => {
                self.alarm = None;
                // One is enough: it comes through here too, and starts the next if more is due.
                // If none is idle, the first to finish its search takes the table.
                if let Some(worker) = self.idle.pop() {
                    self.clock.queue.enqueue(worker);
                }
            }
        }
    }

    fn set_alarm(&mut self, due: u64, now: u64) {
        if matches!(self.alarm, Some((_, set_for)) if set_for == due) {
            return;
        }
        // Dropping a handle cancels the timer, so the old one must go before the restart.
        self.alarm = None;
        let delay = Delta::from_nanos((due - now) as i64);
        self.alarm = Some((self.clock.clone().start(delay), due));
    }

    /// Takes back a worker that has stopped serving.
    pub(crate) fn retire(&mut self, worker: Pin<KBox<Worker>>) {
        let stored = self.idle.push_within_capacity(worker).is_ok();
        debug_assert!(stored);
    }

    pub(crate) fn workers(&self) -> u32 {
        self.workers
    }

    pub(crate) fn timer_wakeups(&self) -> u64 {
        self.clock.wakeups.load(Relaxed)
    }
}

/// What the timer's callback needs. Only the [`Pacer`] holds it, never a work item, so the queue
/// can't be destroyed from inside itself.
#[pin_data]
struct Clock {
    #[pin]
    timer: HrTimer<Self>,
    queue: OwnedQueue,
    tick: Arc<Tick>,
    wakeups: Atomic<u64>,
}

kernel::impl_has_hr_timer! {
    impl HasHrTimer<Self> for Clock {
        mode: RelativeMode<Monotonic>,
        field: self.timer
    }
}

impl HrTimerCallback for Clock {
    type Pointer<'a> = Arc<Self>;

    /// Runs in hard interrupt context, where nothing may sleep. So it only queues work.
    fn run(this: ArcBorrow<'_, Self>, _: HrTimerCallbackContext<'_, Self>) -> HrTimerRestart {
        this.wakeups.add(1, Relaxed);
        // This fails only if the tick is queued already, which serves as well.
        let _ = this.queue.enqueue(this.tick.clone());
        HrTimerRestart::NoRestart
    }
}

/// Carries a timer interrupt into process context, where the lock can be taken.
#[pin_data]
struct Tick {
    #[pin]
    work: Work<Self>,
    kxo: Arc<Kxo>,
}

impl_has_work! {
    impl HasWork<Self> for Tick { self.work }
}

impl WorkItem for Tick {
    type Pointer = Arc<Self>;

    fn run(this: Arc<Self>) {
        // Only the time has changed; the follow-up finds the table that it has made due.
        this.kxo.change(|_, _| ());
    }
}

/// Keeps the games going for as long as it lives.
pub(crate) struct Running(Arc<Kxo>);

impl Running {
    pub(crate) fn start(kxo: Arc<Kxo>, pacer: Pacer) -> Self {
        kxo.change(|state, _| state.pacer = Some(pacer));
        Self(kxo)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Without the pacer, nothing can set the timer or queue work, and a search ends with its
        // slice. Taking it also breaks the cycle from `Kxo` through the idle workers to `Kxo`.
        let pacer = self.0.lock().pacer.take();
        // The lock is free again by now, as it must be: this waits for work that takes it.
        drop(pacer);
    }
}
