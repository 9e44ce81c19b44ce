// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The hrtimer, and the tick that queues the moves that are due.
//!
//! The timer fires once. Each change of the state sets it again, for whichever table is due next.

use kernel::sync::{Arc, ArcBorrow};
use kernel::time::hrtimer::{
    AbsoluteMode, HrTimerCallback, HrTimerCallbackContext, HrTimerRestart,
};
use kernel::time::Monotonic;
use kernel::workqueue::{impl_has_work, WorkItem};

use crate::referee::Served;
use crate::state::{Kxo, State};
use crate::trace::kxo_trace_tick;

kernel::impl_has_hr_timer! {
    impl HasHrTimer<Self> for Kxo {
        mode: AbsoluteMode<Monotonic>,
        field: self.timer
    }
}

impl HrTimerCallback for Kxo {
    type Pointer<'a> = Arc<Self>;

    /// Runs in hard interrupt context, where nothing may sleep. It can't take the mutex, so it
    /// leaves the real work to the tick.
    fn run(kxo: ArcBorrow<'_, Self>, _: HrTimerCallbackContext<'_, Self>) -> HrTimerRestart {
        let late_ns = kxo.timer.expires().elapsed().as_nanos().unsigned_abs();
        kxo_trace_tick(late_ns);
        kxo.metrics.timer_lateness.record(late_ns);
        // This fails only if the tick is queued already, which is just as good.
        let _ = kxo.tick_queue.enqueue(Arc::<Self>::from(kxo));
        HrTimerRestart::NoRestart
    }
}

impl_has_work! {
    impl HasWork<Self> for Kxo { self.tick }
}

impl WorkItem for Kxo {
    type Pointer = Arc<Self>;

    fn run(kxo: Arc<Self>) {
        tick(&kxo);
    }
}

/// Runs in process context, and so may take the mutex. Dropping the guard starts the workers.
pub(crate) fn tick(kxo: &Arc<Kxo>) {
    queue_due_moves(&mut kxo.change());
}

/// Serves every table that is due. The referee itself starts games, plays their openings and asks
/// seats for their moves. Any other move needs a search, and becomes a job.
pub(crate) fn queue_due_moves(state: &mut State) {
    loop {
        match state.referee.serve(state.now, &mut state.readers) {
            Served::Search(job) => state.jobs.push(job, state.now),
            Served::Done => {}
            Served::Nobody => return,
        }
    }
}
