// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One command, started as a login would start it: in a new session, with every signal at its
//! default, and with a terminal of its own if the user has one.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{channel, Receiver, Sender};
use std::sync::Arc;
use std::{env, thread};

use nix::fcntl::{open, OFlag};
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};
use nix::pty::{openpty, Winsize};
use nix::sys::signal::{killpg, Signal};
use nix::sys::stat::{umask, Mode};
use nix::sys::termios::{tcgetattr, tcsetattr, InputFlags, SetArg};
use nix::unistd::{pipe2, setsid, sync, Pid};

use crate::modules;
use crate::port::{kind, words, Port};

const CHUNK: usize = 32 * 1024;
/// Enough reads to empty a pipe or a terminal. A process that the job left behind could go on
/// filling it for ever.
const LAST_READS: usize = 64;

/// Dropping a job that still runs hangs it up, as closing a terminal's window does.
pub struct Job {
    leader: Pid,
    ended: Arc<AtomicBool>,
    /// The job's standard input: a pipe, or its terminal.
    input: Sender<Vec<u8>>,
    terminal: Option<File>,
    taken: Sender<()>,
}

/// A started command, and our ends of its streams. Each output has the kind of its messages.
struct Process {
    child: Child,
    input: File,
    outputs: Vec<(u8, File)>,
    terminal: Option<File>,
}

impl Job {
    /// If the command can't be started, tells the host as a shell would.
    pub fn start(port: &'static Port, id: u32, request: &[u8]) -> Option<Self> {
        let process = spawn(&words(request)).inspect_err(|error| {
            let missing = error.kind() == ErrorKind::NotFound;
            port.send(id, kind::STDERR, format!("kxo: {error}\r\n").as_bytes());
            port.send(id, kind::EXIT, &[if missing { 127 } else { 126 }]);
        });
        let process = process.ok()?;
        let ((input, chunks), (taken, receipts)) = (channel(), channel());
        let job = Self {
            leader: Pid::from_raw(process.child.id() as i32),
            ended: Arc::default(),
            input,
            terminal: process.terminal,
            taken,
        };
        let ended = job.ended.clone();
        thread::spawn(move || copy_input(port, id, &chunks, process.input));
        thread::spawn(move || {
            let status = copy_output(port, id, &receipts, process.child, process.outputs);
            ended.store(true, Ordering::Relaxed);
            // The host may pull the plug as soon as it has the status.
            sync();
            modules::announce(port);
            port.send(id, kind::EXIT, &[status.unwrap_or(125)]);
        });
        Some(job)
    }

    pub fn feed(&self, data: Vec<u8>) {
        let _ = self.input.send(data);
    }

    pub fn output_taken(&self) {
        let _ = self.taken.send(());
    }

    pub fn resize(&self, size: &[u8]) {
        if let (Some(terminal), Some(size)) = (&self.terminal, parse_size(size)) {
            // SAFETY: The descriptor is open, and this ioctl only reads a `winsize`.
            unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSWINSZ, &size) };
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if !self.ended.load(Ordering::Relaxed) {
            let _ = killpg(self.leader, Signal::SIGHUP);
            let _ = killpg(self.leader, Signal::SIGCONT);
        }
    }
}

fn parse_size(text: &[u8]) -> Option<Winsize> {
    let (rows, columns) = std::str::from_utf8(text).ok()?.split_once(' ')?;
    Some(Winsize {
        ws_row: rows.parse().ok()?,
        ws_col: columns.parse().ok()?,
        ws_xpixel: 0,
        ws_ypixel: 0,
    })
}

fn spawn(request: &[&OsStr]) -> io::Result<Process> {
    let mut parts = request[2..].splitn(2, |word| word.is_empty());
    let (Some(variables), Some([program, arguments @ ..])) = (parts.next(), parts.next()) else {
        return Err(ErrorKind::InvalidInput.into());
    };
    let about = |name: &OsStr, error: io::Error| {
        io::Error::new(error.kind(), format!("{}: {error}", name.to_string_lossy()))
    };
    env::set_current_dir(request[1]).map_err(|error| about(request[1], error))?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear();
    command.envs(variables.chunks(2).map(|pair| (pair[0], pair[1])));

    let terminal = match parse_size(request[0].as_bytes()) {
        Some(size) => Some(connect_terminal(&mut command, &size)?),
        None => {
            command.stdin(Stdio::piped());
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
            None
        }
    };
    let has_terminal = terminal.is_some();
    // SAFETY: The function makes only system calls, which is all that is allowed after `fork`.
    unsafe { command.pre_exec(move || start_afresh(has_terminal)) };
    let mut child = command.spawn().map_err(|error| about(program, error))?;

    let (input, outputs) = match &terminal {
        Some(master) => (
            master.try_clone()?,
            vec![(kind::STDOUT, master.try_clone()?)],
        ),
        None => (
            take(&mut child.stdin),
            vec![
                (kind::STDOUT, take(&mut child.stdout)),
                (kind::STDERR, take(&mut child.stderr)),
            ],
        ),
    };
    Ok(Process {
        child,
        input,
        outputs,
        terminal,
    })
}

