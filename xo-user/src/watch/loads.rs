// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The engines' load averages, beside the system's.

use kxo_core::engine::load::ShowLoad;
use kxo_core::engine::Player;
use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph, Widget};

use super::scene::{Place, Scene};
use super::score;
use crate::ai::Work;
use crate::widgets::panel;

/// The width of one place's loads with its name.
const STRIP_COLUMN: u16 = 44;

/// The rows that [`render`] needs.
pub fn height(scene: &Scene) -> u16 {
    3 + 3 * places(scene).count() as u16
}

/// Draws the box, with the engines of each place under its name.
pub fn render(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    let mut lines = Vec::new();
    for (place, work) in places(scene) {
        lines.push(Line::styled(
            format!("{place:8} 1 min    5 min    15 min"),
            MUTED,
        ));
        lines.extend(engine_lines(work));
    }
    lines.push(system_line(scene));
    let block = panel("Load").padding(Padding::horizontal(1));
    Paragraph::new(lines).block(block).render(area, buffer);
}

/// Draws the score and the loads in four lines. Where only one place fits, it is the one where the
/// AIs now run.
pub fn render_strip(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    let mut places: Vec<_> = places(scene).collect();
    if area.width < 2 * STRIP_COLUMN && places.len() > 1 {
        places.remove(usize::from(scene.place != Place::Client));
    }
    let row = |y: u16| Rect::new(area.x, area.y + y, area.width, 1);
    let mut score = Line::from(Span::styled("score    ", MUTED));
    score.extend(score::by_side(&scene.stats));
    score.render(row(0), buffer);
    system_line(scene).render(row(3), buffer);

    let engines = Rect {
        height: 2,
        ..row(1)
    };
    let columns =
        Layout::horizontal(places.iter().map(|_| Constraint::Length(STRIP_COLUMN))).split(engines);
    for ((place, work), &column) in places.into_iter().zip(columns.iter()) {
        let mut lines = engine_lines(work);
        for line in &mut lines {
            if line.width() + 1 + place.len() <= column.width.into() {
                line.push_span(Span::styled(format!(" {place}"), MUTED));
            }
        }
        Paragraph::new(lines.to_vec()).render(column, buffer);
    }
}

fn places(scene: &Scene) -> impl Iterator<Item = (&'static str, [Work; 2])> {
    let places = [("kernel", scene.kernel), ("client", scene.client)].into_iter();
    places.filter_map(|(place, work)| Some((place, work?)))
}

fn engine_lines(work: [Work; 2]) -> [Line<'static>; 2] {
    [Player::Mcts, Player::Negamax].map(|engine| {
        let load = ShowLoad(work[engine as usize].load);
        format!("{:8} {load}", engine.name()).into()
    })
}

fn system_line(scene: &Scene) -> Line<'static> {
    let loads = scene.system_load.iter().map(|load| format!(" {load:8}"));
    format!("system  {}", loads.collect::<String>()).into()
}
