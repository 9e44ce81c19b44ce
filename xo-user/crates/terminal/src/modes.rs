// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Switches the terminal to the full screen and back.
//!
//! crossterm's commands are queued into a buffer, which `writer` then sends. Writing them straight
//! to standard output would block on a terminal that has stopped reading.

use std::fs::File;
use std::io;
use std::panic;
use std::sync::{Mutex, Once};

use crossterm::cursor::{MoveTo, Show};
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::queue;
use crossterm::style::ResetColor;
use crossterm::terminal::{
    disable_raw_mode, enable_raw_mode, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen,
};
use nix::sys::termios::{tcflush, FlushArg};
use nix::unistd::{getpgrp, tcgetpgrp};

use crate::writer::send_patiently;
use crate::Mouse;

/// Selects ASCII and lets the whole window scroll. crossterm has no command for either.
const PLAIN_CHARACTERS_AND_SCROLLING: &[u8] = b"\x0f\x1b(B\x1b[r";

/// The keyboard, between [`enter`] and [`leave`]. Global, because the panic hook has to find it.
static KEYBOARD: Mutex<Option<File>> = Mutex::new(None);

/// Raw mode also turns flow control off, so Ctrl-Q and Ctrl-S arrive as keys.
pub(crate) fn enter(keyboard: &File) -> io::Result<()> {
    static PANIC_HOOK: Once = Once::new();
    PANIC_HOOK.call_once(|| {
        let report = panic::take_hook();
        // Leave first, or the message would vanish with the alternate screen.
        panic::set_hook(Box::new(move |panic| {
            leave();
            report(panic);
        }));
    });

    if let Ok(mut slot) = KEYBOARD.lock() {
        *slot = Some(keyboard.try_clone()?);
    }
    // After a `leave` in the background, crossterm still believes that raw mode is on.
    disable_raw_mode()?;
    enable_raw_mode()?;
    let mut codes = Vec::new();
    queue!(codes, EnterAlternateScreen)?;
    send_patiently(&codes);
    Ok(())
}

/// The codes that undo what another program's output may have set, and clear the screen.
pub(crate) fn fresh_start(mouse: Mouse) -> io::Result<Vec<u8>> {
    let mut codes = PLAIN_CHARACTERS_AND_SCROLLING.to_vec();
    queue!(
        codes,
        ResetColor,
        EnableBracketedPaste,
        Clear(ClearType::All)
    )?;
    if mouse == Mouse::On {
        queue!(codes, EnableMouseCapture)?;
    }
    Ok(codes)
}

/// Does nothing the second time. Errors are dropped: they mean that no terminal is left to restore.
pub(crate) fn leave() {
    let Some(keyboard) = KEYBOARD.lock().ok().and_then(|mut slot| slot.take()) else {
        return;
    };
    let mut codes = Vec::new();
    // Clear first: not every terminal has an alternate screen, and tmux keeps part of one that has
    // grown.
    let _ = queue!(
        codes,
        ResetColor,
        Clear(ClearType::All),
        MoveTo(0, 0),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        Show,
    );
    // In the background the modes are the shell's, and changing them would stop this process.
    let in_background = tcgetpgrp(&keyboard).is_ok_and(|group| group != getpgrp());
    if !send_patiently(&codes) && !in_background {
        // Discarding old frames makes room, so the terminal is restored if it ever reads again.
        let _ = tcflush(io::stdout(), FlushArg::TCOFLUSH);
        send_patiently(&codes);
    }
    if !in_background {
        let _ = disable_raw_mode();
    }
}
