// SPDX-License-Identifier: GPL-2.0 OR MIT

//! SGF's syntax: games, properties and values.
//!
//! No tree is built. A game's main line is all that comes before its first `)`, so one pass in
//! constant memory finds it, and knows the line of each value.

use crate::info::one_line;
use crate::Error;

/// One value of a property.
pub(crate) struct Value<'v> {
    /// The property's name, in capitals.
    pub name: &'v str,
    /// What stands between the brackets, still escaped.
    pub raw: &'v str,
    /// Whether the property has had a value before this one.
    pub repeated: bool,
    pub line: usize,
}

#[derive(Clone)]
pub(crate) struct Scanner<'t> {
    rest: &'t str,
    pub line: usize,
}

const STRAY_MOVE: &str = "a move stands after the `)` that ends its game or variation";

impl<'t> Scanner<'t> {
    pub fn new(rest: &'t str) -> Self {
        Self { rest, line: 1 }
    }

    /// Moves past the `(` of the next game, if there is one. Whatever stands around the games, such
    /// as the headers of a mail, is skipped.
    pub fn find_game(&mut self, first: bool) -> Result<bool, Error> {
        while let Some(c) = self.next() {
            if !matches!(c, '(' | ';') {
                continue;
            }
            let next = self.rest.trim_start();
            let starts = |name: &str| {
                let after = next.get(name.len()..).unwrap_or_default();
                next.get(..name.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(name))
                    && after.trim_start().starts_with('[')
            };
            // Some programs leave out the first `;`.
            if c == '(' && (next.starts_with(';') || ROOT_PROPERTIES.into_iter().any(starts)) {
                return Ok(true);
            } else if !first && (starts("B") || starts("W")) {
                return Err(self.error(STRAY_MOVE));
            }
        }
        Ok(false)
    }

    /// Reads on to the game's last `)`, and shows `visit` each value of the main line.
    pub fn main_line(
        &mut self,
        mut visit: impl FnMut(Value) -> Result<(), String>,
    ) -> Result<(), Error> {
        let (mut letters, mut name) = (String::new(), String::new());
        let (mut depth, mut on_main_line, mut after_variation) = (1, true, false);
        while depth > 0 {
            match self.next_in_game()? {
                c if c.is_whitespace() => {}
                c if c.is_ascii_alphabetic() => letters.push(c),
                '[' if !(letters.is_empty() && name.is_empty()) => {
                    let repeated = letters.is_empty();
                    if !repeated {
                        name = property_name(std::mem::take(&mut letters));
                    }
                    if after_variation && matches!(&*name, "B" | "W") {
                        return Err(self.error(STRAY_MOVE));
                    }
                    let (line, raw) = (self.line, self.value()?);
                    let value = Value {
                        name: &name,
                        raw,
                        repeated,
                        line,
                    };
                    if let Some(at) = swallowed_property(raw) {
                        let cause =
                            format!("{name:.20}[...] has no `]` before {:.40}]", &raw[at..]);
                        return Err(Error::at(line, &cause));
                    } else if on_main_line {
                        visit(value).map_err(|cause| Error::at(line, &cause))?;
                    }
                }
                c @ ('(' | ')' | ';') if letters.is_empty() => {
                    name.clear();
                    match c {
                        '(' => (depth, after_variation) = (depth + 1, false),
                        ')' => (depth, on_main_line, after_variation) = (depth - 1, false, true),
                        _ => {}
                    }
                }
                c => return Err(self.error(&format!("unexpected {c:?}"))),
            }
        }
        Ok(())
    }

    /// Reads a value whose `[` has just been read.
    fn value(&mut self) -> Result<&'t str, Error> {
        let (start, line) = (self.rest, self.line);
        while let Some(c) = self.next() {
            match c {
                ']' => return Ok(&start[..start.len() - self.rest.len() - 1]),
                '\\' => drop(self.next()),
                _ => {}
            }
        }
        Err(Error::at(line, "the file ends in the middle of a value"))
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        // A line ends in LF, CRLF or CR. The end of the last line starts no other.
        let ends_line = c == '\n' || c == '\r' && !self.rest.starts_with('\n');
        self.line += usize::from(ends_line && !self.rest.is_empty());
        Some(c)
    }

    fn next_in_game(&mut self) -> Result<char, Error> {
        self.next()
            .ok_or_else(|| self.error("the file ends in the middle of a game"))
    }

    fn error(&self, cause: &str) -> Error {
        Error::at(self.line, cause)
    }
}

/// The properties that SGF allows only in a game's first node.
const ROOT_PROPERTIES: [&str; 6] = ["AP", "CA", "FF", "GM", "ST", "SZ"];

/// Old files spell names out, as in `SiZe`, and there only the capitals count.
fn property_name(mut letters: String) -> String {
    if letters.len() > 2 && letters.contains(char::is_uppercase) {
        letters.retain(char::is_uppercase);
    }
    letters.to_ascii_uppercase()
}

/// Where a property that decides the game starts, if the value ends in one, like `good;B[aa`.
///
/// That happens when the value's own `]` is missing, or hidden by a wrong encoding: the second
/// byte of a Big5 or Shift JIS character can be `\`. The move would vanish into the text.
pub(crate) fn swallowed_property(raw: &str) -> Option<usize> {
    let (head, _) = raw
        .rsplit_once('[')
        .filter(|(_, tail)| !tail.contains(']'))?;
    let before = head.trim_end_matches(|c: char| c.is_ascii_uppercase());
    let decides = matches!(&head[before.len()..], "B" | "W" | "AB" | "AW" | "RU");
    (decides && before.trim_end().ends_with([';', ']'])).then_some(before.len())
}

impl Value<'_> {
    /// The value as one line of text. A line break after `\` is soft, and stands for nothing.
    pub fn text(&self) -> String {
        let raw = self.raw.replace("\r\n", "\n").replace("\n\r", "\n");
        let (mut text, mut chars) = (String::new(), raw.chars());
        while let Some(c) = chars.next() {
            match c {
                '\\' => text.extend(chars.next().filter(|c| !matches!(c, '\n' | '\r'))),
                _ => text.push(c),
            }
        }
        one_line(&text)
    }
}
