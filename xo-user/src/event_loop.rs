// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The one thread of a full-screen command: sleep in `poll`, run the coroutines, draw.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use async_channel::Receiver;
use futures_lite::future::block_on;
use kxo_terminal::{Input, Key, Screen};
use ratatui::layout::Position;
use ratatui::Frame;

use crate::ai::{run_ready, Executor};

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

    /// Draws the present state. It is called at least as each second begins.
    fn draw(&mut self, frame: &mut Frame) -> Result<()>;

    /// Takes in what the games and the AIs have done.
    fn update(&mut self) -> Result<Update>;

    /// What should wake the loop for the next `update`.
    fn wake(&self) -> Wake<'_> {
        Wake::default()
    }

    /// Calls `stop`, which returns after Ctrl-Z and `fg`. No game may wait on us meanwhile.
    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        stop()
    }
}

/// What came of [`App::update`].
pub enum Update {
    Nothing,
    Changed,
    Finished,
}

impl Update {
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

/// Runs `app` until it ends or a signal ends it, and gives the terminal back.
pub fn run(app: Rc<RefCell<dyn App>>, executor: &Executor, mut screen: Screen) -> Result<ExitCode> {
    let (typed, inputs) = async_channel::unbounded();
    let keyboard = executor.spawn(keyboard(inputs, app.clone()));
    let mut frames = Frames::new();
    loop {
        match app.borrow_mut().update()? {
            Update::Nothing => {}
            Update::Changed => frames.stale = true,
            Update::Finished => return Ok(ExitCode::SUCCESS),
        }
        let busy = run_ready(executor);
        if keyboard.is_finished() {
            return block_on(keyboard).map(|()| ExitCode::SUCCESS);
        }

        let mut app = app.borrow_mut();
        // A frame waits for the keys before it, which would otherwise not be shown.
        if typed.is_empty() {
            frames.draw_if_due(&mut screen, &mut *app)?;
        }

        let wake = app.wake();
        // With a frame due anyway, a mere watcher lets events pile up and takes them in one read.
        let file = wake.file.filter(|_| wake.urgent || !frames.stale);
        let until = wake.at.map_or(frames.due(), |at| at.min(frames.due()));
        let sleep = until.saturating_duration_since(Instant::now());
        screen.wait(file, Some(if busy { Duration::ZERO } else { sleep }))?;

        while let Some(input) = screen.take_input() {
            frames.hurry();
            match input {
                Input::Key(_) | Input::Click(_) => typed.try_send(input)?,
                Input::Redraw => {}
                Input::Suspend => app.suspend(&mut || Ok(screen.suspend()?))?,
                Input::Terminate(status) => return Ok(status.into()),
            }
        }
    }
}

/// The keyboard's coroutine. It takes turns with the two AIs, and ends when the user quits.
async fn keyboard(inputs: Receiver<Input>, app: Rc<RefCell<dyn App>>) -> Result<()> {
    while let Ok(input) = inputs.recv().await {
        match input {
            Input::Key(key) if app.borrow_mut().key(key)?.is_break() => break,
            Input::Click(at) => app.borrow_mut().click(at)?,
            _ => {}
        }
    }
    Ok(())
}

/// Decides when to draw.
struct Frames {
    /// Something has changed since the last frame.
    stale: bool,
    last: Instant,
    earliest: Instant,
    /// When the clock on the screen is next wrong.
    next_second: Instant,
}

impl Frames {
    fn new() -> Self {
        Self {
            stale: true,
            last: Instant::now(),
            earliest: Instant::now(),
            next_second: Instant::now(),
        }
    }

    /// Asks for the next frame as soon as the frame rate allows, however slow the console.
    fn hurry(&mut self) {
        self.stale = true;
        self.earliest = self.earliest.min(self.last + FRAME_GAP);
    }

    fn due(&self) -> Instant {
        match self.stale {
            true => self.earliest,
            false => self.earliest.max(self.next_second),
        }
    }

    fn draw_if_due(&mut self, screen: &mut Screen, app: &mut dyn App) -> Result<()> {
        let start = Instant::now();
        if start < self.due() {
            return Ok(());
        }
        let time_of_day = SystemTime::now().duration_since(UNIX_EPOCH);
        let into_second = Duration::new(0, time_of_day.unwrap_or_default().subsec_nanos());
        self.next_second = start + Duration::from_secs(1) - into_second;
        (self.stale, self.last) = (false, start);

        let mut result = Ok(());
        screen.draw(|frame| result = app.draw(frame))?;
        // A slow console gets fewer frames, so that it is idle half the time and shows keys soon.
        self.earliest = start + (2 * start.elapsed()).clamp(FRAME_GAP, Duration::from_secs(1));
        result
    }
}
