// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module's shared state, and the lock around it.
//!
//! # Locking
//!
//! There is one lock, a mutex, so there is no lock order. Nothing slow happens under
//! it: no search, no allocation, and no copy to or from user space. The timer's callback, which
//! can't sleep, never takes it.

use kernel::prelude::*;
use kernel::sync::poll::PollCondVarBox;
use kernel::sync::{new_mutex, Arc, Mutex, MutexGuard};
use kernel::time::{Instant, Monotonic};

use crate::pacer::Pacer;
use crate::readers::{Readers, Wake};
use crate::referee::{Referee, Refusal, Setup, Table};
use crate::uapi::{Game, Stats, HISTORY_GAMES};

/// What the device, the sysfs files and the workers share.
#[pin_data]
pub(crate) struct Kxo {
    #[pin]
    state: Mutex<State>,
    /// Readers sleep here, in `read` and in `poll`.
    pub(crate) news: PollCondVarBox,
    loaded_at: Instant<Monotonic>,
}

/// What the lock protects. The mutex owns it, so it can't be reached without the lock.
pub(crate) struct State {
    pub(crate) referee: Referee<KVVec<Table>, KVVec<Game>>,
    pub(crate) readers: Readers,
    /// `None` while the module loads, and again once it is stopping.
    pub(crate) pacer: Option<Pacer>,
    /// Whether a `KXO_IOC_SEARCH` is running.
    pub(crate) timing_a_search: bool,
}

impl Kxo {
    pub(crate) fn new(tables: usize, setup: Setup) -> Result<Arc<Self>> {
        let tables = KVVec::from_elem(Table::default(), tables, GFP_KERNEL)?;
        let history = KVVec::from_elem(Game::default(), HISTORY_GAMES, GFP_KERNEL)?;
        let state = State {
            referee: Referee::new(tables, history, setup, 0)?,
            readers: Readers::new()?,
            pacer: None,
            timing_a_search: false,
        };
        let kxo = try_pin_init!(Self {
            state <- new_mutex!(state, "kxo::state"),
            news: PollCondVarBox::new(c"kxo::news", kernel::static_lock_class!())?,
            loaded_at: Instant::now(),
        });
        Arc::pin_init(kxo, GFP_KERNEL)
    }

    /// Nanoseconds since `insmod`.
    pub(crate) fn now(&self) -> u64 {
        self.loaded_at.elapsed().as_nanos().unsigned_abs()
    }

    /// Locks the state. To change anything that games or readers wait for, use [`Self::change`].
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Runs `change` under the lock, giving it the time, and then follows up: sets the timer,
    /// starts a worker if a table is due, and wakes the readers if there is news.
    pub(crate) fn change<R>(&self, change: impl FnOnce(&mut State, u64) -> R) -> R {
        self.change_and_wake(|state, now| (change(state, now), Wake::Now))
    }

    /// Like [`Self::change`], but `change` also says how soon the readers must hear of it.
    pub(crate) fn change_and_wake<R>(
        &self,
        change: impl FnOnce(&mut State, u64) -> (R, Wake),
    ) -> R {
        let mut guard = self.lock();
        let state = &mut *guard;
        let now = self.now();
        let (result, wake) = change(state, now);
        if let Some(pacer) = &mut state.pacer {
            pacer.pace(state.referee.next_due(), now);
        }
        let wake = state.readers.should_wake(wake, now);
        // Unlock first: a reader's first act on waking is to take the lock.
        drop(guard);
        if wake {
            self.news.notify_all();
        }
        result
    }

    /// The counters and loads.
    pub(crate) fn stats(&self) -> Stats {
        let state = self.lock();
        let pacer = state.pacer.as_ref();
        Stats {
            timer_wakeups: pacer.map_or(0, Pacer::timer_wakeups),
            workers: pacer.map_or(0, Pacer::workers),
            open_files: state.readers.len() as u32,
            ..state.referee.stats(self.now())
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Malformed | Refusal::CellTaken => EINVAL,
            Refusal::OutOfRange => ERANGE,
            Refusal::SeatTaken | Refusal::NotFrozen => EBUSY,
            Refusal::NotYourSeat => EPERM,
            Refusal::Stale => ESTALE,
        }
    }
}
