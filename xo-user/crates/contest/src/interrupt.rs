// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Ctrl-C and its kin, as a flag that every wait looks at, so that destructors get to clean up.

use std::io;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::Arc;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

/// The longest that any wait goes without looking at the flag.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Interrupt {
    raised: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl Interrupt {
    /// From now on, the signals that would end the process only raise the flag.
    pub fn on_signals() -> io::Result<Self> {
        let interrupt = Self::default();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            flag::register_usize(signal, interrupt.signal.clone(), signal as usize)?;
            flag::register(signal, interrupt.flag())?;
        }
        Ok(interrupt)
    }

    pub fn flag(&self) -> Arc<AtomicBool> {
        self.raised.clone()
    }

    pub fn raise(&self) {
        self.raised.store(true, Ordering::SeqCst);
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::SeqCst)
    }

    /// The status that a shell would report for the signal, if one came.
    pub fn status(&self) -> Option<ExitCode> {
        let signal = self.signal.load(Ordering::SeqCst) as u8;
        (signal != 0).then(|| ExitCode::from(128 + signal))
    }
}
