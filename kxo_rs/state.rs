// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The shared state, the lock around it, and what follows every change.
//!
//! # Locking
//!
//! One mutex owns the [`State`]. [`Kxo::lock`] gives a guard that can only read. [`Kxo::change`]
//! gives one that can write, and that follows up when it is dropped: it starts workers, sets the
//! timer and wakes the readers.
//!
//! Nothing slow happens under the mutex: no search, no allocation, no copy to or from user space,
//! and no wait for another lock of ours.

use core::ops::{Deref, DerefMut};

use kernel::prelude::*;
use kernel::sync::poll::PollCondVar;
use kernel::sync::{new_mutex, Arc, Mutex, MutexGuard};
use kernel::time::hrtimer::{ArcHrTimerHandle, HrTimer, HrTimerPointer};
use kernel::time::{Instant, Monotonic};
use kernel::workqueue::{new_work, Work};

use crate::arena::Arena;
use crate::engine::Side;
use crate::jobs::Jobs;
use crate::learner::Learner;
use crate::metrics::Metrics;
use crate::readers::Readers;
use crate::referee::{Referee, Setup, Table};
use crate::sys::compat;
use crate::sys::workqueue::{Flags, OwnedQueue};
use crate::uapi::{Game, Stats, HISTORY_GAMES};

/// What the timer, the workers, the open files and sysfs share. Each of them holds an `Arc` of it,
/// but only while it is pending, running or open.
#[pin_data]
pub(crate) struct Kxo {
    #[pin]
    state: Mutex<State>,
    #[pin]
    pub(crate) timer: HrTimer<Self>,
    #[pin]
    pub(crate) tick: Work<Self>,
    pub(crate) tick_queue: OwnedQueue,
    /// `kxo_o` and `kxo_x`, on which each side's searches run.
    search_queues: [OwnedQueue; 2],
    /// Readers sleep here, in `read` and in `poll`.
    #[pin]
    pub(crate) wait_queue: PollCondVar,
    /// Held during a `KXO_IOC_SEARCH`. It is only ever tried, never waited for.
    #[pin]
    pub(crate) ioctl_search: Mutex<()>,
    #[pin]
    pub(crate) learner: Learner,
    pub(crate) metrics: Metrics,
    loaded_at: Instant<Monotonic>,
    workers: usize,
}

/// What the mutex protects. The mutex owns it, so it can't be reached without the lock.
pub(crate) struct State {
    /// When the lock was last taken for a change, in nanoseconds since `insmod`.
    pub(crate) now: u64,
    pub(crate) phase: Phase,
    pub(crate) referee: Referee<KVVec<Table>, KVVec<Game>>,
    pub(crate) jobs: Jobs,
    pub(crate) readers: Readers,
    /// Search memory that is not in use. There is one arena for each search that may run at once.
    free_arenas: KVec<Arena>,
    /// The work items that are not in use, longest idle first. There is one more than there are
    /// arenas, so that a worker never queues itself again. The kernel would keep such a worker on
    /// its old CPUs, whatever the queue's `cpumask` says by then.
    idle_workers: KVec<Pin<KBox<Worker>>>,
    /// The time that the timer is set for, and the handle that cancels it when dropped.
    timer: Option<(u64, ArcHrTimerHandle<Kxo>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Running,
    /// The module is going. No timer is set, no work is queued, and a search ends with its slice.
    Stopping,
}

/// The work item that runs searches. Its box has one owner at a time: the idle list, a workqueue,
/// or its own `run`.
#[pin_data]
pub(crate) struct Worker {
    #[pin]
    pub(crate) work: Work<Self>,
    /// What `run` is to work with. An idle worker has none, and so doesn't keep `Kxo` alive.
    pub(crate) assignment: Option<(Arc<Kxo>, Side, Arena)>,
}

impl Kxo {
    /// Nanoseconds since `insmod`.
    pub(crate) fn now(&self) -> u64 {
        self.loaded_at.elapsed().as_nanos().unsigned_abs()
    }

    /// Locks the state for reading.
    pub(crate) fn lock(&self) -> ReadGuard<'_> {
        ReadGuard(self.state.lock())
    }

    /// Locks the state for changing.
    pub(crate) fn change<'a>(self: &'a Arc<Self>) -> ChangeGuard<'a> {
        let mut state = self.state.lock();
        state.now = self.now();
        ChangeGuard { kxo: self, state }
    }

    /// The counters and loads.
    pub(crate) fn stats(&self) -> Stats {
        let state = self.lock();
        Stats {
            timer_wakeups: self.metrics.timer_lateness.count(),
            workers: self.workers as u32,
            open_files: state.readers.len() as u32,
            ..state.referee.stats(self.now())
        }
    }
}

/// The lock, held for reading. It has no `DerefMut`, so a change through it doesn't compile.
pub(crate) struct ReadGuard<'a>(MutexGuard<'a, State>);

impl ReadGuard<'_> {
    /// Unlocks, sleeps until `wait_queue` is woken or a signal comes, and locks again.
    pub(crate) fn wait(&mut self, wait_queue: &PollCondVar) -> Result {
        let interrupted = wait_queue.wait_interruptible_freezable(&mut self.0);
        if interrupted {
            Err(ERESTARTSYS)
        } else {
            Ok(())
        }
    }
}

