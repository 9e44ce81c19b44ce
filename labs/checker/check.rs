// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What a check is, and how it says what it does and expects.
//!
//! A check runs in a process of its own, and tells the watchdog of each step on its standard output.
//! So the steps are known even if the last one never returns.

use std::cell::Cell;
use std::fmt::{self, Debug, Display};
use std::time::Duration;
use std::{process, thread};

use crate::kernel::slowness;

/// A sentence that is true of a right answer, and the function that tries it.
pub(crate) type Check = (&'static str, fn() -> Outcome);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) struct Failure {
    pub(crate) expected: String,
    pub(crate) got: String,
    /// What the learner should look at.
    pub(crate) advice: String,
}

impl Failure {
    pub(crate) fn new(expected: impl Display, got: impl Display, advice: &str) -> Self {
        Self {
            expected: expected.to_string(),
            got: got.to_string(),
            advice: advice.to_owned(),
        }
    }
}

/// Sends the watchdog one line.
pub(crate) fn tell(kind: &str, text: impl Display) {
    println!("{kind}\t{}", text.to_string().replace('\n', "\\n"));
}

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Records what the check is about to do.
pub(crate) fn step(text: impl Display) {
    if !IS_QUIET.get() {
        tell("step", text);
    }
}

/// Runs `work` without recording its steps. Each costs a system call, and wakes the watchdog.
pub(crate) fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let was_quiet = IS_QUIET.replace(true);
    let result = work();
    IS_QUIET.set(was_quiet);
    result
}

/// Sets the advice for a hang in the steps that follow.
pub(crate) fn if_it_hangs(advice: &str) {
    tell("advice", advice);
}

/// Prints a line, whether or not the check passes.
pub(crate) fn say(text: impl Display) {
    println!("{text}");
}

/// The exit status of a check that has been left out.
pub(crate) const LEFT_OUT: i32 = 3;

/// Ends a check that can't be made. It doesn't fail, but neither is its sentence shown as true.
pub(crate) fn leave_out(why: impl Display) -> ! {
    say(format!("note    {why}"));
    process::exit(LEFT_OUT);
}

pub(crate) fn ensure(
    condition: bool,
    expected: impl Display,
    got: impl Display,
    advice: &str,
) -> Outcome {
    if condition {
        Ok(())
    } else {
        Err(Failure::new(expected, got, advice))
    }
}

pub(crate) fn expect<T: PartialEq + Debug>(got: T, expected: T, advice: &str) -> Outcome {
    if got == expected {
        return Ok(());
    }
    let (expected, got) = (format!("{expected:?}"), format!("{got:?}"));
    Err(Failure::new(expected, got, advice))
}

/// Like [`expect`], for a value that the module reaches in its own time.
pub(crate) fn eventually<T: PartialEq + Debug>(
    mut get: impl FnMut() -> T,
    expected: T,
    advice: &str,
) -> Outcome {
    // Counting naps, rather than reading a clock, allows for a VM that its host keeps waiting.
    for naps in 0..160 * slowness() {
        if get() == expected {
            return Ok(());
        }
        // Most waits are short, so the first naps are too.
        thread::sleep(Duration::from_millis((1 + naps).min(20).into()));
    }
    expect(get(), expected, advice)
}

/// Waits for a condition. `what` completes "wait until ...".
pub(crate) fn wait_until(what: &str, condition: impl FnMut() -> bool, advice: &str) -> Outcome {
    step(format!("wait until {what}"));
    eventually(condition, true, advice)
        .map_err(|_| Failure::new(what, "that did not happen", advice))
}

/// Bytes that print as a string.
#[derive(Clone, PartialEq)]
pub(crate) struct Bytes(pub(crate) Vec<u8>);

pub(crate) fn bytes(data: impl AsRef<[u8]>) -> Bytes {
    Bytes(data.as_ref().to_vec())
}

impl Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 40;
        match self.0.get(..SHOWN) {
            Some(start) => write!(
                f,
                "\"{}\"... ({} bytes)",
                start.escape_ascii(),
                self.0.len()
            ),
            None => write!(f, "\"{}\"", self.0.escape_ascii()),
        }
    }
}
