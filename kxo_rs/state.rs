// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The shared state, and the lock around it.
//!
//! [`Kxo`] holds a timer and work items. This file starts them, and the kernel then calls their code
//! in `timer.rs` and `worker.rs`.
//!
//! # Locking
//!
//! One mutex owns the [`State`]. [`Kxo::lock`] takes it to look at the games, and [`Kxo::change`]
//! to change them.
//!
//! Nothing slow happens under the mutex: no search, no allocation, and no copy to or from user
//! space. The order of the locks is: a file's bounce buffer, then the state, then the learner.

use core::ops::Deref;

use kernel::prelude::*;
use kernel::sync::poll::PollCondVar;
use kernel::sync::{new_mutex, Arc, Mutex, MutexGuard};
use kernel::time::hrtimer::{ArcHrTimerHandle, HrTimer, HrTimerPointer};
use kernel::time::{Instant, Monotonic};
use kernel::workqueue::{new_work, Work};

use crate::counters::Counters;
use crate::engine::Side;
use crate::jobs::Jobs;
use crate::learner::Learner;
use crate::pool::Pool;
use crate::readers::Readers;
use crate::referee::{FileId, Job, Referee, Setup, Table};
use crate::sys::compat;
use crate::sys::cpu_clock::CpuClock;
use crate::sys::kfifo::Kfifo;
use crate::sys::workqueue::{Flag, OwnedQueue};
use crate::uapi::{Event, Game, SideFigures, Stats, HISTORY_GAMES};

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
    tick_queue: OwnedQueue,
    /// `kxo_o` and `kxo_x`, on which each side's workers run.
    pub(crate) search_queues: [OwnedQueue; 2],
    /// Readers sleep here, in `read` and in `poll`.
    #[pin]
    pub(crate) wait_queue: PollCondVar,
    /// Held during a `KXO_IOC_SEARCH`. It is only ever tried, never waited for.
    #[pin]
    pub(crate) ioctl_search: Mutex<()>,
    #[pin]
    pub(crate) learner: Learner,
    pub(crate) counters: Counters,
    loaded_at: Instant<Monotonic>,
    /// How many workers each side has.
    pub(crate) workers_per_side: usize,
}

/// What the mutex protects. The mutex owns it, so it can't be reached without the lock.
pub(crate) struct State {
    /// When the last change began, in nanoseconds since `insmod`.
    pub(crate) now: u64,
    pub(crate) referee: Referee<KVVec<Table>, KVVec<Game>>,
    /// What the timer is set for, unless it is off.
    alarm: Option<Alarm>,
    /// By side, as are the pools.
    pub(crate) jobs: [Jobs; 2],
    pub(crate) pools: [Pool<Kxo>; 2],
    pub(crate) readers: Readers,
    /// What each side's searches have come to. Only the totals of the record are kept here.
    pub(crate) search_totals: [SideFigures; 2],
}

impl State {
    /// The jobs in a side's queue, without those that have been cancelled there.
    pub(crate) fn waiting_jobs(&self, side: Side) -> impl Iterator<Item = &(Job, u64)> {
        let jobs = self.jobs[side.index()].iter();
        jobs.filter(|(job, _)| self.referee.wants(job))
    }
}

/// A timer that has been set. Dropping this cancels it.
struct Alarm {
    /// In nanoseconds since `insmod`.
    due: u64,
    _handle: ArcHrTimerHandle<Kxo>,
}

impl Kxo {
    /// Nanoseconds since `insmod`.
    pub(crate) fn now(&self) -> u64 {
        self.loaded_at.elapsed().as_nanos().unsigned_abs()
    }

    /// Locks the state, to look at the games.
    pub(crate) fn lock(&self) -> StateGuard<'_> {
        StateGuard(self.state.lock())
    }

    /// Runs `change` with the state locked, and then does what any change may call for.
    ///
    /// This is the only way to a `&mut State`, so no caller can forget those steps.
    pub(crate) fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.now = self.now();
        let result = change(&mut state);

        self.learn_if_game_ended(&mut state);
        self.arm_timer(&mut state);
        // Waking after the unlock is slower under load: each `read` then finds fewer events.
        if state.readers.take_news() {
            self.wake_readers();
        }
        result
    }

    /// Learns from the game that a change has just ended, if `rl` played in it.
    ///
    /// That takes microseconds, so the state stays locked. The table's next game therefore starts
    /// with the new weights, and whoever sees the game's end also sees what was learnt from it.
    fn learn_if_game_ended(&self, state: &mut State) {
        if let Some(lesson) = state.referee.take_lesson() {
            let mut clock = CpuClock::new();
            let began = clock.now();
            self.learner.learn(lesson);
            let cpu_ns = clock.now() - began;
            state.referee.charge_learning(cpu_ns, state.now);
        }
    }

    /// Arranges a tick for when the next table is due. With no table due, it turns the timer off.
    fn arm_timer(self: &Arc<Self>, state: &mut State) {
        let due = state.referee.next_due();
        if due == state.alarm.as_ref().map(|alarm| alarm.due) {
            return;
        }
        // There is one timer, so the old handle must go first. Later it would cancel the new start.
        state.alarm = None;
        match due {
            Some(due) if due > state.now => {
                let expires = self.loaded_at + compat::delta_from_nanos(due as i64);
                let _handle = self.clone().start(expires);
                state.alarm = Some(Alarm { due, _handle });
            }
            Some(_) => self.queue_tick(),
            None => {}
        }
    }

    /// Has a kernel thread run the tick, which queues the moves that are due.
    pub(crate) fn queue_tick(self: &Arc<Self>) {
        // This fails only if the tick is queued already, which is just as good.
        let _ = self.tick_queue.enqueue(self.clone());
    }

    /// Wakes every process that sleeps in `read` or `poll`.
    fn wake_readers(&self) {
        self.counters.wakeups.add(1);
        self.wait_queue.notify_all();
    }

    /// The counters and loads.
    pub(crate) fn stats(&self) -> Stats {
        let state = self.lock();
        let stats = state.referee.stats(self.now());
        Stats {
            timer_wakeups: self.counters.timer_lateness.count(),
            // A table has one search at a time.
            workers: stats.tables.min(2 * self.workers_per_side as u32),
            open_files: state.readers.len() as u32,
            ..stats
        }
    }
}

