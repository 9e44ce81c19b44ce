// SPDX-License-Identifier: GPL-2.0 OR MIT

//! An open `/dev/kxo`: `open`, `read`, `write`, `poll` and `close`.

use kernel::fs::file::flags::O_NONBLOCK;
use kernel::fs::File;
use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};
use kernel::sync::poll::PollTable;
use kernel::sync::Arc;
use kernel::uaccess::{UserSliceReader, UserSliceWriter};

use crate::readers::Reader;
use crate::referee::FileId;
use crate::state::{Kxo, State};
use crate::sys::chrdev::{Operations, READABLE, WRITABLE};
use crate::sys::records::bytes_of;
use crate::uapi::{Event, FIFO_EVENTS};

static NEXT_ID: Atomic<u64> = Atomic::new(0);

/// The private data of an open file. Its fifo and seats are in the shared state, under its id.
pub(crate) struct OpenFile {
    pub(crate) kxo: Arc<Kxo>,
    pub(crate) id: FileId,
}

#[vtable]
impl Operations for OpenFile {
    type Shared = Kxo;

    fn open(kxo: Arc<Kxo>) -> Result<KBox<Self>> {
        let id = FileId(NEXT_ID.fetch_add(1, Relaxed));
        let file = KBox::new(Self { kxo, id }, GFP_KERNEL_ACCOUNT)?;
        let mut reader = Reader::new(id)?;

        // One hold of the lock, so that no event falls between the snapshot and the stream.
        let mut state = file.kxo.lock();
        state
            .referee
            .snapshot()
            .for_each(|event| reader.push(event));
        let added = state.readers.add(reader);
        drop(state);
        added.map(|()| file)
    }

    fn read(&self, file: &File, mut out: UserSliceWriter) -> Result<usize> {
        // The limit keeps a read into a huge buffer from chasing the games for ever.
        let mut room = (out.len() / Event::SIZE).min(FIFO_EVENTS);
        if room == 0 {
            return Err(EINVAL);
        }
        let mut tray = self.wait_for_news(file)?;

        let (mut total, mut delivered) = (0, 0);
        let mut copied = Ok(());
        loop {
            let mut state = self.kxo.lock();
            let reader = state.readers.get(self.id)?;
            let wanted = room.min(tray.len());
            let count = reader.advance(delivered, &mut tray[..wanted]);
            if count == 0 {
                reader.tray = Some(tray);
                if core::mem::take(&mut reader.tray_wanted) {
                    self.kxo.news.notify_all();
                }
                break;
            }
            // The copy can fault and sleep for as long as user space likes.
            drop(state);
            copied = out.write_slice(bytes_of(&tray[..count]));
            delivered = if copied.is_ok() { count } else { 0 };
            total += delivered;
            // A tray that didn't fill emptied the fifo: what has come since can wait.
            room = if delivered == wanted {
                room - wanted
            } else {
                0
            };
        }

        match copied {
            Err(error) if total == 0 => Err(error),
            _ => Ok(total * Event::SIZE),
        }
    }

    fn write(&self, mut data: UserSliceReader) -> Result<usize> {
        if data.len() != Event::SIZE {
            return Err(EINVAL);
        }
        let answer = data.read()?;
        self.kxo.change(|state, now| {
            state
                .referee
                .answer(self.id, answer, now, &mut state.readers)
        })?;
        Ok(Event::SIZE)
    }

    fn poll(&self, file: &File, table: PollTable<'_>) -> u32 {
        // Register first: news that comes after the check below then still wakes the caller.
        table.register_wait(file, &self.kxo.news);
        match self.kxo.lock().readers.get(self.id) {
            Ok(reader) if reader.has_news() => READABLE | WRITABLE,
            _ => WRITABLE,
        }
    }

    fn ioctl(&self, file: &File, command: u32, argument: UserPtr) -> Result {
        crate::ioctl::dispatch(self, file, command, argument)
    }
}

impl OpenFile {
    /// Sleeps until the fifo has events and no other thread is reading them; returns the tray.
    fn wait_for_news(&self, file: &File) -> Result<KVec<Event>> {
        let mut guard = self.kxo.lock();
        loop {
            let State {
                referee, readers, ..
            } = &mut *guard;
            let reader = readers.get(self.id)?;
            if reader.tray.is_none() {
                reader.tray_wanted = true;
            } else if let Some(tray) = reader.has_news().then(|| reader.tray.take()).flatten() {
                reader.recover(Iterator::chain(referee.snapshot(), referee.turns(self.id)));
                return Ok(tray);
            }

            if file.flags() & O_NONBLOCK != 0 {
                return Err(EAGAIN);
            }
            // Lets go of the lock while it sleeps.
            if self.kxo.news.wait_interruptible_freezable(&mut guard) {
                return Err(ERESTARTSYS);
            }
        }
    }
}

impl Drop for OpenFile {
    /// Runs at the last `close`, which the kernel also does for a process that crashed.
    fn drop(&mut self) {
        let reader = self.kxo.change(|state, _| {
            state.referee.leave_all(self.id);
            state.readers.remove(self.id)
        });
        // Frees the fifo, now that the lock is free.
        drop(reader);
    }
}
