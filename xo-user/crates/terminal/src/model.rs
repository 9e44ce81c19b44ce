// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Kinds of terminal, and the nearest that the limited ones have to a symbol or a colour.

use std::env;

use ratatui::style::Color;

/// What `TERM` says of the terminal, from the least able up.
///
/// terminfo would be no better a guide: it knows nothing of fonts, and gives `xterm` and `screen`
/// eight colours although they have 256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Model {
    /// It can't move the cursor, or not with ANSI's codes.
    Dumb,
    /// No colours, and only ASCII.
    Monochrome,
    /// Eight colours and the PC's font, like Linux's virtual console.
    Console,
    /// 256 colours and any symbol.
    Xterm,
}

impl Model {
    pub(crate) fn from_env() -> Self {
        Self::named(&env::var("TERM").unwrap_or_default())
    }

    fn named(term: &str) -> Self {
        let words: Vec<_> = term.split(['-', '.']).collect();
        match words[..] {
            ["dumb" | "unknown" | "vt52", ..] => Self::Dumb,
            [.., "m" | "mono"] => Self::Monochrome,
            [name, ..] if name.starts_with("vt") && name != "vte" => Self::Monochrome,
            ["linux" | "ansi" | "pcansi" | "cons25", ..] | [.., "linux" | "color" | "16color"] => {
                Self::Console
            }
            _ => Self::Xterm,
        }
    }
}

/// The nearest of ANSI's colours 0 to 7 to one of the 256. `None` is the terminal's default.
pub(crate) fn basic_color(color: Color) -> Option<u8> {
    match color {
        Color::Indexed(index @ ..16) => Some(index % 8),
        Color::Indexed(index @ 16..232) => {
            let [r, g, b] = [36, 6, 1].map(|step| (index - 16) / step % 6);
            // A primary is on if it has at least half the strength of the strongest.
            let on = |level: u8| u8::from(2 * level >= r.max(g).max(b).max(1));
            Some(on(r) | (on(g) << 1) | (on(b) << 2))
        }
        Color::Indexed(250..) => Some(7),
        _ => None,
    }
}

/// The nearest symbol in the PC's font, code page 437. Letters are left alone.
pub(crate) fn pc_font(symbol: char) -> char {
    match symbol {
        '╭' => '┌',
        '╮' => '┐',
        '╰' => '└',
        '╯' => '┘',
        '┏' => '╔',
        '┓' => '╗',
        '┗' => '╚',
        '┛' => '╝',
        '━' => '═',
        '┃' => '║',
        '▃' | '▅' => '▄',
        '▆' | '▇' => '█',
        _ if "─│┌┐└┘├┤┬┴┼▀▄█←↑→↓".contains(symbol) => symbol,
        '\u{2000}'..='\u{2bff}' => ascii(symbol),
        _ => symbol,
    }
}

/// The nearest ASCII character.
pub(crate) fn ascii(symbol: char) -> char {
    match symbol {
        '─' | '–' | '—' => '-',
        '━' | '═' => '=',
        '│' | '┃' | '║' => '|',
        '\u{2500}'..='\u{257f}' => '+',
        '▁' => '_',
        '▂' | '▃' | '░' | '·' | '…' => '.',
        '▄' | '▅' | '▒' => ':',
        '\u{2580}'..='\u{259f}' => '#',
        '•' | '●' | '★' | '\u{2801}'..='\u{28ff}' => '*',
        '\u{2800}' => ' ',
        '←' | '◀' => '<',
        '→' | '▶' => '>',
        '↑' | '▲' => '^',
        '↓' | '▼' => 'v',
        '×' => 'x',
        'µ' => 'u',
        _ => '?',
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::theme::{BLUE, GREEN, MUTED, ORANGE, RED};

    #[test]
    fn terminals_are_known_by_their_names() {
        for (model, names) in [
            (Model::Dumb, "dumb dumb-emacs-ansi vt52"),
            (Model::Monochrome, "vt100 vt220 xterm-mono linux-m"),
            (Model::Console, "linux screen.linux ansi xterm-color"),
            (Model::Xterm, "xterm tmux-256color vte-256color foot"),
        ] {
            for name in names.split(' ') {
                assert_eq!(Model::named(name), model, "{name}");
            }
        }
    }

    #[test]
    fn the_two_sides_have_different_basic_colours() {
        let colors = [BLUE, ORANGE, GREEN, RED, MUTED].map(|style| basic_color(style.fg?));
        assert_eq!(colors, [Some(6), Some(1), Some(2), Some(1), None]);
    }
}
