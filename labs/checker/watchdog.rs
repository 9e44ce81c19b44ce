// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Runs a check in a child process, and gives a verdict even if the child hangs in the kernel.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{process, thread};

use nix::fcntl::OFlag;
use nix::poll::{poll, PollFd, PollFlags};
use nix::sys::signal::{killpg, Signal};
use nix::sys::wait::{waitpid, WaitPidFlag, WaitStatus};
use nix::unistd::{dup2_stderr, dup2_stdout, fork, pipe2, setsid, ForkResult, Pid};

use crate::check::{tell, Failure, Outcome, LEFT_OUT};
use crate::host;
use crate::kernel::{self, slowness};

/// Time is counted in naps of the watchdog, which stretch when the host keeps the VM waiting.
const NAP_MS: u8 = 50;
/// A step has hung after this many naps with nothing running: four seconds.
const IDLE_NAPS: u32 = 80;
/// Or after this many in all, since a loop that never ends keeps running: fifteen seconds.
const NAPS: u32 = 300;
/// How long a check that has failed may take to end: one second.
const NAPS_TO_EXIT: u32 = 20;
/// Ends a check that keeps taking steps, as when `read` never reaches the end of a file.
const LONGEST_CHECK: Duration = Duration::from_secs(25);
const STEPS_SHOWN: usize = 8;

pub(crate) type Verdict = Result<Ending, Box<Report>>;

/// How a check has ended, if it hasn't failed.
pub(crate) enum Ending {
    Passed,
    LeftOut,
}

/// What the child has said so far. It becomes the report of a failure.
#[derive(Default)]
pub(crate) struct Report {
    /// Each step, and how many times in a row it was taken.
    steps: Vec<(String, u32)>,
    expected: String,
    got: String,
    advice: String,
    stacks: String,
    /// Whether the check has outlived its killing. The module can't be unloaded then.
    pub(crate) is_stuck: bool,
}

pub(crate) fn watch(check: impl Fn() -> Outcome) -> Verdict {
    let (from_child, to_parent) = pipe2(OFlag::O_CLOEXEC).expect("pipe");
    // SAFETY: This process has one thread, so the child inherits no lock that another one holds.
    let child = match unsafe { fork() }.expect("fork") {
        ForkResult::Child => run_as_child(check, to_parent),
        ForkResult::Parent { child } => child,
    };
    drop(to_parent);

    let mut report = Box::<Report>::default();
    if !report.listen(from_child) {
        report.stacks = kernel::stacks_in_the_module();
        // A check that has failed can't end while one of its threads is stuck in the module.
        if report.got.is_empty() {
            report.expected = "that the last step ends".into();
            report.got = "it hangs".into();
        }
        if report.advice.is_empty() {
            report.advice = "what that step waits for, or whether it loops for ever".into();
        }
        report.is_stuck = !end(child);
        return Err(report);
    }
    let status = waitpid(child, None).expect("waitpid");
    let failure = match (host::complaint(), status) {
        (Some(warning), _) => Failure::new(
            "no warning from the kernel",
            warning,
            "the kernel's report below, from the first line that ends in [kxolab]",
        ),
        (None, WaitStatus::Exited(_, 0)) => return Ok(Ending::Passed),
        (None, WaitStatus::Exited(_, LEFT_OUT)) => return Ok(Ending::LeftOut),
        (None, WaitStatus::Exited(_, 1)) => return Err(report),
        _ => Failure::new(
            "that the check runs to its end",
            format!("it ended with {status:?}"),
            "whether the module wrote outside the memory that it was given",
        ),
    };
    (report.expected, report.got, report.advice) = (failure.expected, failure.got, failure.advice);
    Err(report)
}

fn run_as_child(check: impl Fn() -> Outcome, to_parent: OwnedFd) -> ! {
    setsid().expect("setsid");
    dup2_stdout(&to_parent).expect("dup2");
    dup2_stderr(&to_parent).expect("dup2");
    let Err(failure) = check() else {
        process::exit(0);
    };
    tell("expected", failure.expected);
    tell("got", failure.got);
    tell("advice", failure.advice);
    process::exit(1);
}

/// Kills a child that hangs. One in an uninterruptible sleep stays, so the wait for it is short.
/// Returns whether it has ended.
fn end(child: Pid) -> bool {
    let _ = killpg(child, Signal::SIGKILL);
    for _ in 0..20 {
        if waitpid(child, Some(WaitPidFlag::WNOHANG)) != Ok(WaitStatus::StillAlive) {
            return true;
        }
        thread::sleep(Duration::from_millis(NAP_MS.into()));
    }
    false
}

impl Report {
    /// Takes the child's lines until it ends. Returns `false` if it hangs instead.
    fn listen(&mut self, from_child: OwnedFd) -> bool {
        let mut lines = BufReader::new(File::from(from_child));
        let deadline = Instant::now() + LONGEST_CHECK * slowness();
        let (mut naps, mut idle_naps) = (0, 0);
        while naps < NAPS * slowness()
            && idle_naps < IDLE_NAPS * slowness()
            && (self.got.is_empty() || naps < NAPS_TO_EXIT * slowness())
            && Instant::now() < deadline
        {
            let pipe = PollFd::new(lines.get_ref().as_fd(), PollFlags::POLLIN);
            if lines.buffer().is_empty() && poll(&mut [pipe], NAP_MS) != Ok(1) {
                naps += 1;
                idle_naps += u32::from(!kernel::others_are_running());
                continue;
            }
            (naps, idle_naps) = (0, 0);
            let mut line = String::new();
            if lines.read_line(&mut line).expect("the child's line") == 0 {
                return true;
            }
            self.take(line.trim_end_matches('\n'));
        }
        false
    }

    fn take(&mut self, line: &str) {
        match line.split_once('\t') {
            Some(("step", text)) => match self.steps.last_mut() {
                Some((last, times)) if last == text => *times += 1,
                _ => self.steps.push((text.into(), 1)),
            },
            Some(("expected", text)) => self.expected = text.into(),
            Some(("got", text)) => self.got = text.into(),
            Some(("advice", text)) => self.advice = text.into(),
            _ => println!("{line}"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |label: &str, text: &str| writeln!(f, "    {label:<9} {text}");
        // The first step is the `insmod`, whose parameters explain the rest.
        let left_out = 1..self.steps.len().saturating_sub(STEPS_SHOWN);
        for (index, (text, times)) in self.steps.iter().enumerate() {
            let step = &match times {
                1 => text.clone(),
                _ => format!("{text}, {times} times"),
            };
            match index {
                0 => row("did", step)?,
                _ if !left_out.contains(&index) => row("", step)?,
                1 => row("", "...")?,
                _ => {}
            }
        }
        row("expected", &self.expected)?;
        row("got", &self.got)?;
        row("look at", &self.advice)?;
        f.write_str(&self.stacks)
    }
}
