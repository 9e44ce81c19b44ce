// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Runs a program on a pseudo-terminal, types at it, and reads its screen as a person would.

// The constants are what the keys of those names send.
#![allow(missing_docs)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::fcntl::{fcntl, FcntlArg, FdFlag};
use nix::poll::{poll, PollFd, PollFlags};
use nix::pty::{openpty, Winsize};
use nix::sys::signal::{kill, Signal};
use nix::sys::termios::{tcgetattr, Termios};
use nix::unistd::{setsid, Pid};

use crate::PATIENCE;

pub const CTRL_C: &str = "\x03";
pub const CTRL_P: &str = "\x10";
pub const CTRL_Q: &str = "\x11";
pub const CTRL_R: &str = "\x12";
pub const CTRL_Z: &str = "\x1a";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const HOME: &str = "\x1b[H";
pub const END: &str = "\x1b[F";
pub const PAGE_DOWN: &str = "\x1b[6~";

/// A program and its terminal. Dropping it kills the program.
pub struct Pty {
    /// `None` once the terminal has been hung up.
    master: Option<File>,
    child: Child,
    parser: vt100::Parser,
    modes_before: Termios,
    /// Every byte that the program has written.
    pub output: Vec<u8>,
}

impl Pty {
    /// Starts `command` as the leader of a session on a terminal of this size. The locale is UTF-8
    /// and colours are on, unless `command` sets those variables itself.
    pub fn spawn(mut command: Command, columns: u16, rows: u16) -> Self {
        let pty = openpty(&winsize(columns, rows), None).unwrap();
        for fd in [&pty.master, &pty.slave] {
            fcntl(fd, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        for (name, value) in [("TERM", "xterm"), ("LC_ALL", "C.UTF-8"), ("NO_COLOR", "")] {
            if command.get_envs().all(|(set, _)| set != name) {
                command.env(name, value);
            }
        }
        let slave = || pty.slave.try_clone().unwrap();
        command.stdin(slave()).stdout(slave()).stderr(slave());
        let take_terminal = || {
            setsid()?;
            // SAFETY: TIOCSCTTY takes an integer and touches no memory.
            nix::errno::Errno::result(unsafe { libc::ioctl(0, libc::TIOCSCTTY, 0) })?;
            Ok(())
        };
        // SAFETY: The closure makes two system calls, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(take_terminal) };
        Self {
            modes_before: tcgetattr(&pty.master).unwrap(),
            child: command.spawn().unwrap(),
            master: Some(pty.master.into()),
            parser: vt100::Parser::new(rows, columns, 0),
            output: Vec::new(),
        }
    }

    /// Types `keys`.
    pub fn send(&mut self, keys: &str) {
        self.master().write_all(keys.as_bytes()).unwrap();
    }

    /// Clicks on a character cell, counted from 0.
    pub fn click(&mut self, column: usize, row: usize) {
        let reports = self.screen().mouse_protocol_mode();
        assert_ne!(reports, vt100::MouseProtocolMode::None, "the mouse is off");
        let (x, y) = (column + 1, row + 1);
        self.send(&format!("\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m"));
    }

    /// The text on the screen.
    pub fn text(&self) -> String {
        let columns = self.screen().size().1;
        let rows: Vec<_> = self.screen().rows(0, columns).collect();
        rows.join("\n")
    }

    /// The number that follows the first `label` on the screen.
    pub fn number_after(&self, label: &str) -> Option<u64> {
        let text = self.text();
        let (_, rest) = text.split_once(label)?;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    }

    /// The screen, with its colours and modes.
    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// Waits until the screen shows `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |pty| pty.text().contains(text));
        // The keys are listed only on the full screen, which must not draw over the user's own.
        assert!(self.screen().alternate_screen() || !self.text().contains("q quit"));
    }

    /// Keeps the screen up to date until `done`; `what` names the condition if it never comes.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !done(self) {
            let late = Instant::now() > deadline;
            assert!(!late, "gave up waiting for {what:?}:\n{}", self.text());
            self.read();
        }
    }

    /// Waits until the program has ended, and reads the rest of its output.
    #[track_caller]
    pub fn wait_exit(&mut self) -> ExitStatus {
        self.wait_until("the exit", |pty| pty.child.try_wait().unwrap().is_some());
        while self.read() {}
        self.child.wait().unwrap()
    }

    /// Whether the terminal is as it was before the program ran.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        tcgetattr(self.master()).unwrap() == self.modes_before
            && !screen.alternate_screen()
            && !screen.hide_cursor()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }

    /// Changes the size of the window.
    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.set_size(rows, columns);
        let size = winsize(columns, rows);
        // SAFETY: TIOCSWINSZ reads one `winsize`, which lives through the call.
        let status = unsafe { libc::ioctl(self.master().as_raw_fd(), libc::TIOCSWINSZ, &size) };
        assert_eq!(status, 0);
    }

    /// Closes the window.
    pub fn hang_up(&mut self) {
        self.master = None;
    }

    /// The terminal, as another program would open it.
    pub fn terminal(&self) -> File {
        let mut options = File::options();
        options.write(true).custom_flags(libc::O_NOCTTY);
        options.open(format!("/proc/{}/fd/1", self.pid())).unwrap()
    }

    /// The program's process id.
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    /// Sends the program a signal.
    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    fn master(&self) -> &File {
        self.master.as_ref().expect("the terminal was hung up")
    }

    /// Takes what output comes within a moment, and tells whether there was any.
    fn read(&mut self) -> bool {
        const MOMENT_MS: u8 = 10;
        let mut bytes = [0; 1 << 14];
        let count = self.master.as_ref().map_or(Ok(0), |mut master| {
            match poll(
                &mut [PollFd::new(master.as_fd(), PollFlags::POLLIN)],
                MOMENT_MS,
            )? {
                0 => Err(std::io::ErrorKind::TimedOut.into()),
                _ => master.read(&mut bytes),
            }
        });
        match count {
            Ok(count @ 1..) => {
                self.parser.process(&bytes[..count]);
                self.output.extend_from_slice(&bytes[..count]);
                return true;
            }
            Err(error) if error.kind() == std::io::ErrorKind::TimedOut => {}
            // One end is closed, so `poll` doesn't wait.
            _ => std::thread::sleep(Duration::from_millis(MOMENT_MS.into())),
        }
        false
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn winsize(columns: u16, rows: u16) -> Winsize {
    Winsize {
        ws_row: rows,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    }
}
