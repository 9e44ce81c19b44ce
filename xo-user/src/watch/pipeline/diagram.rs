// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Draws the stages as boxes with arrows between them, or on a small screen as a table.

use kxo_terminal::theme::{GREEN, MUTED, RED};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{BorderType, Padding, Paragraph, Widget, Wrap};

use super::stages::{Figure, Stage, Stages};
use crate::widgets::{centered, gauge, panel, put, side_style};

/// The least room for the boxes, which is what an 80x24 screen has, and the most that they use.
const SMALLEST: Size = Size::new(80, 20);
const LARGEST: Size = Size::new(110, 28);

/// The columns that a gauge leaves for its count.
const COUNT_WIDTH: usize = 20;

pub fn render(stages: &Stages, area: Rect, buffer: &mut Buffer) {
    let rest = if area.width >= SMALLEST.width && area.height >= SMALLEST.height {
        let area = centered(area, LARGEST.width, LARGEST.height);
        render_boxes(stages, area, buffer)
    } else {
        render_table(stages, area, buffer)
    };
    let troubles = stages.all().filter_map(|stage| stage.trouble.as_deref());
    let mut lines: Vec<_> = troubles.map(|text| Line::styled(text, RED)).collect();
    if lines.is_empty() {
        lines.push(Line::styled("Nothing holds the moves up.", GREEN));
    }
    lines.extend(stages.notes.iter().map(|text| Line::from(&text[..])));
    let remarks = Paragraph::new(lines).wrap(Wrap { trim: true });
    remarks.render(rest, buffer);
}

/// O's stages are on the left and X's on the right. Gives the room that is left.
fn render_boxes(stages: &Stages, area: Rect, buffer: &mut Buffer) -> Rect {
    use Constraint::{Fill, Length};
    let gap = u16::from(area.height >= SMALLEST.height + 5);
    let rows = [3, gap, 4, gap, 5, 1 + gap, 4].map(Length);
    let rows = Layout::vertical(rows.into_iter().chain([Fill(1)]));
    let [timer, _, queues, _, workers, _, readers, rest] = rows.areas(area);
    let halves = Layout::horizontal([Fill(1); 2]).spacing(2);
    let [queues, workers] = [queues, workers].map(|row| halves.areas::<2>(row));

    render_wide_box(&stages.timer, timer, buffer);
    for side in 0..2 {
        render_box(&stages.queues[side], queues[side], buffer);
        render_box(&stages.workers[side], workers[side], buffer);
        arrow_down(timer, queues[side], buffer);
        arrow_down(queues[side], workers[side], buffer);
    }

    let [left, right] = halves.areas(readers);
    if let Some(kfifo) = &stages.kfifo {
        render_box(kfifo, left, buffer);
        render_box(&stages.reader, right, buffer);
        put(left.right() - 1, left.y + 1, "├─▶", MUTED, buffer);
    } else {
        render_box(&stages.reader, left, buffer);
    }
    arrow_down(workers[0], left, buffer);
    join_from_the_right(workers, buffer);
    rest
}

/// Arrows run through this column of a box, which neither its name nor its context reaches.
fn arrow_column(area: Rect) -> u16 {
    area.x + area.width / 2 - 3
}

fn arrow_down(from: Rect, to: Rect, buffer: &mut Buffer) {
    let x = arrow_column(to);
    put(x, from.bottom() - 1, "┬", MUTED, buffer);
    for y in from.bottom()..to.y {
        put(x, y, "│", MUTED, buffer);
    }
    put(x, to.y, "▼", MUTED, buffer);
}

/// Leads X's moves into the arrow that leaves O's workers.
fn join_from_the_right([o, x]: [Rect; 2], buffer: &mut Buffer) {
    let width = usize::from(arrow_column(x) - arrow_column(o) - 1);
    let line = format!("├{:─^width$}╯", " the referee plays the move ");
    put(arrow_column(x), x.bottom() - 1, "┬", MUTED, buffer);
    put(arrow_column(o), o.bottom(), &line, MUTED, buffer);
}

