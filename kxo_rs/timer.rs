// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The hrtimer, and the tick that queues the moves that are due.
//!
//! The timer fires once. [`arm`] sets it again after each change, for the table that is due next.

use kernel::sync::{Arc, ArcBorrow};
use kernel::time::hrtimer::{
    AbsoluteMode, ArcHrTimerHandle, HrTimerCallback, HrTimerCallbackContext, HrTimerPointer,
    HrTimerRestart,
};
use kernel::time::Monotonic;
use kernel::workqueue::{impl_has_work, WorkItem};

use crate::state::{Kxo, State};
use crate::sys::compat;
use crate::trace::kxo_trace_tick;
use crate::worker;

/// A timer that has been set. Dropping this cancels it.
pub(crate) struct Alarm {
    /// In nanoseconds since `insmod`.
    due: u64,
    _handle: ArcHrTimerHandle<Kxo>,
}

/// Arranges a tick for when the next table is due. With no table due, it turns the timer off.
pub(crate) fn arm(kxo: &Arc<Kxo>, state: &mut State) {
    let due = state.referee.next_due();
    if due == state.alarm.as_ref().map(|alarm| alarm.due) {
        return;
    }
    // There is one timer, so the old handle must go first. Later it would cancel the new start.
    state.alarm = None;
    match due {
        Some(due) if due > state.now => {
            let expires = kxo.loaded_at + compat::delta_from_nanos(due as i64);
            let _handle = kxo.clone().start(expires);
            state.alarm = Some(Alarm { due, _handle });
        }
        Some(_) => queue_tick(kxo),
        None => {}
    }
}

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
        kxo.metrics.count_tick(late_ns);
        queue_tick(&Arc::from(kxo));
        HrTimerRestart::NoRestart
    }
}

/// Has a kernel thread run [`tick`].
fn queue_tick(kxo: &Arc<Kxo>) {
    // This fails only if the tick is queued already, which is just as good.
    let _ = kxo.tick_queue.enqueue(kxo.clone());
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

/// Queues a search for each move that is due. It runs in process context, so it may take the mutex.
pub(crate) fn tick(kxo: &Arc<Kxo>) {
    kxo.change(|state| {
        while let Some(job) = state.referee.next_job(state.now, &mut state.readers) {
            worker::queue_job(kxo, state, job);
        }
    });
}
