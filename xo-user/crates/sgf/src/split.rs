// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Cutting a file into its games before `sgf_parse` sees them.
//!
//! That parser gives no line numbers, silently drops a property named in lower case, and frees its
//! trees by recursion, so that a long enough game would overflow the stack.

use crate::Error;

/// The most nodes in one game, variations included.
const MAX_NODES: usize = 2000;

/// The text of one game, from `(` to `)`.
pub(crate) struct Tree {
    /// The line of the file on which it starts.
    pub line: usize,
    pub text: String,
}

/// The games in `text`. Whatever stands around them, such as the headers of a mail, is skipped.
pub(crate) fn split(text: &str) -> Result<Vec<Tree>, Error> {
    let mut trees = Vec::new();
    let mut scanner = Scanner {
        rest: text,
        line: 1,
    };
    while let Some(c) = scanner.next() {
        if c == '(' && scanner.rest.trim_start().starts_with(';') {
            trees.push(scanner.tree()?);
        } else if c == ';' && !trees.is_empty() && scanner.rest.starts_with(['B', 'W']) {
            // Skipping it would quietly shorten the game.
            return Err(scanner.error("a move stands after the `)` that ends the game"));
        }
    }
    Ok(trees)
}

struct Scanner<'t> {
    rest: &'t str,
    line: usize,
}

impl Scanner<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        if c == '\n' || c == '\r' && !self.rest.starts_with('\n') {
            self.line += 1;
        }
        Some(c)
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::Line {
            line: self.line,
            cause: cause.into(),
        }
    }

    fn next_in_game(&mut self) -> Result<char, Error> {
        self.next()
            .ok_or_else(|| self.error("the file ends in the middle of a game"))
    }

    /// Reads on from a game's `(` to the matching `)`.
    fn tree(&mut self) -> Result<Tree, Error> {
        let line = self.line;
        let (mut text, mut name) = (String::from("("), String::new());
        let (mut depth, mut nodes) = (1, 0);
        while depth > 0 {
            match self.next_in_game()? {
                c if c.is_whitespace() => {}
                c if c.is_ascii_alphabetic() => name.push(c),
                '[' => {
                    // Old files mix the cases, as in `SiZe`, and there only the capitals count.
                    if !name.contains(char::is_uppercase) {
                        name.make_ascii_uppercase();
                    }
                    text.extend(name.drain(..).filter(char::is_ascii_uppercase));
                    self.value(&mut text)?;
                }
                c @ ('(' | ')' | ';') if name.is_empty() => {
                    depth += usize::from(c == '(');
                    depth -= usize::from(c == ')');
                    nodes += usize::from(c == ';');
                    if nodes > MAX_NODES {
                        return Err(self.error(format!("a game has over {MAX_NODES} nodes")));
                    }
                    text.push(c);
                }
                c => return Err(self.error(format!("unexpected {c:?}"))),
            }
        }
        Ok(Tree { line, text })
    }

    /// Copies a value whose `[` has just been read.
    fn value(&mut self, text: &mut String) -> Result<(), Error> {
        text.push('[');
        loop {
            let c = self.next_in_game()?;
            text.push(c);
            match c {
                ']' => return Ok(()),
                '\\' => text.push(self.next_in_game()?),
                _ => {}
            }
        }
    }
}
