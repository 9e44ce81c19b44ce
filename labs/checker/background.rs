// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A call that blocks, made in a thread of its own so that the check can wake or interrupt it.

use std::ffi::c_int;
use std::fs;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use nix::sys::signal::{sigaction, SaFlags, SigAction, SigHandler, SigSet, Signal};
use nix::unistd::{gettid, Pid};

use crate::check::{step, wait_until, Outcome};

pub(crate) struct Background<T> {
    thread: JoinHandle<T>,
    id: Pid,
}

static HANDLED: AtomicBool = AtomicBool::new(false);

extern "C" fn handle(_: c_int) {
    HANDLED.store(true, Ordering::Release);
}

impl<T: Send + 'static> Background<T> {
    pub(crate) fn start(call: impl FnOnce() -> T + Send + 'static) -> Self {
        step("start another thread");
        let (sender, id) = mpsc::channel();
        let thread = thread::spawn(move || {
            sender.send(gettid()).unwrap();
            call()
        });
        let id = id.recv().unwrap();
        Self { thread, id }
    }

    pub(crate) fn has_returned(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits until the call sleeps in the module or in `poll`, or has returned.
    pub(crate) fn wait_until_asleep(&self) -> Outcome {
        let file = |name| {
            fs::read_to_string(format!("/proc/self/task/{}/{name}", self.id)).unwrap_or_default()
        };
        let is_asleep = || {
            let (state, stack) = (file("stat"), file("stack"));
            (state.contains(") S ") || state.contains(") D "))
                && (stack.contains("[kxolab") || stack.contains("poll"))
        };
        wait_until(
            "that thread sleeps",
            || self.has_returned() || is_asleep(),
            "whether it waits on a condition variable, or spins",
        )
    }

    /// Sends a signal, after which a call that was asleep should fail with `EINTR`.
    pub(crate) fn interrupt(&self) -> Outcome {
        step("send that thread a signal");
        self.signal(SaFlags::empty())
    }

    /// Sends a signal, after which a call that was asleep should start again.
    pub(crate) fn interrupt_and_restart(&self) -> Outcome {
        step("send that thread a signal whose handler has SA_RESTART");
        self.signal(SaFlags::SA_RESTART)
    }

    fn signal(&self, flags: SaFlags) -> Outcome {
        let action = SigAction::new(SigHandler::Handler(handle), flags, SigSet::empty());
        // SAFETY: The handler only stores to an atomic.
        unsafe { sigaction(Signal::SIGUSR1, &action) }.unwrap();
        HANDLED.store(false, Ordering::Relaxed);
        // SAFETY: The thread has not been joined or detached, so its handle is valid.
        unsafe { libc::pthread_kill(self.thread.as_pthread_t(), libc::SIGUSR1) };
        wait_until(
            "its signal handler has run",
            || HANDLED.load(Ordering::Acquire) || self.has_returned(),
            "whether the wait is interruptible, and the call returns when it is interrupted",
        )
    }

    /// Waits for the call's result.
    pub(crate) fn finish(self) -> T {
        step("wait for that thread's call to return");
        self.thread.join().unwrap()
    }
}