impl Deref for ReadGuard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

/// The lock, held for changing. It is the only way to a `&mut State`.
pub(crate) struct ChangeGuard<'a> {
    kxo: &'a Arc<Kxo>,
    state: MutexGuard<'a, State>,
}

impl Drop for ChangeGuard<'_> {
    /// The follow-up. The mutex is unlocked after it, when the fields are dropped.
    fn drop(&mut self) {
        match self.state.phase {
            Phase::Running => {
                while self.start_worker().is_some() {}
                self.set_timer();
            }
            Phase::Stopping => self.state.timer = None,
        }
        if self.state.readers.take_wakeup() {
            self.kxo.metrics.wakeups.add(1);
            self.kxo.wait_queue.notify_all();
        }
    }
}

impl ChangeGuard<'_> {
    /// Queues a worker on its side's workqueue. `None` if no job needs one, or no arena is free.
    fn start_worker(&mut self) -> Option<()> {
        let state = &mut *self.state;
        if state.free_arenas.is_empty() {
            return None;
        }
        let side = state.jobs.assign_worker()?;
        let (mut worker, arena) = (state.idle_workers.remove(0).ok()?, state.free_arenas.pop()?);
        *worker.as_mut().project().assignment = Some((self.kxo.clone(), side, arena));
        self.kxo.search_queues[side.index()].enqueue(worker);
        Some(())
    }

    /// Takes back a worker and its arena. Both lists held them before, and so have room.
    pub(crate) fn retire_worker(&mut self, worker: Pin<KBox<Worker>>, side: Side, arena: Arena) {
        self.jobs.worker_finished(side);
        let _ = self.idle_workers.push_within_capacity(worker);
        let _ = self.free_arenas.push_within_capacity(arena);
    }

    /// Arranges a tick for when the next table is due: by the timer, or at once if that time has
    /// come. With no table due, the timer is off.
    fn set_timer(&mut self) {
        let due = self.state.referee.next_due();
        if due == self.state.timer.as_ref().map(|&(set_for, _)| set_for) {
            return;
        }
        // Dropping a handle cancels the timer, so the old one must go before the restart.
        self.state.timer = None;
        match due {
            Some(due) if due > self.state.now => {
                let expires = self.kxo.loaded_at + compat::delta_from_nanos(due as i64);
                self.state.timer = Some((due, self.kxo.clone().start(expires)));
            }
            Some(_) => drop(self.kxo.tick_queue.enqueue(self.kxo.clone())),
            None => {}
        }
    }
}

impl Deref for ChangeGuard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for ChangeGuard<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

// Loading and unloading.

impl Kxo {
    /// Allocates everything that the games will ever need. Nothing runs until the first change.
    pub(crate) fn new(tables: usize, workers: usize, setup: Setup) -> Result<Arc<Self>> {
        let flags = Flags::UNBOUND | Flags::FREEZABLE;
        let kxo = try_pin_init!(Self {
            timer <- HrTimer::new(),
            tick <- new_work!("kxo::tick"),
            tick_queue: OwnedQueue::new(c"kxo", flags)?,
            search_queues: [
                OwnedQueue::new(c"kxo_o", flags | Flags::SYSFS)?,
                OwnedQueue::new(c"kxo_x", flags | Flags::SYSFS)?,
            ],
            wait_queue <- kernel::new_poll_condvar!("kxo::wait_queue"),
            ioctl_search <- new_mutex!((), "kxo::ioctl_search"),
            learner <- Learner::new()?,
            metrics: Metrics::new()?,
            // Last, because the arenas are what finds out whether there is enough memory.
            state <- new_mutex!(State::new(tables, workers, setup)?, "kxo::state"),
            loaded_at: Instant::now(),
            workers,
        });
        Arc::pin_init(kxo, GFP_KERNEL)
    }

    /// Cancels the timer and waits for all work, after which neither holds an `Arc` any more.
    pub(crate) fn stop(self: &Arc<Self>) {
        self.change().phase = Phase::Stopping;
        // The lock is free again by now, as it must be: this waits for work that takes it.
        self.tick_queue.drain();
        self.search_queues.iter().for_each(OwnedQueue::drain);
    }
}

impl State {
    fn new(tables: usize, workers: usize, setup: Setup) -> Result<Self> {
        let history = KVVec::from_elem(Game::default(), HISTORY_GAMES, GFP_KERNEL)?;
        let all_tables = KVVec::from_elem(Table::default(), tables, GFP_KERNEL)?;
        let mut state = Self {
            now: 0,
            phase: Phase::Running,
            referee: Referee::new(all_tables, history, setup, 0)?,
            jobs: Jobs::new(tables)?,
            readers: Readers::new()?,
            free_arenas: KVec::new(),
            idle_workers: KVec::new(),
            timer: None,
        };
        for _ in 0..workers + 1 {
            let worker = pin_init!(Worker {
                work <- new_work!("kxo::worker"),
                assignment: None,
            });
            state
                .idle_workers
                .push(KBox::pin_init(worker, GFP_KERNEL)?, GFP_KERNEL)?;
        }
        for _ in 0..workers {
            state
                .free_arenas
                .push(Arena::new(GFP_KERNEL)?, GFP_KERNEL)?;
        }
        Ok(state)
    }
}
