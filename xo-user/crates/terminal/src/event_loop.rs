// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The one thread of a full-screen command: take the keys, update, draw, and sleep in `poll`.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::coroutine::{until, Coroutine};
use crate::input::{Input, Key};
use crate::screen::Screen;

const SECOND: Duration = Duration::from_secs(1);

/// At most 30 frames a second.
const FRAME_GAP: Duration = Duration::from_micros(33_334);

/// A full-screen command.
pub trait App {
    /// Acts on a key. `Break` ends the command.
    fn key(&mut self, key: Key) -> Result<ControlFlow<()>>;

    /// Acts on a click.
    fn click(&mut self, _at: Position) -> Result<()> {
        Ok(())
    }

    /// Learns the size of the next frames. It is also called before the first `update`.
    fn resize(&mut self, _area: Rect) {}

    /// Takes in what has happened, and gives the command's own coroutines a turn.
    fn update(&mut self) -> Result<Update>;

    /// Draws the present state. It is called at least as each second begins.
    fn draw(&mut self, buffer: &mut Buffer) -> Result<()>;

    /// What should wake the loop for the next `update`.
    fn wake(&self) -> Wake<'_>;

    /// Calls `stop`, which returns after Ctrl-Z and `fg`. No game may wait on us meanwhile.
    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        stop()
    }
}

/// What came of [`App::update`].
pub enum Update {
    /// The last frame is still right.
    Nothing,
    /// A new frame is needed.
    Changed,
    /// The command is done.
    Finished,
}

impl Update {
    /// `Changed` or `Nothing`.
    pub fn when(changed: bool) -> Self {
        if changed {
            Self::Changed
        } else {
            Self::Nothing
        }
    }
}

/// What an app waits for, besides keys.
#[derive(Default)]
pub struct Wake<'a> {
    /// This file becoming readable.
    pub file: Option<BorrowedFd<'a>>,
    /// Whether games wait for our answer to what is in the file.
    pub urgent: bool,
    /// This time.
    pub at: Option<Instant>,
}

impl Wake<'_> {
    /// Also wakes at `time`, if there is one.
    pub fn or_at(mut self, time: Option<Instant>) -> Self {
        self.at = self.at.into_iter().chain(time).min();
        self
    }
}

/// Runs `app` until it ends or a signal ends it, and gives the terminal back.
pub fn run(app: &mut dyn App, screen: Screen) -> Result<ExitCode> {
    app.resize(screen.area());
    let shared = RefCell::new((app, screen, Frames::new(Instant::now())));
    let mut keyboard = Coroutine::new(keyboard(&shared));
    loop {
        if let Some(status) = keyboard.resume() {
            return status;
        }
        let (app, screen, frames) = &mut *shared.borrow_mut();
        match app.update()? {
            Update::Nothing => {}
            Update::Changed => frames.stale = true,
            Update::Finished => return Ok(ExitCode::SUCCESS),
        }
        if !screen.is_behind() && frames.begin(Instant::now()) {
            let mut drawn = Ok(());
            screen.draw(|frame| drawn = app.draw(frame.buffer_mut()))?;
            drawn?;
        }
        if !screen.is_behind() {
            frames.sent(Instant::now());
        }

        let mut wake = app.wake();
        // A terminal that is behind gets no frames, however long that lasts. All else goes on.
        if !screen.is_behind() {
            wake = wake.or_at(Some(frames.due()));
        }
        // With a frame due anyway, a mere watcher lets events pile up and takes them in one read.
        wake.file.take_if(|_| frames.stale && !wake.urgent);
        let timeout = wake.at.map(|at| at.duration_since(Instant::now()));
        screen.wait(wake.file, timeout)?;
    }
}

/// The keyboard's coroutine. It ends, with the exit status, when the user or a signal says so.
async fn keyboard(shared: &RefCell<(&mut dyn App, Screen, Frames)>) -> Result<ExitCode> {
    loop {
        let input = until(|| shared.borrow_mut().1.take_input()).await;
        let (app, screen, frames) = &mut *shared.borrow_mut();
        frames.hurry();
        match input {
            Input::Key(key) if app.key(key)?.is_break() => return Ok(ExitCode::SUCCESS),
            Input::Key(_) => {}
            Input::Redraw => app.resize(screen.area()),
            Input::Click(at) => app.click(at)?,
            Input::Suspend => app.suspend(&mut || Ok(screen.suspend()?))?,
            Input::Terminate(status) => return Ok(status.into()),
        }
    }
}

/// Decides when to draw.
struct Frames {
    /// Something has changed since the last frame.
    stale: bool,
    /// When the last frame began.
    last: Instant,
    /// The earliest time for the next, once the terminal has taken the last.
    earliest: Option<Instant>,
    /// When the clock on the screen is next wrong.
    next_second: Instant,
}

impl Frames {
    fn new(now: Instant) -> Self {
        Self {
            stale: true,
            last: now,
            earliest: Some(now),
            next_second: now,
        }
    }

    /// Asks for the next frame as soon as the frame rate allows, however slow the console.
    fn hurry(&mut self) {
        self.stale = true;
        self.earliest = Some(self.earliest().min(self.last + FRAME_GAP));
    }

    fn earliest(&self) -> Instant {
        self.earliest.unwrap_or(self.last + FRAME_GAP)
    }

    fn due(&self) -> Instant {
        match self.stale {
            true => self.earliest(),
            false => self.earliest().max(self.next_second),
        }
    }

    /// Tells whether to draw a frame now.
    fn begin(&mut self, now: Instant) -> bool {
        if now < self.due() {
            return false;
        }
        let time_of_day = SystemTime::now().duration_since(UNIX_EPOCH);
        let into_second = Duration::new(0, time_of_day.unwrap_or_default().subsec_nanos());
        self.next_second = now + SECOND - into_second;
        (self.stale, self.last, self.earliest) = (false, now, None);
        true
    }

    /// A slow console gets fewer frames, so that it is idle half the time and shows keys soon.
    fn sent(&mut self, now: Instant) {
        let gap = (2 * (now - self.last)).clamp(FRAME_GAP, SECOND);
        self.earliest.get_or_insert(self.last + gap);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames in ten simulated seconds, if each takes `frame_ms` and `change` happens each ms.
    fn frames_drawn(frame_ms: u64, change: fn(&mut Frames)) -> usize {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut frames = Frames::new(start);
        let draws = |&ms: &u64| {
            change(&mut frames);
            let drawn = frames.begin(at(ms));
            frames.sent(at(ms + frame_ms));
            drawn
        };
        (0..10_000).filter(draws).count()
    }

    #[test]
    fn constant_change_gets_just_under_thirty_frames_a_second() {
        assert_eq!(frames_drawn(0, |frames| frames.stale = true), 295);
        assert_eq!(frames_drawn(0, Frames::hurry), 295);
    }

    #[test]
    fn a_slow_console_is_idle_half_the_time() {
        assert_eq!(frames_drawn(100, |frames| frames.stale = true), 50);
    }
}
