// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Turns each frame into the bytes that change the last one into it.

use std::io::{self, Write};

use crossterm::terminal::window_size;
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use ratatui::{Frame, Terminal, TerminalOptions, Viewport};

use crate::model::{basic_color, pc_font, Model};
use crate::theme::Theme;

/// The most of a window that is used. It bounds the memory and the time that a frame takes.
const LARGEST: Rect = Rect::new(0, 0, 640, 200);

pub(crate) struct Canvas {
    pub(crate) area: Rect,
    /// Only a `Terminal` can make a `Frame`. This one writes nowhere.
    frames: Terminal<CrosstermBackend<io::Sink>>,
    /// What the terminal shows, row by row: ratatui's `diff` misplaces cells after the 65,536th.
    rows: Vec<Buffer>,
    model: Model,
}

impl Canvas {
    /// A canvas for a blank window of the present size.
    pub(crate) fn new() -> io::Result<Self> {
        let window = match window_size() {
            Ok(size) if size.columns > 0 && size.rows > 0 => (size.columns, size.rows),
            // A serial console has no size.
            _ => (80, 24),
        };
        let area = Rect::new(0, 0, window.0, window.1).intersection(LARGEST);
        let viewport = Viewport::Fixed(area);
        let nowhere = CrosstermBackend::new(io::sink());
        Ok(Self {
            area,
            frames: Terminal::with_options(nowhere, TerminalOptions { viewport })?,
            rows: area.rows().map(Buffer::empty).collect(),
            model: Model::from_env(),
        })
    }

    /// Appends to `out` what makes the terminal show the frame that `render` draws.
    pub(crate) fn draw(
        &mut self,
        render: impl FnOnce(&mut Frame),
        theme: Theme,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        render(&mut self.frames.get_frame());
        let frame = self.frames.current_buffer_mut();
        theme.adapt(frame);
        let new_rows = frame.content.chunks(frame.area.width.into());
        for (shown, cells) in self.rows.iter_mut().zip(new_rows) {
            if shown.content != cells {
                let row = Buffer {
                    area: shown.area,
                    content: cells.to_vec(),
                };
                match self.model {
                    Model::Console => paint_console(&shown.diff(&row), out)?,
                    _ => CrosstermBackend::new(&mut *out).draw(shown.diff(&row).into_iter())?,
                }
                *shown = row;
            }
        }
        frame.reset();
        Ok(())
    }
}

/// crossterm writes every colour as one of 256, so this sets the colours itself.
fn paint_console(changes: &[(u16, u16, &Cell)], out: &mut Vec<u8>) -> io::Result<()> {
    for run in changes.chunk_by(|(.., a), (.., b)| (a.fg, a.bg) == (b.fg, b.bg)) {
        for (code, color) in [(30, run[0].2.fg), (40, run[0].2.bg)] {
            if let Some(color) = basic_color(color) {
                write!(out, "\x1b[{}m", code + color)?;
            }
        }
        let plain = |&(x, y, cell): &(u16, u16, &Cell)| {
            let symbol: String = cell.symbol().chars().map(pc_font).collect();
            let mut cell = cell.clone();
            cell.set_symbol(&symbol);
            // The console shows bold black as grey, which is lost on a coloured background.
            if cell.bg != Color::Reset {
                cell.modifier.remove(Modifier::BOLD);
            }
            (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            (x, y, cell)
        };
        let cells: Vec<_> = run.iter().map(plain).collect();
        CrosstermBackend::new(&mut *out).draw(cells.iter().map(|(x, y, cell)| (*x, *y, cell)))?;
    }
    Ok(())
}
