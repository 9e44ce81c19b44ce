// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Colours that are legible on any background, and what to do without colours or UTF-8.
//!
//! Widgets always draw in colour and Unicode, on the terminal's own background. [`Theme::adapt`]
//! then takes out of the finished frame whatever the terminal is not to get.

use std::env;

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use crate::model::{ascii, Model};

// Mid-tones of the 256-colour palette: each has a contrast of at least 3.5 with black and with white.
/// Blue: O, and the first series of a chart.
pub const BLUE: Style = Style::new().fg(Color::Indexed(32));
/// Orange: X, and the second series of a chart.
pub const ORANGE: Style = Style::new().fg(Color::Indexed(166));
/// Green: success.
pub const GREEN: Style = Style::new().fg(Color::Indexed(28));
/// Red: failure and warnings.
pub const RED: Style = Style::new().fg(Color::Indexed(160));
/// Grey: borders and labels.
pub const MUTED: Style = Style::new().fg(Color::Indexed(243));

/// What the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    /// Colours are wanted. Bold and reverse video are used either way.
    pub color: bool,
    /// The locale is UTF-8.
    pub unicode: bool,
}

impl Theme {
    /// Follows `NO_COLOR`, `TERM` and the locale.
    pub fn from_env() -> Self {
        let set = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
        let locale = locale.unwrap_or_default().to_string_lossy().to_lowercase();
        let (utf8, model) = (
            locale.contains("utf-8") || locale.contains("utf8"),
            Model::from_env(),
        );
        Self {
            color: set("NO_COLOR").is_none() && model >= Model::Console,
            unicode: utf8 && model >= Model::Console,
        }
    }

    /// Removes colours from a frame, and replaces what is not ASCII, as far as needed.
    pub fn adapt(self, frame: &mut Buffer) {
        for cell in &mut frame.content {
            if !self.color {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
            if !self.unicode && !cell.symbol().is_ascii() {
                cell.set_char(cell.symbol().chars().next().map_or('?', ascii));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_terminal_gets_neither_colour_nor_unicode() {
        let mut frame = Buffer::with_lines(["╭─ 5 µs ▁▄█ →│"]);
        frame.set_style(frame.area, BLUE);
        let plain = Theme {
            color: false,
            unicode: false,
        };
        plain.adapt(&mut frame);
        assert_eq!(frame, Buffer::with_lines(["+- 5 us _:# >|"]));
    }

    /// WCAG's relative luminance of a colour in xterm's cube or grey ramp.
    fn luminance(index: u8) -> f64 {
        let levels = match index {
            232.. => [8 + 10 * (index - 232); 3],
            _ => {
                [36, 6, 1].map(|by| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / by % 6)])
            }
        };
        let [r, g, b] = levels.map(|level| ((f64::from(level) / 255.0 + 0.055) / 1.055).powf(2.4));
        0.2126 * r + 0.7152 * g + 0.0722 * b
    }

    #[test]
    fn every_colour_is_legible_on_black_and_on_white() {
        for style in [BLUE, ORANGE, GREEN, RED, MUTED] {
            let Some(Color::Indexed(index)) = style.fg else {
                panic!("{style:?} depends on the terminal's palette");
            };
            let light = luminance(index) + 0.05;
            assert!(light / 0.05 >= 3.5 && 1.05 / light >= 3.5, "{index}");
        }
    }
}
