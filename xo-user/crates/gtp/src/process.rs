// SPDX-License-Identifier: GPL-2.0 OR MIT

//! An engine's process: talking to it without ever blocking, and leaving nothing of it behind.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{fcntl, FcntlArg, OFlag};
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{killpg, Signal};
use nix::sys::wait::{waitid, Id, WaitPidFlag, WaitStatus};
use nix::unistd::Pid;

/// How long a process that is expected to end gets to do so.
const GRACE: Duration = Duration::from_secs(1);

/// How much of the standard error is kept.
const LOG_TAIL: usize = 1024;

pub(crate) struct Process {
    child: Child,
    input: Option<File>,
    output: File,
    errors: Option<File>,
    log_tail: Vec<u8>,
}

impl Process {
    /// The child gets a process group of its own. So the terminal's Ctrl-C reaches only us, and
    /// one signal from us reaches all that a wrapper script has started.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let command = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.process_group(0).spawn()?;
        Ok(Self {
            input: Some(non_blocking(child.stdin.take())),
            output: non_blocking(child.stdout.take()),
            errors: Some(non_blocking(child.stderr.take())),
            log_tail: Vec::new(),
            child,
        })
    }

    /// Fails with `WouldBlock` if the process has let its input fill up.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let input = self.input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(bytes)
    }

    /// Appends what the process writes within `wait`. `false` once no more can come.
    pub fn read(&mut self, into: &mut Vec<u8>, wait: Duration) -> io::Result<bool> {
        let files = [Some(&self.output), self.errors.as_ref()]
            .into_iter()
            .flatten();
        let mut files: Vec<_> = files
            .map(|f| PollFd::new(f.as_fd(), PollFlags::POLLIN))
            .collect();
        match poll(
            &mut files,
            PollTimeout::try_from(wait).unwrap_or(PollTimeout::MAX),
        ) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        // Asked first: whatever a process wrote before it ended is in the pipe by now. The pipe
        // alone won't do, as a child of the engine may hold it open.
        let ended = self.status().is_some();
        self.read_errors();
        let count = read_some(&self.output, into)?;
        Ok(count.map_or(!ended, |count| count > 0))
    }

    fn read_errors(&mut self) {
        if let Some(errors) = &self.errors {
            if matches!(read_some(errors, &mut self.log_tail), Ok(Some(0)) | Err(_)) {
                self.errors = None;
            }
            self.log_tail
                .drain(..self.log_tail.len().saturating_sub(LOG_TAIL));
        }
    }

    /// Closes the input, waits briefly for the process to end, and says how it did.
    pub fn finish(&mut self) -> String {
        self.input = None;
        let deadline = Instant::now() + GRACE;
        while self.status().is_none() && Instant::now() < deadline {
            self.read_errors();
            thread::sleep(Duration::from_millis(2));
        }
        self.read_errors();
        let how = self.status().unwrap_or_else(|| "closed its pipe".into());
        let log = String::from_utf8_lossy(&self.log_tail);
        match log.lines().rfind(|line| !line.trim().is_empty()) {
            Some(last_line) => format!("{how} after saying {last_line:?}"),
            None => how,
        }
    }

    /// How the process ended, if it has. It stays a zombie, so that no other can get its id.
    fn status(&self) -> Option<String> {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        match waitid(Id::Pid(self.pid()), flags) {
            Ok(WaitStatus::Exited(_, status)) => Some(format!("exited with status {status}")),
            Ok(WaitStatus::Signaled(_, signal, _)) => Some(format!("was killed by {signal}")),
            _ => None,
        }
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = killpg(self.pid(), Signal::SIGKILL);
        // It may have left its group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn non_blocking(pipe: Option<impl Into<OwnedFd>>) -> File {
    let pipe = pipe.expect("the pipe was asked for").into();
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).expect("any pipe can be non-blocking");
    pipe.into()
}

/// Appends up to a pipe's capacity. `None` if nothing is there yet, 0 at the end.
fn read_some(mut pipe: &File, into: &mut Vec<u8>) -> io::Result<Option<usize>> {
    let mut bytes = [0; 1 << 16];
    match pipe.read(&mut bytes) {
        Ok(count) => {
            into.extend_from_slice(&bytes[..count]);
            Ok(Some(count))
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(error),
    }
}
