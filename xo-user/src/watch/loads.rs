// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The load of each player in use, in the kernel and in the client, beside the system's.
//!
//! A load is shown as CPU time a second, in whichever unit suits it: `250ms` is a load of 0.25.

use kxo_core::engine::Side;
use kxo_core::uapi::PlayerStats;
use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph, Widget};

use super::figures::Place;
use super::scene::Scene;
use super::score;
use crate::record::{duration, player_name};
use crate::widgets::{panel, side_style};

/// The width of one place's loads, with the gap after them.
const STRIP_COLUMN: u16 = 39;

/// The rows that [`render`] needs.
pub fn height(scene: &Scene) -> u16 {
    (4 + places(scene).len() * (1 + scene.players.len())) as u16
}

/// Draws the box, with the players of each place under its name.
pub fn render(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    let places = places(scene).into_iter();
    let mut lines: Vec<_> = places.flat_map(|place| place_lines(scene, place)).collect();
    let system = scene
        .figures
        .system_load
        .iter()
        .map(|load| format!("{load:>7}"));
    lines.push(format!("{:14}{}", "system", system.collect::<String>()).into());
    lines.push(cpu_line(scene));
    let block = panel("Load · CPU time a second").padding(Padding::horizontal(1));
    Paragraph::new(lines).block(block).render(area, buffer);
}

/// Draws the score and the loads in four lines. Where only one place fits, it is the one where the
/// AIs now run.
pub fn render_strip(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    use Constraint::{Fill, Length};
    let [top, bottom] = Layout::vertical([Length(1), Fill(1)]).areas(area);
    let mut line = score::by_side(&scene.session.stats);
    let system = format!("system {}", scene.figures.system_load.join(" "));
    for part in [cpu_line(scene), system.into()] {
        if line.width() + 3 + part.width() <= area.width.into() {
            line.push_span("   ");
            line.extend(part);
        }
    }
    line.render(top, buffer);

    let mut places = places(scene);
    if area.width < 2 * STRIP_COLUMN && places.len() > 1 {
        places = vec![scene.place.unwrap_or(Place::Kernel)];
    }
    let columns = Layout::horizontal(places.iter().map(|_| Length(STRIP_COLUMN))).split(bottom);
    for (place, &column) in places.into_iter().zip(columns.iter()) {
        Paragraph::new(place_lines(scene, place)).render(column, buffer);
    }
}

/// The kernel if there is a module, and the client once the players have run here.
fn places(scene: &Scene) -> Vec<Place> {
    let searched_here = |&player: &u8| {
        let stats = scene.figures.latest(player, Place::Client);
        stats.is_some_and(|stats| stats.searches > 0)
    };
    let client = scene.place == Some(Place::Client) || scene.players.iter().any(searched_here);
    let kernel = scene.has_module.then_some(Place::Kernel);
    kernel
        .into_iter()
        .chain(client.then_some(Place::Client))
        .collect()
}

fn place_lines(scene: &Scene, place: Place) -> Vec<Line<'static>> {
    let name = ["kernel", "client"][place as usize];
    let heading = Line::styled(format!("{name:7}    5 s  1 min  5 min 15 min"), MUTED);
    let rows = scene.players.iter().map(|&player| {
        let stats = scene.figures.latest(player, place).unwrap_or_default();
        let recent = scene.figures.recent(player, place, 5);
        let cells = cells(recent.map_or(0, |sample| sample.busy_ns), stats);
        let name = Span::styled(format!("{:7}", player_name(player)), scene.style(player));
        Line::from_iter(
            [name]
                .into_iter()
                .chain(cells.map(|cell| format!("{cell:>7}").into())),
        )
    });
    [heading].into_iter().chain(rows).collect()
}

/// The CPU time a second of late, and the three averages, which count in microseconds a second.
fn cells(recent_ns: u64, stats: PlayerStats) -> [String; 4] {
    let [one, five, fifteen] = stats.load.map(|millionths| match millionths {
        0 if stats.search_ns == 0 => "-".to_owned(),
        0 => "<1µs".to_owned(),
        1..1000 => format!("{millionths}µs"),
        _ => duration(1000 * u64::from(millionths)),
    });
    let recent = if recent_ns == 0 {
        "-".to_owned()
    } else {
        duration(recent_ns)
    };
    [recent, one, five, fifteen]
}

/// `last CPU: O 1 · X 0`, in the place where the AIs now run.
fn cpu_line(scene: &Scene) -> Line<'static> {
    let [o, x] = Side::BOTH.map(|side| {
        let player = scene.session.settings.player[side.index()] as u8;
        let stats = scene
            .place
            .and_then(|place| scene.figures.latest(player, place));
        let cpu = stats
            .map(|stats| stats.cpu[side.index()])
            .filter(|&cpu| cpu != PlayerStats::NO_CPU);
        let cpu = cpu.map_or("-".to_owned(), |cpu| cpu.to_string());
        Span::styled(format!("{side} {cpu}"), side_style(side))
    });
    Line::from(vec!["last CPU: ".into(), o, Span::styled(" · ", MUTED), x])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_working_player_gets_a_zero() {
        let stats = |search_ns, load| PlayerStats {
            search_ns,
            load,
            ..PlayerStats::default()
        };
        assert_eq!(
            cells(240, stats(900, [0; 3])),
            ["240ns", "<1µs", "<1µs", "<1µs"]
        );
        assert_eq!(
            cells(1_900_000_000, stats(1, [312_000, 4_210, 7])),
            ["1.9s", "312ms", "4.2ms", "7µs"]
        );
        assert_eq!(cells(0, stats(0, [0; 3])), ["-"; 4]);
    }
}
