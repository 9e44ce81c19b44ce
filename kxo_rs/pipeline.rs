// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `KXO_IOC_PIPELINE`: the figures of each stage that a move passes through.
//!
//! The stages only keep a few totals. All else is worked out here, when somebody asks.

use kernel::prelude::*;
use kernel::time::{Instant, Monotonic};

use crate::engine::Side;
use crate::referee::{FileId, Job};
use crate::state::{Kxo, State};
use crate::uapi::{Pipeline, ReaderFigures, SideFigures, TimerFigures};

/// The figures as file `id` sees them.
pub(crate) fn figures(kxo: &Kxo, id: FileId) -> Result<Pipeline> {
    let timer = kxo.metrics.timer();
    let state = kxo.lock();
    let others = state.readers.others(id).map(|reader| reader.figures());
    let unread = others.filter(|figures| figures.len > 0);
    Ok(Pipeline {
        timer: TimerFigures {
            waiting: state.referee.tables_awaiting_a_tick() as u32,
            ..timer
        },
        sides: Side::BOTH.map(|side| side_figures(kxo, &state, side)),
        reader: state.readers.get(id)?.figures(),
        slowest_other: unread
            .max_by_key(|figures| figures.unread_ns)
            .unwrap_or_default(),
    })
}

/// The jobs in a side's queue, without those that have been cancelled there.
pub(crate) fn waiting_jobs(state: &State, side: Side) -> impl Iterator<Item = &(Job, u64)> {
    let jobs = state.jobs[side.index()].iter();
    jobs.filter(|(job, _)| state.referee.wants(job))
}

fn side_figures(kxo: &Kxo, state: &State, side: Side) -> SideFigures {
    let queued_at = waiting_jobs(state, side).map(|&(_, queued_at)| queued_at);
    let workers = kxo.workers_per_side;
    SideFigures {
        oldest_ns: queued_at.min().map_or(0, |time| kxo.now() - time),
        waiting: waiting_jobs(state, side).count() as u32,
        busy: state.workers[side.index()].busy() as u32,
        workers: workers as u32,
        ..state.search_totals[side.index()]
    }
}

/// Counts what goes through one reader's kfifo, and times how long it stays there.
#[derive(Default)]
pub(crate) struct FifoMeter {
    totals: ReaderFigures,
    /// When the fifo stopped being empty, or was last read if that left events in it.
    unread_since: Option<Instant<Monotonic>>,
}

impl FifoMeter {
    pub(crate) fn stored(&mut self) {
        self.unread_since.get_or_insert_with(Instant::now);
    }

    pub(crate) fn lost(&mut self) {
        self.totals.lost += 1;
    }

    /// `events` have been copied to user space, and `left` are still in the fifo.
    pub(crate) fn copied(&mut self, events: usize, left: usize) {
        self.totals.events += events as u64;
        self.totals.copies += 1;
        self.totals.wait_ns += self.unread_ns();
        self.unread_since = (left > 0).then(Instant::now);
    }

    /// The figures of a fifo that holds `len` events.
    pub(crate) fn figures(&self, len: usize) -> ReaderFigures {
        ReaderFigures {
            unread_ns: self.unread_ns(),
            len: len as u64,
            ..self.totals
        }
    }

    fn unread_ns(&self) -> u64 {
        let unread = self.unread_since.map(|since| since.elapsed());
        unread.map_or(0, |time| time.as_nanos().unsigned_abs())
    }
}
