// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One kfifo for each open file, and when to wake those who wait on them.

use kernel::prelude::*;

use crate::referee::{Audience, FileId, Recipients};
use crate::sys::kfifo::Kfifo;
use crate::uapi::{Event, FIFO_EVENTS, MAX_OPEN_FILES};

/// While games run flat out, readers are woken no more often than this. Waking them for every
/// move would cost more than the move.
const BATCH_NS: u64 = 25_000_000;

/// Or sooner, once this many events have been sent: well before a fifo can fill.
const BATCH_EVENTS: usize = FIFO_EVENTS / 4;

/// How many events the outbox and a reader's tray hold: one page's worth.
const TRAY_EVENTS: usize = 512;

/// How soon readers must hear of new events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wake {
    Now,
    /// They may wait for a batch. The caller promises to come back soon.
    Soon,
}

/// One open file's events.
pub(crate) struct Reader {
    id: FileId,
    fifo: Kfifo,
    /// Events dropped since the fifo filled. None are stored until the reader has been told.
    lost: u32,
    /// Carries events from under the lock to user space. A `read` takes it for its whole length,
    /// so threads that share a file can't both deliver the same events.
    pub(crate) tray: Option<KVec<Event>>,
    /// Whether another `read` is waiting for the tray.
    pub(crate) tray_wanted: bool,
}

impl Reader {
    /// Charges the memory to the cgroup of the process that opens the file.
    pub(crate) fn new(id: FileId) -> Result<Self> {
        let tray = KVec::from_elem(Event::default(), TRAY_EVENTS, GFP_KERNEL_ACCOUNT)?;
        Ok(Self {
            id,
            fifo: Kfifo::new(FIFO_EVENTS as u32)?,
            lost: 0,
            tray: Some(tray),
            tray_wanted: false,
        })
    }

    pub(crate) fn push(&mut self, event: Event) {
        self.push_all(&[event]);
    }

    fn push_all(&mut self, events: &[Event]) {
        let stored = if self.lost > 0 {
            0
        } else {
            self.fifo.put(events)
        };
        self.lost = self.lost.saturating_add((events.len() - stored) as u32);
    }

    /// Whether a `read` would return something.
    pub(crate) fn has_news(&self) -> bool {
        self.lost > 0 || !self.fifo.is_empty()
    }

    /// If the reader has drained a fifo that overflowed, stores LOST and then `fresh_start`.
    pub(crate) fn recover(&mut self, fresh_start: impl Iterator<Item = Event>) {
        if self.lost > 0 && self.fifo.is_empty() {
            let lost = Event {
                board: core::mem::take(&mut self.lost),
                kind: Event::LOST,
                ..Event::default()
            };
            self.push(lost);
            fresh_start.for_each(|event| self.push(event));
        }
    }

    /// Removes the `delivered` oldest events, and copies the next ones into `tray`, leaving them
    /// in the fifo in case their delivery fails. Returns how many those are.
    pub(crate) fn advance(&mut self, delivered: usize, tray: &mut [Event]) -> usize {
        self.fifo.skip(delivered);
        self.fifo.peek(tray)
    }
}

/// Every open file.
pub(crate) struct Readers {
    /// It has room for all of them, so nothing is allocated under the lock.
    open: KVec<Reader>,
    /// Events for everyone that are not in the fifos yet: one copy of many costs far less than many
    /// copies of one. It is emptied before anyone can look at a fifo, and never grows.
    outbox: KVec<Event>,
    /// Events sent since the last wake-up.
    unannounced: usize,
    /// Whether someone is waiting who must not be left for a batch.
    urgent: bool,
    woken_at: u64,
}

impl Readers {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            open: KVec::with_capacity(MAX_OPEN_FILES, GFP_KERNEL)?,
            outbox: KVec::with_capacity(TRAY_EVENTS, GFP_KERNEL)?,
            unannounced: 0,
            urgent: false,
            woken_at: 0,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn add(&mut self, reader: Reader) -> Result {
        if self.len() >= MAX_OPEN_FILES {
            return Err(EBUSY);
        }
        self.deliver();
        Ok(self.open.push_within_capacity(reader)?)
    }

    pub(crate) fn remove(&mut self, id: FileId) -> Option<Reader> {
        let index = self.open.iter().position(|reader| reader.id == id)?;
        self.open.remove(index).ok()
    }

    pub(crate) fn get(&mut self, id: FileId) -> Result<&mut Reader> {
        self.deliver();
        let reader = self.open.iter_mut().find(|reader| reader.id == id);
        reader.ok_or(EBADF)
    }

    /// Empties the outbox into every fifo.
    fn deliver(&mut self) {
        if !self.outbox.is_empty() {
            for reader in self.open.iter_mut() {
                reader.push_all(&self.outbox);
            }
            self.outbox.clear();
        }
    }

    /// Whether to wake the readers now. If so, the caller must.
    pub(crate) fn should_wake(&mut self, wake: Wake, now: u64) -> bool {
        let batch_is_ready = self.unannounced >= BATCH_EVENTS || now >= self.woken_at + BATCH_NS;
        let due = self.unannounced > 0 && (wake == Wake::Now || self.urgent || batch_is_ready);
        if due {
            self.deliver();
            self.unannounced = 0;
            self.urgent = false;
            self.woken_at = now;
        }
        due
    }
}

impl Audience for Readers {
    fn send(&mut self, to: Recipients, event: Event) {
        if self.open.is_empty() || to == Recipients::Only([None; 2]) {
            return;
        }
        self.unannounced += 1;
        if to == Recipients::Everyone && self.outbox.push_within_capacity(event).is_ok() {
            return;
        }
        // What was sent before must arrive before.
        self.deliver();
        for reader in self.open.iter_mut().filter(|reader| to.include(reader.id)) {
            reader.push(event);
        }
        // A table stands still until its TURN is answered.
        self.urgent |= event.kind == Event::TURN;
    }
}
