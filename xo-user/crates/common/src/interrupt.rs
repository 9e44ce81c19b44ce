// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Ctrl-C and its kin as a flag that every wait looks at, so that destructors get to clean up.

use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{mem, ptr};

use anyhow::Result;
use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{sigaction, SaFlags, SigAction, SigHandler, SigSet, Signal};

/// The longest that any wait goes without looking at the flag.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The number of the signal that came, or 0.
static SIGNAL: AtomicU8 = AtomicU8::new(0);

/// The flag itself, for a library that takes one.
pub fn flag() -> Arc<AtomicBool> {
    RAISED.clone()
}

/// Asks every thread to stop, as a signal does.
pub fn raise() {
    RAISED.store(true, SeqCst);
}

/// Whether the command is to stop.
pub fn is_raised() -> bool {
    RAISED.load(SeqCst)
}

/// Runs `command` with the signals that would end the process only raising the flag. After a
/// signal, an error goes to `report`, and the status is the one that a shell would give.
pub fn catching_signals(
    command: impl FnOnce() -> Result<()>,
    report: impl FnOnce(anyhow::Error),
) -> Result<ExitCode> {
    LazyLock::force(&RAISED);
    set_handlers(SigHandler::Handler(on_signal))?;
    let outcome = command();
    // With nothing left to clean up, a signal may end the process wherever it blocks.
    set_handlers(SigHandler::SigDfl)?;
    match SIGNAL.load(SeqCst) {
        0 => outcome.map(|()| ExitCode::SUCCESS),
        signal => {
            outcome.unwrap_or_else(report);
            Ok(ExitCode::from(128 + signal))
        }
    }
}

extern "C" fn on_signal(signal: libc::c_int) {
    SIGNAL.store(signal as u8, SeqCst);
    raise();
}

fn set_handlers(handler: SigHandler) -> nix::Result<()> {
    use Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    // No `SA_RESTART`, so that a signal ends a blocked write.
    let action = SigAction::new(handler, SaFlags::empty(), SigSet::empty());
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        if !is_ignored(signal) {
            // SAFETY: Our one handler only stores to atomics, and `RAISED` is initialised before
            // it is set. The old action, which might be invalid, is dropped unread.
            unsafe { sigaction(signal, &action) }?;
        }
    }
    Ok(())
}

/// Whether the process was started with this signal ignored, as by `nohup`. It must stay so.
pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: All zeros are a valid `sigaction`. Without a new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal as _, ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// An unbuffered stream that, once a signal has come, gives up on a reader that has stalled.
pub struct Output<F> {
    file: F,
    /// How long the reader may then take to make room.
    grace: Duration,
}

/// Standard output. The results are worth a short wait.
pub fn stdout() -> Output<io::Stdout> {
    let (file, grace) = (io::stdout(), Duration::from_secs(1));
    Output { file, grace }
}

/// Standard error.
pub fn stderr() -> Output<io::Stderr> {
    let (file, grace) = (io::stderr(), Duration::ZERO);
    Output { file, grace }
}

impl<F: AsFd> Write for Output<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            let signalled = SIGNAL.load(SeqCst) != 0;
            let wait = if signalled { self.grace } else { POLL_INTERVAL };
            let wait = PollTimeout::try_from(wait).unwrap_or(PollTimeout::MAX);
            let mut files = [PollFd::new(self.file.as_fd(), PollFlags::POLLOUT)];
            match poll(&mut files, wait) {
                Ok(0) if signalled => {
                    return Err(io::Error::new(
                        ErrorKind::TimedOut,
                        "the output is not read",
                    ));
                }
                Ok(0) | Err(Errno::EINTR) => {}
                _ => break,
            }
        }
        // A pipe that polls as writable has room for this much.
        let bytes = &bytes[..bytes.len().min(libc::PIPE_BUF)];
        Ok(nix::unistd::write(&self.file, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
