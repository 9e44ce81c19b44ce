// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The searches that wait for a worker: first in, first out, for each side.

use kernel::prelude::*;

use crate::engine::Side;
use crate::referee::Job;
use crate::sys::kfifo::Kfifo;

/// The waiting jobs, and how many workers each side has.
pub(crate) struct Jobs([SideJobs; 2]);

struct SideJobs {
    /// The tables that have a job, oldest first.
    order: Kfifo<u8>,
    /// Each table's job, and when it was queued. A new job replaces one that a freeze or a seat has
    /// made stale, so the queue never holds more jobs than there are tables.
    by_table: KVVec<Option<(Job, u64)>>,
    /// Workers that are queued on the side's workqueue, and those that are running there.
    queued_workers: usize,
    running_workers: usize,
}

impl SideJobs {
    fn new(tables: usize) -> Result<Self> {
        let mut by_table = KVVec::with_capacity(tables, GFP_KERNEL)?;
        for _ in 0..tables {
            by_table.push_within_capacity(None)?;
        }
        Ok(Self {
            order: Kfifo::new(tables, GFP_KERNEL)?,
            by_table,
            queued_workers: 0,
            running_workers: 0,
        })
    }

    fn first_table(&self) -> Option<usize> {
        self.order.peek(&mut [0]).first().map(|&table| table.into())
    }
}

impl Jobs {
    pub(crate) fn new(tables: usize) -> Result<Self> {
        Ok(Self([SideJobs::new(tables)?, SideJobs::new(tables)?]))
    }

    pub(crate) fn push(&mut self, job: Job, now: u64) {
        let (jobs, table) = (&mut self.0[job.side().index()], job.table());
        if jobs.by_table[usize::from(table)]
            .replace((job, now))
            .is_none()
        {
            jobs.order.put(table);
        }
    }

    /// Takes a side's oldest job, with the time at which it was queued.
    pub(crate) fn pop(&mut self, side: Side) -> Option<(Job, u64)> {
        let jobs = &mut self.0[side.index()];
        let table = jobs.first_table()?;
        jobs.order.skip(1);
        jobs.by_table[table].take()
    }

    /// Chooses the side for an idle worker, if one has a job that no queued worker is coming for.
    /// The side with fewer workers goes first, and then the one that has waited longer.
    pub(crate) fn assign_worker(&mut self) -> Option<Side> {
        let rank = |side: Side| {
            let jobs = &self.0[side.index()];
            let &(_, queued_at) = jobs.by_table[jobs.first_table()?].as_ref()?;
            let workers = jobs.queued_workers + jobs.running_workers;
            (jobs.order.len() > jobs.queued_workers).then_some((side, (workers, queued_at)))
        };
        let ranked = Side::BOTH.into_iter().filter_map(rank);
        let (side, _) = ranked.min_by_key(|&(_, rank)| rank)?;
        self.0[side.index()].queued_workers += 1;
        Some(side)
    }

    pub(crate) fn worker_started(&mut self, side: Side) {
        self.0[side.index()].queued_workers -= 1;
        self.0[side.index()].running_workers += 1;
    }

    pub(crate) fn worker_finished(&mut self, side: Side) {
        self.0[side.index()].running_workers -= 1;
    }
}
