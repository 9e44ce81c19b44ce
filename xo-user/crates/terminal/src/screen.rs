// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The full screen: draws frames, and waits for keys and signals. It blocks only in `poll`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use crossterm::cursor::Hide;
use crossterm::queue;
use kxo_common::interrupt::is_ignored;
use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{killpg, SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::termios::{tcflow, FlowArg};
use nix::unistd::{getpgrp, read};
use ratatui::layout::Rect;
use ratatui::Frame;

use crate::canvas::Canvas;
use crate::input::{Decoder, Input};
use crate::model::Model;
use crate::theme::Theme;
use crate::{modes, writer};

/// Whether clicks are reported. While they are, the terminal doesn't select text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mouse {
    /// The mouse is the terminal's.
    Off,
    /// Clicks arrive as [`Input::Click`].
    On,
}

// Not a doc comment: clap would make it the description of each command that has these options.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct ScreenArgs {
    /// Draw with ASCII only, for a terminal that shows lines and symbols double width
    #[arg(long)]
    ascii: bool,
}

impl ScreenArgs {
    /// As [`Screen::enter`], with these options.
    pub fn enter(self, mouse: Mouse) -> io::Result<Screen> {
        let mut screen = Screen::enter(mouse)?;
        screen.theme.unicode &= !self.ascii;
        Ok(screen)
    }
}

/// The terminal in full-screen mode. Dropping it, or a panic, puts the terminal back as it was.
pub struct Screen {
    canvas: Canvas,
    theme: Theme,
    mouse: Mouse,
    /// Output that the terminal has yet to take.
    unsent: Vec<u8>,
    keyboard: File,
    decoder: Decoder,
    /// When the decoder is to stop waiting for the rest of a sequence.
    sequence_deadline: Option<Instant>,
    handled: SigSet,
    signals: SignalFd,
    inputs: VecDeque<Input>,
}

impl Screen {
    /// Takes over the terminal. If standard input is not one, keys are read from `/dev/tty`.
    ///
    /// Call it before starting any thread: threads inherit the signal mask, and an older one
    /// would let `SIGTERM` end the process with the terminal still raw.
    pub fn enter(mouse: Mouse) -> io::Result<Self> {
        let needs =
            |what: &str| io::Error::other(format!("the full screen needs a terminal{what}"));
        if !io::stdout().is_terminal() {
            return Err(needs(" for its output"));
        } else if Model::from_env() == Model::Dumb {
            return Err(needs(
                " that can move its cursor, and TERM says that this one can't",
            ));
        }
        let keyboard = match io::stdin().is_terminal() {
            true => io::stdin().as_fd().try_clone_to_owned()?.into(),
            false => File::open("/dev/tty").map_err(|_| needs(" for its keys"))?,
        };
        let handled = handled_signals();
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let mut screen = Self {
            canvas: Canvas::new()?,
            theme: Theme::from_env(),
            mouse,
            unsent: Vec::new(),
            keyboard,
            decoder: Decoder::default(),
            sequence_deadline: None,
            handled,
            signals: SignalFd::with_flags(&handled, flags)?,
            inputs: VecDeque::new(),
        };
        screen.take_over()?;
        screen.inputs.clear();
        Ok(screen)
    }

    /// Whether input and output are both a terminal that can show a full screen.
    pub fn is_available() -> bool {
        io::stdin().is_terminal() && io::stdout().is_terminal() && Model::from_env() != Model::Dumb
    }

    /// What the terminal can show.
    pub fn theme(&self) -> Theme {
        self.theme
    }

    /// The part of the window that frames cover.
    pub fn area(&self) -> Rect {
        self.canvas.area
    }