fn take(pipe: &mut Option<impl Into<OwnedFd>>) -> File {
    File::from(pipe.take().expect("the stream is piped").into())
}

/// Gives the command a new terminal, and returns its master side.
fn connect_terminal(command: &mut Command, size: &Winsize) -> io::Result<File> {
    let pty = openpty(size, None)?;
    let mut settings = tcgetattr(&pty.slave)?;
    settings.input_flags |= InputFlags::IUTF8;
    tcsetattr(&pty.slave, SetArg::TCSANOW, &settings)?;
    command.stdin(pty.slave.try_clone()?);
    command.stdout(pty.slave.try_clone()?).stderr(pty.slave);
    Ok(pty.master.into())
}

/// Undoes, in the child, all that it would inherit from us and from whatever started us.
fn start_afresh(has_terminal: bool) -> io::Result<()> {
    setsid()?;
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    let adjustment = open(c"/proc/self/oom_score_adj", OFlag::O_WRONLY, Mode::empty())?;
    nix::unistd::write(adjustment, b"0")?;
    // The kernel's `struct sigaction` for SIG_DFL. libc's own call would leave two signals out.
    let default = [0u64; 4];
    // SAFETY: The one pointer is to a whole `struct sigaction`, which is only read. No descriptor is
    // closed before the `exec`.
    unsafe {
        for signal in 1..=64 {
            libc::syscall(libc::SYS_rt_sigaction, signal, &default, 0usize, 8usize);
        }
        libc::syscall(libc::SYS_close_range, 3, !0u32, libc::CLOSE_RANGE_CLOEXEC);
        if has_terminal && libc::ioctl(0, libc::TIOCSCTTY, 0) != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// An empty chunk is the end of the input. So is a job that has closed it: the host then gets no
/// receipt, and reads no more.
fn copy_input(port: &Port, id: u32, chunks: &Receiver<Vec<u8>>, mut input: File) {
    for chunk in chunks {
        if chunk.is_empty() || input.write_all(&chunk).is_err() {
            return;
        }
        port.send(id, kind::TAKEN, &[]);
    }
}

/// Copies output until the command itself has ended, whatever it leaves running or hung. Returns
/// its status as a shell would give it.
fn copy_output(
    port: &Port,
    id: u32,
    receipts: &Receiver<()>,
    mut child: Child,
    mut outputs: Vec<(u8, File)>,
) -> io::Result<u8> {
    let (exited, running) = pipe2(OFlag::O_CLOEXEC)?;
    let waiter = thread::spawn(move || {
        let _running = running;
        child.wait()
    });
    let mut buffer = vec![0; CHUNK];
    let mut reads_left = LAST_READS;
    while reads_left > 0 {
        let files = outputs.iter().map(|(_, file)| file.as_fd());
        let watch = |file| PollFd::new(file, PollFlags::POLLIN);
        let mut watched: Vec<_> = [exited.as_fd()]
            .into_iter()
            .chain(files)
            .map(watch)
            .collect();
        if poll(&mut watched, PollTimeout::NONE).is_err() {
            continue;
        }
        let ready: Vec<_> = watched.iter().map(|fd| fd.any() == Some(true)).collect();
        let Some(index) = ready[1..].iter().position(|&ready| ready) else {
            break;
        };
        reads_left -= usize::from(ready[0]);
        // The stream goes to the back of the list, so that a busy one can't starve the other.
        let (kind, mut file) = outputs.remove(index);
        if let Ok(length @ 1..) = file.read(&mut buffer) {
            port.send(id, kind, &buffer[..length]);
            if receipts.recv().is_ok() {
                outputs.push((kind, file));
            }
        }
    }
    let status = waiter.join().expect("waiting doesn't panic")?;
    Ok(status
        .code()
        .or(status.signal().map(|n| 128 + n))
        .unwrap_or(125) as u8)
}
