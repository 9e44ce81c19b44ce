// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The work item that serves due tables and runs their searches.

use core::ops::ControlFlow::{self, Break, Continue};

use kernel::prelude::*;
use kernel::sync::Arc;
use kernel::task::might_sleep;
use kernel::workqueue::{impl_has_work, new_work, Work, WorkItem};

use crate::arena::Arena;
use crate::engine::referee::{Job, Served};
use crate::engine::search::Search;
use crate::engine::Cell;
use crate::readers::Wake;
use crate::state::{Kxo, State};

/// A worker goes back to the queue after this long, so that the queue can be frozen for a suspend.
const SHIFT_NS: u64 = 20_000_000;

/// How many tables that need no search are served before the lock is let go.
const SERVED_AT_ONCE: usize = 8;

/// A worker is a `Box`: the pacer owns it while it is idle, and `run` while it works. That is why
/// its arena needs no lock.
#[pin_data]
pub(crate) struct Worker {
    #[pin]
    work: Work<Self>,
    kxo: Arc<Kxo>,
    arena: Arena,
}

impl_has_work! {
    impl HasWork<Self> for Worker { self.work }
}

/// A finished search that the referee has yet to hear of.
struct Found {
    job: Job,
    cell: Cell,
    think_ns: u64,
    last_slice_ns: u64,
}

impl Worker {
    pub(crate) fn new(kxo: Arc<Kxo>) -> Result<Pin<KBox<Self>>> {
        let worker = try_pin_init!(Self {
            work <- new_work!("kxo::worker"),
            kxo,
            arena: Arena::new(GFP_KERNEL)?,
        });
        KBox::pin_init(worker, GFP_KERNEL)
    }
}

impl WorkItem for Worker {
    type Pointer = Pin<KBox<Self>>;

    fn run(mut this: Pin<KBox<Self>>) {
        let kxo = this.kxo.clone();
        let shift_ends = kxo.now() + SHIFT_NS;
        let mut found = None;
        loop {
            // One visit to the lock hands in the last move and fetches the next job.
            let next = kxo.change_and_wake(|state, now| {
                if let Some(found) = found.take() {
                    hand_in(state, found, now);
                }
                let next = match &state.pacer {
                    Some(_) if now < shift_ends => fetch(state, now),
                    _ => Break(()),
                };
                if let Continue(job) = next {
                    return (Some((this, job)), Wake::Soon);
                }
                if let Some(pacer) = &mut state.pacer {
                    pacer.retire(this);
                }
                (None, Wake::Now)
            });
            let Some((worker, job)) = next else { return };
            this = worker;
            found = job.and_then(|job| search(&kxo, this.as_mut().project().arena, job));
            might_sleep();
        }
    }
}

/// Serves due tables until one needs a search, or the lock has been held long enough. Breaks if no
/// table is due.
fn fetch(state: &mut State, now: u64) -> ControlFlow<(), Option<Job>> {
    for _ in 0..SERVED_AT_ONCE {
        match state.referee.serve(now, &mut state.readers) {
            Served::Nobody => return Break(()),
            Served::Done => {}
            Served::Search(job) => return Continue(Some(job)),
        }
    }
    Continue(None)
}

/// Searches in slices, with no lock held. `None` if the move stopped being wanted.
fn search(kxo: &Kxo, arena: &mut Arena, job: Job) -> Option<Found> {
    let mut slice_began = kxo.now();
    let mut search = Search::new(&job.request, arena.lend())?;
    let mut think_ns = 0;
    loop {
        let chosen = search.step();
        let slice_ns = kxo.now().saturating_sub(slice_began);
        think_ns += slice_ns;
        if let Some(cell) = chosen {
            return Some(Found {
                job,
                cell,
                think_ns,
                last_slice_ns: slice_ns,
            });
        }

        let wanted = kxo.change_and_wake(|state, now| {
            state.referee.charge(&job, slice_ns, now);
            let stopping = state.pacer.is_none();
            (!stopping && state.referee.wants(&job), Wake::Soon)
        });
        if !wanted {
            return None;
        }
        // Yields the CPU on kernels that don't preempt.
        might_sleep();
        slice_began = kxo.now();
    }
}

fn hand_in(state: &mut State, found: Found, now: u64) {
    let State {
        referee, readers, ..
    } = state;
    referee.charge(&found.job, found.last_slice_ns, now);
    referee.finish(found.job, found.cell, found.think_ns, now, readers);
}
