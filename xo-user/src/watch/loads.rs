// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The load of each player in use, in the kernel and in the client, beside the system's.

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
use crate::record::player_name;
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
    lines.push(format!("{:14}{}", "system (tasks)", system.collect::<String>()).into());
    lines.push(cpu_line(scene));
    let block = panel("Mean load · share of one CPU").padding(Padding::horizontal(1));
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
        if part.width() > 0 && line.width() + 3 + part.width() <= area.width.into() {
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
    let name = place.name();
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

/// The load of late, and the three averages, which count in millionths of a CPU.
fn cells(recent_ns: u64, stats: PlayerStats) -> [String; 4] {
    let [one, five, fifteen] = stats.load.map(|millionths| match stats.search_ns {
        0 => "-".to_owned(),
        _ => share(1000 * u64::from(millionths)),
    });
    let recent = match recent_ns {
        0 => "-".to_owned(),
        _ => share(recent_ns),
    };
    [recent, one, five, fifteen]
}

/// CPU time a second, in at most six characters. It is a share of one CPU, such as `25%` or
/// `0.024%`, unless that would be all zeros: `7µs/s`.
pub fn share(ns_a_second: u64) -> String {
    let decimals = match ns_a_second {
        0..1000 => return "<1µs/s".to_owned(),
        1000..10_000 => return format!("{}µs/s", ns_a_second / 1000),
        10_000..995_000 => 3,
        995_000..9_950_000 => 2,
        9_950_000..99_500_000 => 1,
        _ => 0,
    };
    format!("{:.decimals$}%", ns_a_second as f64 / 1e7)
}

/// `O ran on CPU 1 · X ran on CPU 0`, for the sides that have searched where the AIs now are.
fn cpu_line(scene: &Scene) -> Line<'static> {
    let mut line = Line::default();
    for side in Side::BOTH {
        let player = scene.session.settings.player[side.index()] as u8;
        let stats = scene
            .place
            .and_then(|place| scene.figures.latest(player, place));
        let cpu = stats.map_or(PlayerStats::NO_CPU, |stats| stats.cpu[side.index()]);
        if cpu == PlayerStats::NO_CPU {
            continue;
        }
        if line.width() > 0 {
            line.push_span(Span::styled(" · ", MUTED));
        }
        line.push_span(Span::styled(side.to_string(), side_style(side)));
        line.push_span(format!(" ran on CPU {cpu}"));
    }
    line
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
        assert_eq!(cells(240, stats(900, [0; 3])), ["<1µs/s"; 4]);
        assert_eq!(
            cells(1_900_000_000, stats(1, [312_000, 4_210, 7])),
            ["190%", "31%", "0.42%", "7µs/s"]
        );
        assert_eq!(cells(0, stats(0, [0; 3])), ["-"; 4]);
        let shares = [10_000, 994_999, 995_001, 42_000_000].map(share);
        assert_eq!(shares, ["0.001%", "0.099%", "0.10%", "4.2%"]);
    }
}