/// The lock, held to look at the games. It has no `DerefMut`, so changing them doesn't compile.
pub(crate) struct StateGuard<'a>(MutexGuard<'a, State>);

impl StateGuard<'_> {
    /// Unlocks, sleeps until `wait_queue` is woken or a signal comes, and locks again.
    pub(crate) fn wait(&mut self, wait_queue: &PollCondVar) -> Result {
        let interrupted = wait_queue.wait_interruptible_freezable(&mut self.0);
        if interrupted {
            Err(ERESTARTSYS)
        } else {
            Ok(())
        }
    }

    /// A file's own fifo, for `read` to look into.
    pub(crate) fn fifo(&self, id: FileId) -> Result<&Kfifo<Event>> {
        Ok(&self.readers.get(id)?.fifo)
    }

    /// Takes `count` events that have reached user space out of the fifo. That changes no game.
    pub(crate) fn consume(&mut self, id: FileId, count: usize) -> Result {
        self.0.readers.get_mut(id)?.consume(count);
        Ok(())
    }

    /// If the file has missed events, gives it every board and its open TURNs again.
    pub(crate) fn recover(&mut self, id: FileId) -> Result {
        let state = &mut *self.0;
        let events = Iterator::chain(state.referee.snapshot(), state.referee.turns(id));
        state.readers.get_mut(id)?.recover(events);
        Ok(())
    }
}

impl Deref for StateGuard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

// Loading and unloading.

impl Kxo {
    /// Allocates everything that the games will ever need. Nothing runs until the first tick.
    pub(crate) fn new(tables: usize, workers_per_side: usize, setup: Setup) -> Result<Arc<Self>> {
        let flags = Flag::Unbound | Flag::Freezable;
        let kxo = try_pin_init!(Self {
            timer <- HrTimer::new(),
            tick <- new_work!("kxo::tick"),
            tick_queue: OwnedQueue::new(c"kxo", flags)?,
            search_queues: [
                OwnedQueue::new(c"kxo_o", flags | Flag::Sysfs)?,
                OwnedQueue::new(c"kxo_x", flags | Flag::Sysfs)?,
            ],
            wait_queue <- kernel::new_poll_condvar!("kxo::wait_queue"),
            ioctl_search <- new_mutex!((), "kxo::ioctl_search"),
            learner <- Learner::new()?,
            counters: Counters::new()?,
            // Last, because the arenas are what finds out whether there is enough memory.
            state <- new_mutex!(State::new(tables, workers_per_side, setup)?, "kxo::state"),
            loaded_at: Instant::now(),
            workers_per_side,
        });
        Arc::pin_init(kxo, GFP_KERNEL)
    }

    /// Stops the timer and waits for all work, after which neither holds an `Arc` any more. The
    /// device must be gone, so that nobody can resume the games.
    pub(crate) fn stop(self: &Arc<Self>) {
        // This cancels every search. No table is due after it, so the timer is turned off.
        self.change(|state| state.referee.freeze());
        // The lock is free again by now, as it must be: this waits for work that takes it.
        self.tick_queue.drain();
        self.search_queues.iter().for_each(OwnedQueue::drain);
    }
}

impl State {
    fn new(tables: usize, workers: usize, setup: Setup) -> Result<Self> {
        let history = KVVec::from_elem(Game::default(), HISTORY_GAMES, GFP_KERNEL)?;
        let all_tables = KVVec::from_elem(Table::default(), tables, GFP_KERNEL)?;
        Ok(Self {
            now: 0,
            referee: Referee::new(all_tables, history, setup, 0)?,
            alarm: None,
            readers: Readers::new()?,
            search_totals: Default::default(),
            jobs: [Jobs::new(tables)?, Jobs::new(tables)?],
            pools: [Pool::new(Side::O, workers)?, Pool::new(Side::X, workers)?],
        })
    }
}
