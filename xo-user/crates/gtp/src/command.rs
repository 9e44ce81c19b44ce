// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Reading commands.

use std::io::{self, BufRead};

/// The most bytes of a line that count, once comments and surplus white space are gone.
const MAX_LINE: usize = 8192;

/// One line of input that is neither empty nor a comment.
pub(crate) struct Command {
    /// Digits to repeat in the reply, or nothing.
    pub id: String,
    /// The name, then the arguments. Empty if the line had only an id.
    pub words: Vec<String>,
    pub too_long: bool,
}

/// The next command; `None` at the end of the input. A line of any length takes bounded memory.
pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Option<Command>> {
    let mut line = Vec::new();
    let (mut in_comment, mut too_long) = (false, false);
    for byte in io::Read::bytes(input) {
        match byte? {
            b'\n' if line.is_empty() => in_comment = false,
            b'\n' => break,
            _ if in_comment => {}
            b'#' => in_comment = true,
            b' ' | b'\t' if line.last().is_some_and(|&last| last != b' ') => line.push(b' '),
            byte if byte == b' ' || byte.is_ascii_control() => {}
            _ if line.len() >= MAX_LINE => too_long = true,
            byte => line.push(byte),
        }
        // A script of commands may have been saved with a byte order mark.
        if line == "\u{feff}".as_bytes() {
            line.clear();
        }
    }
    if line.is_empty() {
        return Ok(None);
    }
    let line = String::from_utf8_lossy(&line);
    let mut words = line.split_ascii_whitespace().map(String::from).peekable();
    let id = words.next_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    Ok(Some(Command {
        id: id.unwrap_or_default(),
        words: words.collect(),
        too_long,
    }))
}
