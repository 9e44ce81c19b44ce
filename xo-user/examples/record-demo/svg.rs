// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Screens as an animated SVG. Each piece of text is stored once, with the frames that show it.

use std::collections::BTreeMap;
use std::time::Duration;

use vt100::{Color, Screen};

/// The size of a character cell, and the margin round the screen, in pixels.
const WIDTH: u16 = 9;
const HEIGHT: u16 = 17;
const MARGIN: u16 = 14;

const PAPER: &str = "#14171c";
const INK: &str = "#d8dee6";

pub struct Film {
    columns: u16,
    rows: u16,
    frames: usize,
    /// Each SVG element, and the frames that it is in.
    elements: BTreeMap<String, Vec<usize>>,
}

/// What makes neighbouring cells one piece of text.
#[derive(Clone, Copy, PartialEq)]
struct Look {
    color: Color,
    bold: bool,
    reversed: bool,
}

impl Film {
    pub fn new(columns: u16, rows: u16) -> Self {
        Self {
            columns,
            rows,
            frames: 0,
            elements: BTreeMap::new(),
        }
    }

    /// Adds a frame.
    pub fn shoot(&mut self, screen: &Screen, caption: &str) {
        for row in 0..self.rows {
            let cells: Vec<_> = (0..self.columns)
                .flat_map(|column| screen.cell(row, column))
                .collect();
            let mut column = 0;
            for run in cells.chunk_by(|a, b| look(a) == look(b)) {
                let text: String = run
                    .iter()
                    .map(|cell| cell.contents().chars().next().unwrap_or(' '))
                    .collect();
                self.add(column, row, &text, look(run[0]));
                column += run.len() as u16;
            }
        }
        let (x, y) = (self.columns * WIDTH / 2, (self.rows + 2) * HEIGHT);
        self.show(format!(
            r#"<text x="{x}" y="{y}" class="caption">{}</text>"#,
            escape(caption)
        ));
        self.frames += 1;
    }

    fn add(&mut self, mut column: u16, row: u16, mut text: &str, look: Look) {
        if !look.reversed {
            column += (text.len() - text.trim_start().len()) as u16;
            text = text.trim();
        }
        let (x, y, width) = (
            column * WIDTH,
            row * HEIGHT,
            text.chars().count() as u16 * WIDTH,
        );
        let (mut element, mut color) = (String::new(), rgb(look.color));
        if look.reversed {
            element = format!(
                r#"<rect x="{x}" y="{y}" width="{width}" height="{HEIGHT}" fill="{color}"/>"#
            );
            color = PAPER.to_owned();
        }
        let fill = if color == INK {
            String::new()
        } else {
            format!(r#" fill="{color}""#)
        };
        let bold = if look.bold { r#" class="b""# } else { "" };
        let (baseline, text) = (y + HEIGHT - 4, escape(text));
        // The length keeps the columns straight in any viewer's font.
        element += &format!(
            r#"<text x="{x}" y="{baseline}" textLength="{width}"{fill}{bold}>{text}</text>"#
        );
        if width > 0 {
            self.show(element);
        }
    }

    fn show(&mut self, element: String) {
        self.elements.entry(element).or_default().push(self.frames);
    }

    pub fn to_svg(&self, frame: Duration) -> String {
        let mut groups = BTreeMap::<_, String>::new();
        for (element, frames) in &self.elements {
            *groups.entry(frames).or_default() += element;
        }
        let seconds = frame.as_secs_f64() * self.frames as f64;
        let group = |(frames, elements): (&Vec<_>, _)| {
            let shown = |frame: usize| {
                if frames.contains(&frame) {
                    "inline"
                } else {
                    "none"
                }
            };
            let changes =
                (0..self.frames).filter(|&frame| frame == 0 || shown(frame) != shown(frame - 1));
            let time = |frame| format!("{:.3}", frame as f64 / self.frames as f64);
            let (times, values): (Vec<_>, Vec<_>) =
                changes.map(|frame| (time(frame), shown(frame))).unzip();
            format!(
                "<g display=\"{}\"><animate attributeName=\"display\" calcMode=\"discrete\" \
                 dur=\"{seconds}s\" repeatCount=\"indefinite\" keyTimes=\"{}\" values=\"{}\"/>{elements}</g>\n",
                shown(0),
                times.join(";"),
                values.join(";"),
            )
        };
        let groups: String = groups.into_iter().map(group).collect();
        let width = self.columns * WIDTH + 2 * MARGIN;
        let height = (self.rows + 2) * HEIGHT + 2 * MARGIN;
        format!(
            r##"<!-- SPDX-License-Identifier: GPL-2.0 OR MIT -->
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" xml:space="preserve">
<title>xo-user watching the kxo module</title>
<style>text{{font:15px "DejaVu Sans Mono",Menlo,Consolas,monospace;white-space:pre}}.b{{font-weight:bold}}.caption{{text-anchor:middle;fill:#e5c07b}}</style>
<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>
<g transform="translate({MARGIN} {MARGIN})" fill="{INK}">
{groups}</g>
</svg>
"##
        )
    }
}

fn look(cell: &vt100::Cell) -> Look {
    Look {
        color: cell.fgcolor(),
        bold: cell.bold(),
        reversed: cell.inverse(),
    }
}

/// The theme uses only the terminal's own ink, and xterm's colour cube and greys.
fn rgb(color: Color) -> String {
    let [r, g, b] = match color {
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(cube @ 16..) => [36, 6, 1].map(|by| (cube - 16) / by % 6).map(|level| {
            if level == 0 {
                0
            } else {
                55 + 40 * level
            }
        }),
        _ => return INK.to_owned(),
    };
    format!("#{r:02x}{g:02x}{b:02x}")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
