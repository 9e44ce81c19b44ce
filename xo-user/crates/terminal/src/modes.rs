// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Switches the terminal to the full screen and back.

use std::fs::File;
use std::io;
use std::panic;
use std::sync::{Mutex, Once};

use nix::sys::termios::{cfmakeraw, tcflush, tcgetattr, tcsetattr, FlushArg, SetArg, Termios};
use nix::unistd::{getpgrp, tcgetpgrp};

use crate::writer::send_patiently;

const ALTERNATE_SCREEN: &str = "\x1b[?1049h";

/// Undoes what another program's output may have set (colours, a character set, a scrolling
/// region), asks for pasted text to be marked, and clears the screen.
pub(crate) const RESET: &str = "\x1b[m\x0f\x1b(B\x1b[r\x1b[?2004h\x1b[2J";

/// Presses only, in the SGR format. crossterm's command would report every motion too.
pub(crate) const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";

pub(crate) const HIDE_CURSOR: &str = "\x1b[?25l";

/// Clears first, because not every terminal has an alternate screen, and tmux keeps part of one
/// that has grown. Then turns off the mouse, marked pastes and that screen, and shows the cursor.
const LEAVE: &str = "\x1b[m\x1b[2J\x1b[H\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[?1049l\x1b[?25h";

/// The keyboard and its modes before [`enter`]. Global, because the panic hook has to find it.
static SAVED: Mutex<Option<(File, Termios)>> = Mutex::new(None);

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

    let mut modes = tcgetattr(keyboard)?;
    if let Ok(mut saved) = SAVED.lock() {
        *saved = Some((keyboard.try_clone()?, modes.clone()));
    }
    cfmakeraw(&mut modes);
    tcsetattr(keyboard, SetArg::TCSANOW, &modes)?;
    send_patiently(ALTERNATE_SCREEN);
    Ok(())
}

/// Does nothing the second time. Errors are dropped: they mean that no terminal is left to restore.
pub(crate) fn leave() {
    let Some((keyboard, modes)) = SAVED.lock().ok().and_then(|mut saved| saved.take()) else {
        return;
    };
    // In the background the modes are the shell's, and changing them would stop this process.
    let in_background = tcgetpgrp(&keyboard).is_ok_and(|group| group != getpgrp());
    if !send_patiently(LEAVE) && !in_background {
        // Discarding old frames makes room, so the terminal is restored if it ever reads again.
        let _ = tcflush(io::stdout(), FlushArg::TCOFLUSH);
        send_patiently(LEAVE);
    }
    if !in_background {
        let _ = tcsetattr(&keyboard, SetArg::TCSANOW, &modes);
    }
}
