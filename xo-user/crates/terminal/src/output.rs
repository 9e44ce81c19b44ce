// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Printing text from elsewhere, and printing into a pipe.

use std::error::Error;
use std::io::{self, Write};
use std::os::fd::AsFd;

use nix::poll::{poll, PollFd, PollFlags, PollTimeout};

/// `text` as one line that can't steer a terminal: control characters, and those that reorder
/// text, are spelled out like `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Prints a message on standard error. Unlike `eprintln!`, this doesn't panic when that is gone.
pub fn warn(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "xo-user: {}", lines.join("\n"));
}

/// Whether `error` comes from the reader of standard output going away, as `head` does.
///
/// A broken socket, or a pipe to a child, gives the same error but is a real failure: so this
/// also asks standard output itself.
pub fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    let broken = std::iter::successors(Some(error), |&error| error.source())
        .filter_map(|error| error.downcast_ref::<io::Error>())
        .any(|error| error.kind() == io::ErrorKind::BrokenPipe);
    let stdout = io::stdout();
    let mut hang_up = [PollFd::new(stdout.as_fd(), PollFlags::empty())];
    broken && poll(&mut hang_up, PollTimeout::ZERO) == Ok(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_text() {
        assert_eq!(
            printable("é\x1b[2J\r\n\u{9b}\u{202e}"),
            r"é\u{1b}[2J\r\n\u{9b}\u{202e}"
        );
    }

    #[test]
    fn another_broken_pipe_is_a_real_error() {
        assert!(!is_closed_pipe(&io::Error::from(io::ErrorKind::BrokenPipe)));
    }
}
