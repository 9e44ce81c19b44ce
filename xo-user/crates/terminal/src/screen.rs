// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The full screen: draws frames, and waits for keys and signals.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use crossterm::queue;
use crossterm::terminal::{window_size, Clear, ClearType};
use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{killpg, SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{getpgrp, read};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Frame, Terminal, TerminalOptions, Viewport};

use crate::modes::{self, Output};
use crate::{input, Input, Theme};

/// Whether clicks are reported. While they are, the terminal doesn't select text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mouse {
    /// The mouse is the terminal's.
    Off,
    /// Clicks arrive as [`Input::Click`].
    On,
}

/// The terminal in full-screen mode. Dropping it, or a panic, puts the terminal back as it was.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<Output>>,
    theme: Theme,
    mouse: Mouse,
    signals: SignalFd,
    /// The start of an escape sequence whose end has not been read yet.
    unfinished: Vec<u8>,
    inputs: VecDeque<Input>,
}

/// The signals that become [`Input`]s while there is a screen.
fn handled_signals() -> SigSet {
    use Signal::*;
    SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH])
}

impl Screen {
    /// Takes over the terminal.
    ///
    /// Call it before starting any thread: threads inherit the signal mask, and an older one
    /// would let `SIGTERM` end the process with the terminal still raw.
    pub fn enter(mouse: Mouse) -> io::Result<Self> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(io::Error::other(
                "the full screen needs a terminal for both input and output",
            ));
        }
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let screen = Self {
            terminal: blank_terminal()?,
            theme: Theme::from_env(),
            mouse,
            signals: SignalFd::with_flags(&handled_signals(), flags)?,
            unfinished: Vec::new(),
            inputs: VecDeque::new(),
        };
        handled_signals().thread_block()?;
        modes::enter(mouse)?;
        Ok(screen)
    }

    /// Draws a frame, fitted to the [`Theme`]. Only the cells that changed are sent.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.draw(|frame| {
            render(frame);
            self.theme.adapt(frame.buffer_mut());
        })?;
        Ok(())
    }

    /// The next input, waiting up to `timeout` for it (`None`: for ever). It may return early
    /// with nothing.
    pub fn input(&mut self, timeout: Option<Duration>) -> io::Result<Option<Input>> {
        self.wait(None, timeout)?;
        Ok(self.take_input())
    }

    /// The next of the inputs that [`wait`](Self::wait) has collected.
    pub fn take_input(&mut self) -> Option<Input> {
        self.inputs.pop_front()
    }

    /// Sleeps in `poll` until there is input, `other` is readable, or `timeout` has passed.
    pub fn wait(&mut self, other: Option<BorrowedFd>, timeout: Option<Duration>) -> io::Result<()> {
        if !self.inputs.is_empty() {
            return Ok(());
        }
        // Rounded up: waking early would only mean polling again at once.
        let timeout = timeout.map_or(PollTimeout::NONE, |timeout| {
            PollTimeout::try_from(timeout.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX)
        });
        let stdin = io::stdin();
        let files = [stdin.as_fd(), self.signals.as_fd()]
            .into_iter()
            .chain(other);
        let mut files: Vec<_> = files.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        match poll(&mut files, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        let [keys, signals] = [0, 1].map(|file| files[file].any().unwrap_or(true));
        if signals {
            self.read_signals()?;
        }
        if keys {
            self.read_keys();
        }
        Ok(())
    }

    /// Gives the terminal back and stops the job, as Ctrl-Z does. Returns once it is continued.
    pub fn suspend(&mut self) -> io::Result<()> {
        modes::leave();
        // Not SIGSTOP: with no shell to continue the job, the kernel drops SIGTSTP and we go on.
        killpg(getpgrp(), Signal::SIGTSTP)?;
        // With nothing blocked, `kill %1` ends the stopped job.
        handled_signals().thread_unblock()?;
        modes::enter(self.mouse)?;
        handled_signals().thread_block()?;
        self.start_afresh()
    }

    fn read_keys(&mut self) {
        let mut bytes = [0; 1024];
        match read(io::stdin(), &mut bytes) {
            Err(Errno::EINTR | Errno::EAGAIN) => {}
            Ok(0) | Err(_) => self.inputs.push_back(terminate(Signal::SIGHUP)),
            Ok(count) => {
                self.unfinished.extend_from_slice(&bytes[..count]);
                input::decode(&mut self.unfinished, &mut self.inputs);
            }
        }
    }

    fn read_signals(&mut self) -> io::Result<()> {
        while let Some(info) = self.signals.read_signal()? {
            match Signal::try_from(info.ssi_signo as i32)? {
                Signal::SIGWINCH | Signal::SIGCONT => self.start_afresh()?,
                Signal::SIGTSTP => self.inputs.push_back(Input::Suspend),
                signal => self.inputs.push_back(terminate(signal)),
            }
        }
        Ok(())
    }

    fn start_afresh(&mut self) -> io::Result<()> {
        self.terminal = blank_terminal()?;
        self.inputs.push_back(Input::Redraw);
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        modes::leave();
        let _ = handled_signals().thread_unblock();
    }
}

/// The status is the one that a shell reports for a program killed by `signal`.
fn terminate(signal: Signal) -> Input {
    Input::Terminate(128 + signal as u8)
}

/// A terminal of the present size, whose first frame clears the screen.
fn blank_terminal() -> io::Result<Terminal<CrosstermBackend<Output>>> {
    let area = match window_size() {
        Ok(size) if size.columns > 0 && size.rows > 0 => Rect::new(0, 0, size.columns, size.rows),
        // A serial console has no size.
        _ => Rect::new(0, 0, 80, 24),
    };
    let mut output = Output::default();
    queue!(output, Clear(ClearType::All))?;
    let viewport = Viewport::Fixed(area);
    Terminal::with_options(CrosstermBackend::new(output), TerminalOptions { viewport })
}
