// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The work item that serves due tables and runs their searches.

use kernel::prelude::*;
use kernel::sync::Arc;
use kernel::task::might_sleep;
use kernel::workqueue::{impl_has_work, new_work, Work, WorkItem};

use crate::arena::Arena;
use crate::engine::search::Search;
use crate::engine::Cell;
use crate::readers::Wake;
use crate::referee::{Job, Served};
use crate::state::{Kxo, State};

/// A worker goes back to the queue after this long, so that the queue can be frozen for a suspend.
const SHIFT_NS: u64 = 20_000_000;

/// The most tables that a worker serves in one hold of the lock. A search can take less time than
/// passing the lock between two CPUs does.
const MOST_AT_ONCE: usize = 32;

/// A worker is a `Box`: the pacer owns it while it is idle, and `run` while it works. That is why
/// its arena needs no lock.
#[pin_data]
pub(crate) struct Worker {
    #[pin]
    work: Work<Self>,
    kxo: Arc<Kxo>,
    arena: Arena,
    /// The searches in hand. It has room for all of them.
    tasks: KVec<Task>,
    /// How many tables to serve at once.
    at_once: usize,
}

impl_has_work! {
    impl HasWork<Self> for Worker { self.work }
}

/// A search, and what the referee has yet to hear of it.
struct Task {
    job: Job,
    chosen: Option<Cell>,
    think_ns: u64,
    uncharged_ns: u64,
}

impl Worker {
    /// A worker whose share of the tables is `tables`.
    pub(crate) fn new(kxo: Arc<Kxo>, tables: usize) -> Result<Pin<KBox<Self>>> {
        let worker = try_pin_init!(Self {
            work <- new_work!("kxo::worker"),
            kxo,
            arena: Arena::new(GFP_KERNEL)?,
            tasks: KVec::with_capacity(MOST_AT_ONCE, GFP_KERNEL)?,
            at_once: tables.clamp(1, MOST_AT_ONCE),
        });
        KBox::pin_init(worker, GFP_KERNEL)
    }
}

impl WorkItem for Worker {
    type Pointer = Pin<KBox<Self>>;

    fn run(mut this: Pin<KBox<Self>>) {
        let kxo = this.kxo.clone();
        let shift_ends = kxo.now() + SHIFT_NS;
        loop {
            // One hold of the lock hands in the last moves and fetches the next searches.
            let still_working = kxo.change_and_wake(|state, now| {
                let worker = this.as_mut().project();
                hand_in(state, worker.tasks, now);
                let on_shift = state.pacer.is_some() && now < shift_ends;
                if on_shift && fetch(state, worker.tasks, *worker.at_once, now) {
                    return (Some(this), Wake::Soon);
                }
                if let Some(pacer) = &mut state.pacer {
                    pacer.retire(this);
                }
                (None, Wake::Now)
            });
            let Some(worker) = still_working else { return };
            this = worker;

            let worker = this.as_mut().project();
            let mut clock = kxo.now();
            for task in worker.tasks.iter_mut() {
                task.chosen = search(&kxo, worker.arena, task, &mut clock);
            }
            // Yields the CPU on kernels that don't preempt.
            might_sleep();
        }
    }
}

/// Serves up to `most` due tables, and keeps the searches that they need. `false` if none was due.
fn fetch(state: &mut State, tasks: &mut KVec<Task>, most: usize, now: u64) -> bool {
    for served in 0..most {
        match state.referee.serve(now, &mut state.readers) {
            Served::Nobody => return served > 0,
            Served::Done => {}
            Served::Search(job) => {
                let task = Task {
                    job,
                    chosen: None,
                    think_ns: 0,
                    uncharged_ns: 0,
                };
                let stored = tasks.push_within_capacity(task).is_ok();
                debug_assert!(stored);
            }
        }
    }
    true
}

/// Searches in slices, with no lock held. `None` if the move stopped being wanted. `clock` is when
/// the slice began, and is moved on.
fn search(kxo: &Kxo, arena: &mut Arena, task: &mut Task, clock: &mut u64) -> Option<Cell> {
    let mut search = Search::new(&task.job.request, arena.lend())?;
    loop {
        let chosen = search.step();
        let began = core::mem::replace(clock, kxo.now());
        let slice_ns = clock.saturating_sub(began);
        task.think_ns += slice_ns;
        if chosen.is_some() {
            task.uncharged_ns = slice_ns;
            return chosen;
        }

        let wanted = kxo.change_and_wake(|state, now| {
            state.referee.charge(&task.job, slice_ns, now);
            let stopping = state.pacer.is_none();
            (!stopping && state.referee.wants(&task.job), Wake::Soon)
        });
        might_sleep();
        *clock = kxo.now();
        if !wanted {
            return None;
        }
    }
}

fn hand_in(state: &mut State, tasks: &mut KVec<Task>, now: u64) {
    for task in tasks.drain_all() {
        state.referee.charge(&task.job, task.uncharged_ns, now);
        if let Some(cell) = task.chosen {
            state
                .referee
                .finish(task.job, cell, task.think_ns, now, &mut state.readers);
        }
    }
}