/// Draws a box's edge, and gives the room inside. A stage in trouble has a heavy red one.
fn render_edge(stage: &Stage, area: Rect, buffer: &mut Buffer) -> Rect {
    let spaced = |text: &str, style: Style| match text {
        "" => Line::default(),
        _ => Line::from(Span::styled(format!(" {text} "), style)).right_aligned(),
    };
    let mut block = panel(&stage.name)
        .title(spaced(stage.context, MUTED))
        .padding(Padding::horizontal(1));
    if stage.trouble.is_some() {
        block = block.border_type(BorderType::Thick).border_style(RED);
    }
    let inner = block.inner(area);
    block.render(area, buffer);
    if let Some(side) = stage.side {
        put(inner.x, area.y, &stage.name, side_style(side), buffer);
    }
    inner
}

/// All the figures in one line.
fn render_wide_box(stage: &Stage, area: Rect, buffer: &mut Buffer) {
    let inner = render_edge(stage, area, buffer);
    let count = stage.fill.as_ref().map(|(_, count)| count);
    let figures = [
        Some(&stage.rate),
        count,
        Some(&stage.delay),
        Some(&stage.cpu),
    ];
    let columns = Layout::horizontal([4, 6, 5, 3].map(Constraint::Fill)).areas::<4>(inner);
    for (figure, column) in figures.into_iter().zip(columns) {
        let line = figure.map(words).unwrap_or_default();
        match column.right() == inner.right() {
            true => line.right_aligned().render(column, buffer),
            false => line.render(column, buffer),
        }
    }
}

/// The rate and the delay, then how full it is, then its CPU, as far as the stage has each.
fn render_box(stage: &Stage, area: Rect, buffer: &mut Buffer) {
    let inner = render_edge(stage, area, buffer);
    let mut rows = vec![(words(&stage.rate), words(&stage.delay))];
    if let Some((share, count)) = &stage.fill {
        let width = usize::from(inner.width) - COUNT_WIDTH;
        let style = stage.side.map_or(GREEN, side_style);
        rows.push((Line::from_iter(gauge(*share, width, style)), words(count)));
    }
    rows.push((words(&stage.cpu), words(&stage.extra)));
    for ((left, right), row) in rows.into_iter().zip(inner.rows()) {
        left.render(row, buffer);
        right.right_aligned().render(row, buffer);
    }
    let columns = [area.x + 1, arrow_column(area) + 1];
    for (text, x) in stage.footer.iter().zip(columns) {
        if !text.is_empty() {
            let edge = Rect::new(x, area.bottom() - 1, area.right() - 1 - x, 1);
            Span::styled(format!(" {text} "), Style::reset().bold()).render(edge, buffer);
        }
    }
}

fn words(Figure(before, value, after): &Figure) -> Line<'_> {
    Line::from(vec![
        Span::styled(*before, MUTED),
        Span::raw(value),
        Span::raw(after),
    ])
}

/// A row for each stage, with the values alone. Gives the room that is left.
fn render_table(stages: &Stages, area: Rect, buffer: &mut Buffer) -> Rect {
    use Constraint::{Fill, Length};
    let row = |[name, rate, fill, delay, cpu]: [&str; 5]| {
        format!("{name:9}{rate:>7}{fill:>10}{delay:>7}{cpu:>7}")
    };
    let mut lines = vec![Line::styled(
        row(["", "rate", "full", "delay", "load"]),
        MUTED,
    )];
    for stage in stages.all() {
        let fill = stage.fill.as_ref().map_or("", |(_, count)| &count.1);
        let text = row([
            &stage.name,
            &stage.rate.1,
            fill,
            &stage.delay.1,
            &stage.cpu.1,
        ]);
        let [first, second] = &stage.footer;
        let text = format!("{text}{}  {second}  {first}", stage.cpu.2);
        lines.push(match stage.trouble {
            Some(_) => Line::styled(text, RED.bold()),
            None => text.into(),
        });
    }
    let [table, rest] = Layout::vertical([Length(lines.len() as u16), Fill(1)]).areas(area);
    Paragraph::new(lines).render(table, buffer);
    rest
}
