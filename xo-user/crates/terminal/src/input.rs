// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Keys and clicks, as termina's parser finds them in the terminal's bytes.
//!
//! crossterm's parser can be reached only through its own reader, which can't share a `poll` loop:
//! it blocks on half an escape sequence, and spins for ever once the terminal has hung up.

use std::mem;
use std::time::Duration;

use termina::event::{KeyCode, KeyEvent, Modifiers, MouseButton, MouseEventKind};
use termina::{Event, Parser};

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

const PASTE_START: [u8; 6] = *b"\x1b[200~";

/// Turns bytes into [`Input`]s. Pasted text, Alt keys and the terminal's reports give none.
#[derive(Default)]
pub(crate) struct Decoder {
    parser: Parser,
    last_bytes: [u8; PASTE_START.len()],
    pasting: bool,
    /// The next key came after an extra ESC, which is how rxvt sends Alt with an arrow.
    alt: bool,
}

impl Decoder {
    pub(crate) fn feed(&mut self, bytes: &[u8], inputs: &mut impl Extend<Input>) {
        for &byte in bytes {
            self.last_bytes.rotate_left(1);
            self.last_bytes[PASTE_START.len() - 1] = byte;
            self.pasting |= self.last_bytes == PASTE_START;
            self.parser.parse(&[byte], true);
            inputs.extend(self.parser.pop().and_then(|event| self.input(event)));
        }
    }

    /// How long a silence must last to show that no more of a sequence is coming.
    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(if self.pasting { 5000 } else { 100 })
    }

    /// After that silence, a lone ESC is the Esc key, and any other unfinished sequence is dropped.
    pub(crate) fn time_out(&mut self) -> Option<Input> {
        let mut unfinished = mem::take(self);
        unfinished.parser.parse(&[], false);
        let esc = unfinished.parser.pop().is_some() && !unfinished.alt;
        esc.then_some(Input::Key(Key::Esc))
    }

    fn input(&mut self, event: Event) -> Option<Input> {
        self.pasting = false;
        let alt = mem::take(&mut self.alt);
        match event {
            Event::Key(key) if key.code == KeyCode::Escape => {
                self.alt = true;
                self.parser.parse(b"\x1b", true);
                None
            }
            Event::Key(key) if alt || key.modifiers.contains(Modifiers::ALT) => {
                // These three also start reports, which end as those that start with ESC P do.
                if matches!(key.code, KeyCode::Char('_' | '^' | 'X')) {
                    self.parser.parse(b"\x1bP", true);
                }
                None
            }
            Event::Key(key) => key_input(key),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => {
                    Some(Input::Click((mouse.column, mouse.row).into()))
                }
                MouseEventKind::ScrollUp => Some(Input::Key(Key::Up)),
                MouseEventKind::ScrollDown => Some(Input::Key(Key::Down)),
                _ => None,
            },
            _ => None,
        }
    }
}

fn key_input(key: KeyEvent) -> Option<Input> {
    Some(Input::Key(match key.code {
        KeyCode::Char(letter) if key.modifiers.contains(Modifiers::CONTROL) => match letter {
            'h' => Key::Backspace,
            'j' => Key::Enter,
            'l' => return Some(Input::Redraw),
            'z' => return Some(Input::Suspend),
            'a'..='y' => Key::Ctrl(letter),
            _ => return None,
        },
        KeyCode::Char(character @ ' '..='~') => Key::Char(character),
        KeyCode::Enter => Key::Enter,
        KeyCode::Tab => Key::Tab,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::Rng;

    use super::*;

    /// What comes of these bursts of bytes, with a silence after each.
    fn decoded(bursts: &[&[u8]]) -> Vec<Input> {
        let (mut decoder, mut inputs) = (Decoder::default(), Vec::new());
        for burst in bursts {
            for byte in burst.chunks(1) {
                decoder.feed(byte, &mut inputs);
            }
            inputs.extend(decoder.time_out());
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
    fn a_click_counts_once_in_either_format() {
        for click in [
            b"\x1b[<0;81;5M\x1b[<0;81;5m".as_slice(),
            b"\x1b[M q%\x1b[M#q%",
        ] {
            assert_eq!(decoded(&[click]), [Input::Click((80, 4).into())]);
        }
    }

    #[test]
    fn what_is_not_a_key_does_nothing_and_swallows_no_later_key() {
        let not_keys: [&[u8]; 20] = [
            b"\x1b[200~echo next\r\x03\x1b[A\x1b[201~",
            b"\x1bq",
            b"\x1b\x1b",
            b"\x1b\x1b[A",
            b"\x1b[1;3A",
            b"\x1b[",
            b"\x1b]",
            b"\x1bO",
            b"\x1bP",
            b"\x1bX",
            b"\x1b[I\x1b[O",
            b"\x1b[15~\x1b[[A",
            b"\x1b[12;40R",
            b"\x1b[?62;4c",
            b"\x1b[>41;390;0c",
            b"\x1b]11;rgb:eeee/eeee/ecec\x07",
            b"\x1bP>|xterm(390)\x1b\\",
            b"\x1b_Gi=1;error\x1b\\",
            b"\xff\xc3",
            "é棋".as_bytes(),
        ];
        for bytes in not_keys {
            let inputs = decoded(&[bytes, b"\x03"]);
            let ctrl_c = Input::Key(Key::Ctrl('c'));
            assert_eq!(inputs, [ctrl_c], "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn no_bytes_upset_the_parser() {
        let pieces = "\x1b \x1b[ \x1b] \x1bP \x1b\\ \x07 < > ? ; : 0 1 10 200 65536 M R u ~ m $r y rgb: / # é";
        let (pieces, mut rng) = (Vec::from_iter(pieces.split(' ')), Rng::new(1));
        for _ in 0..30_000 {
            let mut piece = |_| pieces[rng.next_u64() as usize % pieces.len()];
            let bytes = String::from_iter((0..10).map(&mut piece));
            let last = decoded(&[bytes.as_bytes(), b"q"]).pop();
            assert_eq!(last, Some(Input::Key(Key::Char('q'))), "{bytes:?}");
        }
    }

    #[test]
    fn a_paste_may_pause_for_longer_than_a_key() {
        let (mut decoder, mut inputs) = (Decoder::default(), Vec::new());
        let for_a_key = decoder.timeout();
        decoder.feed(b"\x1b[200~echo", &mut inputs);
        assert!(decoder.timeout() > for_a_key);
        decoder.feed(b" next\x1b[201~q", &mut inputs);
        assert_eq!(decoder.timeout(), for_a_key);
        assert_eq!(inputs, [Input::Key(Key::Char('q'))]);
    }
}
