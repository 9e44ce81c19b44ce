// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One kfifo of events for each open file.
//!
//! [`Readers::send`] puts an event into the fifos. A change can send many events, and [`wake`] then
//! wakes the readers once for all of them.

use kernel::prelude::*;
use kernel::sync::aref::ARef;
use kernel::task::Task;

use crate::pipeline::FifoMeter;
use crate::referee::{Audience, FileId, Recipients};
use crate::state::Kxo;
use crate::sys::kfifo::Kfifo;
use crate::trace::kxo_trace_move;
use crate::uapi::{Event, ReaderFigures, FIFO_EVENTS, MAX_OPEN_FILES};

/// Every open file.
pub(crate) struct Readers {
    /// It has room for all of them, so nothing is allocated under the lock.
    open: KVec<Reader>,
    /// Whether an event has been sent for which nobody has been woken yet.
    has_news: bool,
}

impl Audience for Readers {
    fn send(&mut self, to: Recipients, event: Event) {
        if event.kind == Event::MOVE {
            kxo_trace_move(event.table, event.side, event.cell, event.board);
        }
        for reader in self.open.iter_mut().filter(|reader| to.include(reader.id)) {
            reader.push(event);
            self.has_news = true;
        }
    }
}

/// Wakes every process that sleeps in `read` or `poll`.
pub(crate) fn wake(kxo: &Kxo) {
    kxo.metrics.wakeups.add(1);
    kxo.wait_queue.notify_all();
}

impl Readers {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            open: KVec::with_capacity(MAX_OPEN_FILES, GFP_KERNEL)?,
            has_news: false,
        })
    }

    /// Whether an event has been sent since the last call.
    pub(crate) fn take_news(&mut self) -> bool {
        core::mem::take(&mut self.has_news)
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn add(&mut self, reader: Reader) -> Result {
        if self.len() >= MAX_OPEN_FILES {
            return Err(EBUSY);
        }
        Ok(self.open.push_within_capacity(reader)?)
    }

    pub(crate) fn remove(&mut self, id: FileId) -> Option<Reader> {
        let index = self.open.iter().position(|reader| reader.id == id)?;
        self.open.remove(index).ok()
    }

    /// Every open file but this one.
    pub(crate) fn others(&self, id: FileId) -> impl Iterator<Item = &Reader> {
        self.open.iter().filter(move |reader| reader.id != id)
    }

    pub(crate) fn get(&self, id: FileId) -> Result<&Reader> {
        self.open.iter().find(|reader| reader.id == id).ok_or(EBADF)
    }

    pub(crate) fn get_mut(&mut self, id: FileId) -> Result<&mut Reader> {
        self.open
            .iter_mut()
            .find(|reader| reader.id == id)
            .ok_or(EBADF)
    }
}

/// One open file's part of the shared state.
pub(crate) struct Reader {
    id: FileId,
    pub(crate) fifo: Kfifo<Event>,
    /// Events dropped since the fifo filled. None are stored until the reader has been told.
    lost: u32,
    meter: FifoMeter,
    /// The thread that last took a seat with this file.
    pub(crate) seated_task: Option<ARef<Task>>,
}

impl Reader {
    /// Charges the memory to the cgroup of the process that opens the file.
    pub(crate) fn new(id: FileId) -> Result<Self> {
        Ok(Self {
            id,
            fifo: Kfifo::new(FIFO_EVENTS, GFP_KERNEL_ACCOUNT)?,
            lost: 0,
            meter: FifoMeter::default(),
            seated_task: None,
        })
    }

    /// Stores the event or counts it as lost. It never waits, so a slow reader slows nobody else.
    pub(crate) fn push(&mut self, event: Event) {
        if self.lost > 0 || !self.fifo.put(event) {
            self.lost = self.lost.saturating_add(1);
            self.meter.lost();
        } else {
            self.meter.stored();
        }
    }

    /// Removes the oldest `count` events.
    pub(crate) fn consume(&mut self, count: usize) {
        self.fifo.skip(count);
        self.meter.copied(count, self.fifo.len());
    }

    pub(crate) fn figures(&self) -> ReaderFigures {
        self.meter.figures(self.fifo.len())
    }

    /// Whether a `read` would return something.
    pub(crate) fn is_readable(&self) -> bool {
        self.lost > 0 || !self.fifo.is_empty()
    }

    /// If the reader has drained a fifo that overflowed, stores LOST and then `snapshot`.
    pub(crate) fn recover(&mut self, snapshot: impl Iterator<Item = Event>) {
        if self.lost > 0 && self.fifo.is_empty() {
            let lost = Event {
                board: core::mem::take(&mut self.lost),
                kind: Event::LOST,
                ..Event::default()
            };
            self.push(lost);
            snapshot.for_each(|event| self.push(event));
        }
    }
}
