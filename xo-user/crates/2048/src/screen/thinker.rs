// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A search on a thread of its own, so that keys work however long it takes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::Arc;
use std::thread;

use crate::game::Game;
use crate::players::{Advice, Mover};

/// Thinks about one board. Dropping it cancels the search.
pub struct Thinker {
    advice: Receiver<Advice>,
    /// The thread holds this socket's other end, so `poll` tells when it has finished.
    done: Option<UnixStream>,
    cancel: Arc<AtomicBool>,
}

impl Thinker {
    pub fn start(game: &Game, mover: Mover) -> io::Result<Self> {
        let (done, running) = UnixStream::pair()?;
        let (sender, advice) = mpsc::channel();
        let cancel = Arc::new(AtomicBool::new(false));
        let (game, cancelled) = (game.clone(), Arc::clone(&cancel));
        thread::Builder::new().spawn(move || {
            if let Some(advice) = game.consult(mover, &cancelled) {
                // Nobody listens if the board has changed since.
                let _ = sender.send(advice);
            }
            drop((sender, running));
        })?;
        Ok(Self {
            advice,
            done: Some(done),
            cancel,
        })
    }

    /// A file that becomes readable when [`Self::take_advice`] should be called.
    pub fn done_signal(&self) -> Option<BorrowedFd<'_>> {
        self.done.as_ref().map(AsFd::as_fd)
    }

    /// The result, once. A finished game has none.
    pub fn take_advice(&mut self) -> Option<Advice> {
        let result = self.advice.try_recv();
        if !matches!(result, Err(TryRecvError::Empty)) {
            self.done = None;
        }
        result.ok()
    }
}

impl Drop for Thinker {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
    }
}
