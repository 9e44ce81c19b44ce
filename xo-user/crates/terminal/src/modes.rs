// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Switches the terminal to the full screen and back.

use std::io::{self, Write};
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Once;

use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, style::Print};

use crate::Mouse;

/// Presses only, in the SGR format. crossterm's command would report every motion too.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// Global, because the panic hook has to find it.
static FULL_SCREEN: AtomicBool = AtomicBool::new(false);

/// Raw mode also turns flow control off, so Ctrl-Q and Ctrl-S arrive as keys.
pub(crate) fn enter(mouse: Mouse) -> io::Result<()> {
    static PANIC_HOOK: Once = Once::new();
    PANIC_HOOK.call_once(|| {
        let report = panic::take_hook();
        // Leave first, or the message would vanish with the alternate screen.
        panic::set_hook(Box::new(move |panic| {
            leave();
            report(panic);
        }));
    });

    terminal::enable_raw_mode()?;
    FULL_SCREEN.store(true, Ordering::SeqCst);
    let mouse = if mouse == Mouse::On { MOUSE_ON } else { "" };
    // The macro evaluates its first argument twice: once to write, and once to flush.
    let mut out = Output::default();
    execute!(out, EnterAlternateScreen, Print(mouse))
}

/// Does nothing the second time. Errors are dropped: they mean that no terminal is left to restore.
pub(crate) fn leave() {
    if FULL_SCREEN.swap(false, Ordering::SeqCst) {
        let mut out = Output::default();
        // Not every terminal has an alternate screen, and tmux keeps part of one that has grown.
        let _ = execute!(out, Clear(ClearType::All), cursor::MoveTo(0, 0));
        let _ = execute!(out, Print(MOUSE_OFF), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// Standard output, written a whole frame at a time so that it doesn't flicker.
///
/// It never fails: a terminal that has gone away is noticed where keys are read.
#[derive(Default)]
pub(crate) struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        let _ = stdout.write_all(&self.0).and_then(|()| stdout.flush());
        self.0.clear();
        Ok(())
    }
}
