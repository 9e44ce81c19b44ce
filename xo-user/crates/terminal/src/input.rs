// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Turns the terminal's bytes into keys and clicks.
//!
//! crossterm's own reader can't share a `poll` loop: it blocks on half an escape sequence, and
//! spins for ever once the terminal has hung up.

/// Something that happened to a [`Screen`](crate::Screen).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A key was pressed. The mouse wheel counts as [`Key::Up`] and [`Key::Down`].
    Key(Key),
    /// The left button went down on this character cell, counted from 0.
    Click(ratatui::layout::Position),
    /// The screen is blank or has a new size: draw it again.
    Redraw,
    /// Ctrl-Z or `SIGTSTP`: call [`Screen::suspend`](crate::Screen::suspend).
    Suspend,
    /// A signal asks the program to end, or the terminal is gone: exit with this status.
    Terminate(u8),
}

/// A key of the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Key {
    /// A printable ASCII character, the space included.
    Char(char),
    /// A lower-case letter with Ctrl held.
    Ctrl(char),
    Enter,
    Esc,
    Tab,
    Backspace,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

const ESC: u8 = 0x1b;

/// No sequence that means anything here is longer.
const LONGEST_SEQUENCE: usize = 32;

/// Decodes all that is complete in `bytes`, and leaves an unfinished sequence there.
pub(crate) fn decode(bytes: &mut Vec<u8>, inputs: &mut impl Extend<Input>) {
    let mut start = 0;
    while let Some((length, input)) = first_input(&bytes[start..]) {
        inputs.extend(input);
        start += length;
    }
    bytes.drain(..start);
}

/// How many bytes the first key takes, and what it means if it means anything.
fn first_input(bytes: &[u8]) -> Option<(usize, Option<Input>)> {
    match *bytes {
        [] | [ESC, b'O'] => None,
        [ESC, b'O', last, ..] => Some((3, sequence("", last))),
        [ESC, b'[', ref rest @ ..] => match rest.iter().position(|b| !(0x20..0x40).contains(b)) {
            // A control key is no part of a sequence, so Ctrl-C works whatever came before it.
            Some(end) if rest[end].is_ascii_control() => Some((2 + end, None)),
            Some(end) => {
                let parameters = std::str::from_utf8(&rest[..end]).unwrap_or_default();
                Some((3 + end, sequence(parameters, rest[end])))
            }
            None => (bytes.len() > LONGEST_SEQUENCE).then_some((bytes.len(), None)),
        },
        [byte, ..] => Some((1, single(byte))),
    }
}

fn single(byte: u8) -> Option<Input> {
    Some(Input::Key(match byte {
        b'\r' | b'\n' => Key::Enter,
        b'\t' => Key::Tab,
        0x08 | 0x7f => Key::Backspace,
        ESC => Key::Esc,
        0x1a => return Some(Input::Suspend),
        0x01..=0x19 => Key::Ctrl(char::from(b'a' + byte - 1)),
        b' '..=b'~' => Key::Char(char::from(byte)),
        _ => return None,
    }))
}

fn sequence(parameters: &str, last: u8) -> Option<Input> {
    if let (Some(report), b'M') = (parameters.strip_prefix('<'), last) {
        return mouse_press(report);
    }
    Some(Input::Key(match (parameters, last) {
        (_, b'A') => Key::Up,
        (_, b'B') => Key::Down,
        (_, b'C') => Key::Right,
        (_, b'D') => Key::Left,
        (_, b'H') | ("1" | "7", b'~') => Key::Home,
        (_, b'F') | ("4" | "8", b'~') => Key::End,
        ("5", b'~') => Key::PageUp,
        ("6", b'~') => Key::PageDown,
        _ => return None,
    }))
}

/// xterm's SGR report: `button;column;row`, counted from 1.
fn mouse_press(report: &str) -> Option<Input> {
    let mut numbers = report.split(';').map(|number| number.parse::<u16>().ok());
    let (button, column, row) = (numbers.next()??, numbers.next()??, numbers.next()??);
    match button {
        0 => Some(Input::Click(
            (column.checked_sub(1)?, row.checked_sub(1)?).into(),
        )),
        64 => Some(Input::Key(Key::Up)),
        65 => Some(Input::Key(Key::Down)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(reads: &[&[u8]]) -> Vec<Input> {
        let (mut pending, mut inputs) = (Vec::new(), Vec::new());
        for read in reads {
            pending.extend_from_slice(read);
            decode(&mut pending, &mut inputs);
            assert!(pending.len() <= LONGEST_SEQUENCE);
        }
        inputs
    }

    #[test]
    fn keys_come_out_in_order() {
        let keys = [
            Key::Char('b'),
            Key::Ctrl('q'),
            Key::Up,
            Key::Left,
            Key::PageDown,
            Key::Enter,
            Key::Esc,
        ];
        let inputs = decoded(&[b"b\x11\x1b[A\x1bOD\x1b[6~\r\x1b"]);
        assert_eq!(inputs, keys.map(Input::Key));
    }

    #[test]
    fn a_click_may_be_split_over_reads_and_its_release_is_dropped() {
        let inputs = decoded(&[b"\x1b[<0;1", b"2;5M\x1b[<0;12;5m"]);
        assert_eq!(inputs, [Input::Click((11, 4).into())]);
    }

    #[test]
    fn nonsense_never_swallows_ctrl_c() {
        let endless = [b"\x1b[".as_slice(), &[b'1'; 99]].concat();
        for nonsense in [b"\x1b[".as_slice(), b"\xff\xc3", b"\x1b[<0;0;0M", &endless] {
            assert_eq!(decoded(&[nonsense, b"\x03"]), [Input::Key(Key::Ctrl('c'))]);
        }
    }
}
