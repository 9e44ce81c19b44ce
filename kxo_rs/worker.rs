// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What a worker does on its side's workqueue: take a job, unlock, search, lock, hand in.

use kernel::cpu::CpuId;
use kernel::prelude::*;
use kernel::sync::Arc;
use kernel::task::might_sleep;
use kernel::workqueue::{impl_has_work, WorkItem};

use crate::arena::Arena;
use crate::engine::search::Search;
use crate::engine::{Cell, Side};
use crate::learner::learn;
use crate::referee::Job;
use crate::state::{Kxo, Phase, State, Worker};
use crate::sys::cpu_clock::CpuClock;
use crate::timer::queue_due_moves;
use crate::trace::kxo_trace_search;

/// A worker takes no new job after this long. That gives the other side its turn at the arena, and
/// lets a suspend freeze the queue.
const TIME_BUDGET_NS: u64 = 10_000_000;

impl_has_work! {
    impl HasWork<Self> for Worker { self.work }
}

impl WorkItem for Worker {
    type Pointer = Pin<KBox<Self>>;

    fn run(mut this: Pin<KBox<Self>>) {
        let Some((kxo, side, mut arena)) = this.as_mut().project().assignment.take() else {
            return;
        };
        let mut clock = CpuClock::new();
        let mut state = kxo.change();
        let mut now = state.now();
        let deadline = now + TIME_BUDGET_NS;
        state.jobs.worker_started(side);

        while now < deadline {
            let Some((job, queued_at)) = take_job(&mut state, side) else {
                break;
            };
            drop(state);

            let found = search(&kxo, &job, now - queued_at, &mut arena, &mut clock);

            state = kxo.change();
            now = state.now();
            hand_in(&mut state, job, found, now);
            // It learns before it takes another job, so with one table no move misses a lesson.
            if let Some(lesson) = state.referee.take_lesson() {
                drop(state);
                learn(&kxo, lesson, &mut clock);
                state = kxo.change();
                now = state.now();
            }
            // With `tick_ms=0` the table is due again at once, and need not wait for a tick.
            queue_due_moves(&mut state, now);
        }
        state.retire(this, side, arena);
    }
}

/// The side's oldest job that is still wanted, and when it was queued.
fn take_job(state: &mut State, side: Side) -> Option<(Job, u64)> {
    loop {
        let (job, queued_at) = state.jobs.pop(side)?;
        if is_wanted(state, &job) {
            return Some((job, queued_at));
        }
    }
}

/// A freeze, a taken seat and `rmmod` each cancel a search.
fn is_wanted(state: &State, job: &Job) -> bool {
    state.phase == Phase::Running && state.referee.wants(job)
}

/// The result of a search.
#[derive(Default)]
struct Found {
    /// `None` if the search was cancelled.
    cell: Option<Cell>,
    cpu_ns: u64,
    /// The part of `cpu_ns` that is already in the player's load.
    charged_ns: u64,
}

/// Searches in slices of a fraction of a millisecond, with no lock held during a slice.
fn search(
    kxo: &Arc<Kxo>,
    job: &Job,
    queued_ns: u64,
    arena: &mut Arena,
    clock: &mut CpuClock,
) -> Found {
    kxo.metrics.queue_wait.record(queued_ns);
    let (mut found, began) = (Found::default(), clock.now());
    let policy = kxo.learner.policy(job);
    let Some(mut search) = Search::with_weights(&job.request, arena.lend(), &kxo.learner, policy)
    else {
        return found;
    };
    loop {
        found.cell = search.step();
        // Gives way to other tasks, on kernels that don't preempt.
        might_sleep();
        found.cpu_ns = found.cpu_ns.max(clock.now().saturating_sub(began));
        if found.cell.is_some() {
            break;
        }

        let mut state = kxo.change();
        let now = state.now();
        charge(&mut state, job, &mut found, now);
        if !is_wanted(&state, job) {
            break;
        }
    }
    let (side, player) = (job.side() as u8, job.request.player as u8);
    kxo_trace_search(
        job.table(),
        side,
        player,
        queued_ns,
        found.cpu_ns,
        search.nodes(),
    );
    found
}

/// Adds the search's latest CPU time to its player's load.
fn charge(state: &mut State, job: &Job, found: &mut Found, now: u64) {
    state
        .referee
        .charge(job, found.cpu_ns - found.charged_ns, now);
    state.referee.note_cpu(job, CpuId::current().as_u32());
    found.charged_ns = found.cpu_ns;
}

/// Gives the move to the referee, which plays it and sends its event to the readers.
fn hand_in(state: &mut State, job: Job, mut found: Found, now: u64) {
    charge(state, &job, &mut found, now);
    if let Some(cell) = found.cell {
        state
            .referee
            .finish(job, cell, found.cpu_ns, now, &mut state.readers);
    }
}