    /// Draws a frame, fitted to the [`Theme`]. Only the cells that changed are sent.
    ///
    /// Call it only while the terminal is not [behind](Self::is_behind), or frames pile up.
    pub(crate) fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.canvas.draw(render, self.theme, &mut self.unsent)?;
        queue!(self.unsent, Hide)?;
        writer::send(&mut self.unsent);
        Ok(())
    }

    /// Whether the terminal has yet to take some of the last frame. [`wait`](Self::wait) sends it.
    pub(crate) fn is_behind(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// The next of the inputs that [`wait`](Self::wait) has collected.
    pub(crate) fn take_input(&mut self) -> Option<Input> {
        self.inputs.pop_front()
    }

    /// Sleeps in `poll` until there is input, `other` is readable, the terminal takes more output,
    /// or `timeout` has passed.
    pub(crate) fn wait(
        &mut self,
        other: Option<BorrowedFd>,
        timeout: Option<Duration>,
    ) -> io::Result<()> {
        if !self.inputs.is_empty() {
            return Ok(());
        }
        let stdout = io::stdout();
        let readable = [self.keyboard.as_fd(), self.signals.as_fd()].into_iter();
        let readable = readable.chain(other);
        let mut files = Vec::from_iter(readable.map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
        if self.is_behind() {
            files.push(PollFd::new(stdout.as_fd(), PollFlags::POLLOUT));
        }
        let now = Instant::now();
        let sequence_timeout = self.sequence_deadline.map(|at| at.duration_since(now));
        sleep_on(
            &mut files,
            timeout.into_iter().chain(sequence_timeout).min(),
        )?;

        let [keys, signals] = [0, 1].map(|file| files[file].any().unwrap_or(true));
        if signals {
            // After a stop the shell may have read the keys, so `poll` has to be asked again.
            return self.read_signal();
        } else if keys {
            self.read_keys()?;
        } else if self.sequence_deadline.take_if(|at| *at <= now).is_some() {
            self.inputs.extend(self.decoder.time_out());
        }
        writer::send(&mut self.unsent);
        Ok(())
    }

    /// Gives the terminal back and stops the job, as Ctrl-Z does. Returns once it is continued.
    pub(crate) fn suspend(&mut self) -> io::Result<()> {
        modes::leave();
        // Not SIGSTOP: with no shell to continue the job, the kernel drops SIGTSTP and we go on.
        killpg(getpgrp(), Signal::SIGTSTP)?;
        self.take_over()
    }

    fn take_over(&mut self) -> io::Result<()> {
        // A pending SIGTSTP stops the job here, and `tcflow` stops it while it is in the background.
        // With nothing blocked, `kill %1` ends the stopped job.
        self.handled.thread_unblock()?;
        let _ = tcflow(&self.keyboard, FlowArg::TCOON);
        self.handled.thread_block()?;
        modes::enter(&self.keyboard)?;
        self.start_afresh()
    }

    fn read_keys(&mut self) -> io::Result<()> {
        let mut bytes = [0; 1024];
        match read(&self.keyboard, &mut bytes) {
            Err(Errno::EINTR | Errno::EAGAIN) => {}
            Ok(0) | Err(_) => self.inputs.push_back(terminate(Signal::SIGHUP)),
            Ok(count) => {
                self.decoder.feed(&bytes[..count], &mut self.inputs);
                self.sequence_deadline = Some(Instant::now() + self.decoder.timeout());
            }
        }
        // Ctrl-L.
        if self.inputs.contains(&Input::Redraw) {
            self.start_afresh()?;
        }
        Ok(())
    }

    fn read_signal(&mut self) -> io::Result<()> {
        let Some(info) = self.signals.read_signal()? else {
            return Ok(());
        };
        match Signal::try_from(info.ssi_signo as i32)? {
            Signal::SIGWINCH => self.start_afresh()?,
            // SIGSTOP gives no warning, and the shell has set its own modes since.
            Signal::SIGCONT => {
                modes::leave();
                self.take_over()?;
            }
            Signal::SIGTSTP => self.inputs.push_back(Input::Suspend),
            signal => self.inputs.push_back(terminate(signal)),
        }
        Ok(())
    }

    /// Assumes nothing of what the terminal shows. The rest of an unsent frame is dropped.
    fn start_afresh(&mut self) -> io::Result<()> {
        self.canvas = Canvas::new()?;
        self.unsent = modes::fresh_start(self.mouse)?;
        writer::send(&mut self.unsent);
        self.inputs.push_back(Input::Redraw);
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        modes::leave();
        let _ = self.handled.thread_unblock();
    }
}

/// Sleeps in `poll` until one of `files` is ready, a signal comes, or `timeout` has passed.
pub fn sleep_on(files: &mut [PollFd], timeout: Option<Duration>) -> io::Result<()> {
    // Rounded up: waking early would only mean polling again at once.
    let timeout = timeout.map_or(PollTimeout::NONE, |timeout| {
        PollTimeout::try_from(timeout.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX)
    });
    match poll(files, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// The signals that become [`Input`]s while there is a screen. One that is ignored stays so.
fn handled_signals() -> SigSet {
    use Signal::*;
    let requests = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP].into_iter();
    let heeded = requests.filter(|&signal| !is_ignored(signal));
    heeded.chain([SIGCONT, SIGWINCH]).collect()
}

/// The status is the one that a shell reports for a program killed by `signal`.
fn terminate(signal: Signal) -> Input {
    Input::Terminate(128 + signal as u8)
}
