// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The shared state, and the lock around it.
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
use kernel::time::hrtimer::HrTimer;
use kernel::time::{Instant, Monotonic};
use kernel::workqueue::{new_work, Work};

use crate::jobs::Jobs;
use crate::learner::{self, Learner};
use crate::metrics::Metrics;
use crate::readers::{self, Readers};
use crate::referee::{FileId, Referee, Setup, Table};
use crate::sys::kfifo::Kfifo;
use crate::sys::workqueue::{Flag, OwnedQueue};
use crate::timer::{self, Alarm};
use crate::uapi::{Event, Game, SideFigures, Stats, HISTORY_GAMES};
use crate::worker::Workers;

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
    pub(crate) metrics: Metrics,
    pub(crate) loaded_at: Instant<Monotonic>,
    /// How many workers each side has.
    pub(crate) workers_per_side: usize,
}

/// What the mutex protects. The mutex owns it, so it can't be reached without the lock.
pub(crate) struct State {
    /// When the last change began, in nanoseconds since `insmod`.
    pub(crate) now: u64,
    pub(crate) referee: Referee<KVVec<Table>, KVVec<Game>>,
    /// What the timer is set for, unless it is off.
    pub(crate) alarm: Option<Alarm>,
    /// By side, as are the workers.
    pub(crate) jobs: [Jobs; 2],
    pub(crate) workers: [Workers; 2],
    pub(crate) readers: Readers,
    /// What each side's searches have come to. Only the totals of the record are kept here.
    pub(crate) search_totals: [SideFigures; 2],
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

        learner::learn_if_game_ended(self, &mut state);
        timer::arm(self, &mut state);
        let events_were_sent = state.readers.take_news();
        // A reader's first step is to take the lock, so unlock before waking it.
        drop(state);
        if events_were_sent {
            readers::wake(self);
        }
        result
    }

    /// The counters and loads.
    pub(crate) fn stats(&self) -> Stats {
        let state = self.lock();
        let stats = state.referee.stats(self.now());
        Stats {
            timer_wakeups: self.metrics.timer_lateness.count(),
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
            metrics: Metrics::new()?,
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
            workers: [Workers::new(workers)?, Workers::new(workers)?],
        })
    }
}
