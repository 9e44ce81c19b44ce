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
use crate::referee::{Job, Lesson};
use crate::state::{ChangeGuard, Kxo, Phase, State, Worker};
use crate::sys::cpu_clock::CpuClock;
use crate::timer::queue_due_moves;
use crate::trace::kxo_trace_search;

/// A worker takes no new job after this long. That frees its arena for the other side, and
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
        let deadline = state.now + TIME_BUDGET_NS;
        state.jobs.worker_started(side);

        while state.now < deadline {
            let Some((job, queued_ns)) = take_job(&mut state, side) else {
                break;
            };
            drop(state);

            let result = search(&kxo, &job, queued_ns, &mut arena, &mut clock);

            state = kxo.change();
            hand_in(&mut state, job, result);

            // If that ended a game, `rl` may learn from it, before any further job is taken.
            if let Some(lesson) = state.referee.take_lesson() {
                drop(state);
                state = learn(&kxo, lesson, &mut clock);
            }
            // With `tick_ms=0` the table is due again at once, and need not wait for a tick.
            queue_due_moves(&mut state);
        }
        state.retire_worker(this, side, arena);
    }
}

/// The side's oldest job that is still wanted, and how long it has waited.
fn take_job(state: &mut State, side: Side) -> Option<(Job, u64)> {
    loop {
        let (job, queued_at) = state.jobs.pop(side)?;
        if is_wanted(state, &job) {
            return Some((job, state.now - queued_at));
        }
    }
}

/// A freeze, a taken seat and `rmmod` each cancel a search.
fn is_wanted(state: &State, job: &Job) -> bool {
    state.phase == Phase::Running && state.referee.wants(job)
}

#[derive(Default)]
struct SearchResult {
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
) -> SearchResult {
    kxo.metrics.queue_wait.record(queued_ns);
    let (mut result, began) = (SearchResult::default(), clock.now());
    let policy = kxo.learner.policy(job);
    let Some(mut search) = Search::with_weights(&job.request, arena.lend(), &kxo.learner, policy)
    else {
        return result;
    };
    loop {
        result.cell = search.step();
        // Gives way to other tasks, on kernels that don't preempt.
        might_sleep();
        // The clock can step back a little when it is set from the scheduler's sum.
        result.cpu_ns = result.cpu_ns.max(clock.now().saturating_sub(began));
        if result.cell.is_some() {
            break;
        }

        let mut state = kxo.change();
        charge(&mut state, job, &mut result);
        if !is_wanted(&state, job) {
            break;
        }
    }
    let (side, player, nodes) = (job.side() as u8, job.request.player as u8, search.nodes());
    kxo_trace_search(job.table(), side, player, queued_ns, result.cpu_ns, nodes);
    result
}

/// Adds the search's latest CPU time to its player's load.
fn charge(state: &mut State, job: &Job, result: &mut SearchResult) {
    let new_ns = result.cpu_ns - result.charged_ns;
    result.charged_ns = result.cpu_ns;
    state.referee.charge(job, new_ns, state.now);
    state.referee.note_cpu(job, CpuId::current().as_u32());
}

/// Gives the move to the referee, which plays it and sends its event to the readers.
fn hand_in(state: &mut State, job: Job, mut result: SearchResult) {
    charge(state, &job, &mut result);
    if let Some(cell) = result.cell {
        let (now, readers) = (state.now, &mut state.readers);
        state.referee.finish(job, cell, result.cpu_ns, now, readers);
    }
}

/// Learns from a finished game with the state unlocked. Then locks it, to charge the time to `rl`.
pub(crate) fn learn<'a>(kxo: &'a Arc<Kxo>, game: Lesson, clock: &mut CpuClock) -> ChangeGuard<'a> {
    let began = clock.now();
    kxo.learner.learn(game);
    let cpu_ns = clock.now().saturating_sub(began);

    let mut state = kxo.change();
    let now = state.now;
    state.referee.charge_learning(cpu_ns, now);
    state
}
