// SPDX-License-Identifier: GPL-2.0 OR MIT

//! From the server's bytes to lines, however the network has cut or joined them.

use std::collections::VecDeque;

use anyhow::{ensure, Result};

const MAX_LINE: usize = 8192;

/// These have no line end, so each counts as a line by itself.
const PROMPTS: [&[u8]; 3] = [b"Login: ", b"Password: ", b"#> "];

/// Stands before and after a text, such as the message of the day, whose lines have no codes.
const FILE_MARK: &str = "9 File";

/// Telnet's "interpret as command". NNGS uses it to hide the password.
const IAC: u8 = 255;
/// The commands WILL, WONT, DO and DONT, which an option follows.
const NEGOTIATIONS: std::ops::RangeInclusive<u8> = 251..=254;

#[derive(Default)]
enum Telnet {
    #[default]
    Text,
    Command,
    Option,
}

#[derive(Default)]
pub struct Lines {
    telnet: Telnet,
    partial: Vec<u8>,
    in_file: bool,
    complete: VecDeque<String>,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        for &byte in bytes {
            self.telnet = match (&self.telnet, byte) {
                (Telnet::Text, IAC) => Telnet::Command,
                (Telnet::Text, _) => self.push(byte).map(|()| Telnet::Text)?,
                (Telnet::Command, _) if NEGOTIATIONS.contains(&byte) => Telnet::Option,
                _ => Telnet::Text,
            };
        }
        Ok(())
    }

    /// The next line that isn't blank, without the white space around it.
    pub fn pop(&mut self) -> Option<String> {
        self.complete.pop_front()
    }

    fn push(&mut self, byte: u8) -> Result<()> {
        if !matches!(byte, b'\r' | b'\n' | b'\0' | b'\x07') {
            ensure!(
                self.partial.len() < MAX_LINE,
                "the server sent a line of over {MAX_LINE} bytes"
            );
            self.partial.push(byte);
        }
        if byte == b'\n' || PROMPTS.contains(&&*self.partial) {
            let line = String::from_utf8_lossy(&self.partial).trim().to_owned();
            if line == FILE_MARK {
                self.in_file = !self.in_file;
            } else if !self.in_file && !line.is_empty() {
                self.complete.push_back(line);
            }
            self.partial.clear();
        }
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn seeded() -> ProptestConfig {
        ProptestConfig {
            rng_seed: RngSeed::Fixed(9696),
            failure_persistence: None,
            ..ProptestConfig::default()
        }
    }

    fn lines<'b>(packets: impl Iterator<Item = &'b [u8]>) -> Vec<String> {
        let mut lines = Lines::default();
        packets.for_each(|packet| lines.feed(packet).unwrap());
        std::iter::from_fn(|| lines.pop()).collect()
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut lines = Lines::default();
        lines.feed(&[b'x'; MAX_LINE]).unwrap();
        assert!(lines.feed(b"x").is_err());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn packets_of_any_size_give_the_same_lines(size in 1..80usize) {
            let bytes = b"hi\r\n\rLogin: \r\nPassword: \xff\xfb\x01\xff\xfc\x01#> 9 Login: \xc3\xa9\r\n9 File\r\n5 May\r\n9 File\r\n1 5\r\n1";
            let expected = ["hi", "Login:", "Password:", "#>", "9 Login: é", "1 5"];
            prop_assert_eq!(lines(bytes.chunks(size)), expected);
        }

        #[test]
        fn noise_never_hides_the_lines_after_it(noise: Vec<u8>, size in 1..9usize) {
            let bytes = [&noise, b"  \r\n1 7\r\n".as_slice()].concat();
            let lines = lines(bytes.chunks(size));
            prop_assert_eq!(lines.last().unwrap(), "1 7");
            prop_assert!(lines.iter().all(|line| !line.contains(['\r', '\n'])));
        }
    }
}
