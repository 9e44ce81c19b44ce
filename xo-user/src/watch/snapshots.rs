// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Whole frames at several sizes. `UPDATE_EXPECT=1 cargo test -p xo-user` rewrites the files.

use std::time::{Duration, Instant};

use expect_test::expect_file;
use kxo_core::engine::Player;
use kxo_core::referee::{Setting, ValidSettings};
use kxo_core::uapi::PlayerStats;
use kxo_terminal::event_loop::App;
use kxo_terminal::{Key, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::figures::{Figures, Place, Totals};
use super::pipeline::Monitor;
use super::scene::Scene;
use super::view::Showing;
use super::Watch;
use crate::source::Local;
use crate::widgets::snapshot::{every_size, frames, CLOCK, FULL_THEME};

struct Fixture {
    watch: Watch,
}

impl Fixture {
    /// Frozen after 40 steps. A seed keeps giving these players the same games.
    fn new(tables: usize, theme: Theme) -> Self {
        let settings = ValidSettings::default().changed(Setting::PlayerX.to(Player::Random as u32));
        let source = Box::new(Local::new(tables, 1, settings.unwrap()).unwrap());
        let watch = Watch::start(source, theme, None).unwrap();
        let mut fixture = Self { watch };
        fixture.press(&[Key::Char('s'); 40]);
        fixture
    }

    fn press(&mut self, keys: &[Key]) {
        for &key in keys {
            assert!(self.watch.key(key).unwrap().is_continue());
            self.watch.update().unwrap();
            while self.watch.session.wake().at.is_some() {
                self.watch.update().unwrap();
            }
        }
    }

    /// A minute of made-up work, with the true wins.
    fn figures(&self, place: Place) -> Figures {
        let (mut figures, start) = (Figures::default(), Instant::now());
        figures.system_load = ["0.42", "0.17", "0.06"].map(String::from).to_vec();
        for (player, scale) in [(Player::Mcts as u8, 700_000), (Player::Random as u8, 9)] {
            let mut stats = PlayerStats {
                load: [45, 10, 3].map(|load| load * scale as u32 / 100),
                cpu: [1, 0],
                ..self.watch.session.source.player_stats(player).unwrap()
            };
            for second in 0..60 {
                stats.searches += 1 + second * 5 % 13;
                stats.search_ns += scale * (second * 7 % 11) * 40;
                // One second is an outlier.
                stats.search_ns += if second == 52 { scale * 1100 } else { 0 };
                let move_ns = stats.search_ns;
                let totals = Totals { stats, move_ns };
                let client = (place == Place::Client).then_some(totals);
                let time = start + Duration::from_secs(second);
                figures.record(player, (time, [totals, client.unwrap_or_default()]));
            }
        }
        for (second, place) in [
            (0, Place::Kernel),
            (38, Place::Client),
            (47, place),
            (59, place),
        ] {
            figures.begin_sample(start + Duration::from_secs(second), Some(place));
        }
        figures
    }

    /// Draws with the clock and the loads fixed, as if a module were there.
    fn draw(&mut self, place: Place, buffer: &mut Buffer) {
        let figures = self.figures(place);
        self.watch.resize(buffer.area);
        let Watch { session, view, .. } = &mut self.watch;
        session.stats = session.source.stats().unwrap();
        let scene = Scene {
            clock: CLOCK.to_owned(),
            has_module: true,
            place: Some(place),
            ..Scene::new(session, &figures, view.shown())
        };
        view.render(&scene, buffer).unwrap();
    }

    fn check(&mut self, name: &str, place: Place, theme: Theme) {
        let text = frames(theme, |buffer| self.draw(place, buffer));
        expect_file![format!("snapshots/{name}.txt")].assert_eq(&text);
    }
}

fn check(name: &str, tables: usize, keys: &[Key]) {
    let mut fixture = Fixture::new(tables, FULL_THEME);
    fixture.press(keys);
    fixture.check(name, Place::Kernel, FULL_THEME);
}

#[test]
fn one_table() {
    check("one_table", 1, &[]);
}

#[test]
fn four_tables_with_the_ais_in_the_client() {
    Fixture::new(4, FULL_THEME).check("four_tables", Place::Client, FULL_THEME);
}

#[test]
fn the_last_page_of_256_tables() {
    check("last_page", 256, &[Key::End]);
}

#[test]
fn display_off() {
    check("display_off", 1, &[Key::Ctrl('p')]);
}

#[test]
fn charts() {
    check("charts", 1, &[Key::Char('c')]);
}

#[test]
fn the_kernels_view() {
    let mut fixture = Fixture::new(4, FULL_THEME);
    fixture.watch.view.showing = Showing::Kernel(Monitor::made_up());
    fixture.check("kernel", Place::Kernel, FULL_THEME);
}

#[test]
fn history() {
    check("history", 4, &[Key::Char('h'), Key::Down]);
}

#[test]
fn replay() {
    check("replay", 1, &[Key::Char('h'), Key::Enter, Key::Char('d')]);
}

#[test]
fn help() {
    check("help", 1, &[Key::Char('?')]);
}

#[test]
fn ascii() {
    let plain = Theme {
        color: false,
        unicode: false,
    };
    Fixture::new(1, plain).check("ascii", Place::Kernel, plain);
}

#[test]
fn every_screen_can_be_drawn_at_any_size() {
    let mut fixture = Fixture::new(5, FULL_THEME);
    let history = Key::Char('h');
    for key in [
        Key::End,
        Key::Enter,
        Key::Char('c'),
        Key::Char('k'),
        history,
        Key::Enter,
        Key::Char('?'),
    ] {
        fixture.press(&[key]);
        for screen in every_size() {
            let mut buffer = Buffer::empty(screen);
            fixture.draw(Place::Client, &mut buffer);
            let text: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
            let Rect { width, height, .. } = screen;
            let too_small = (10..40).contains(&width) || (width >= 40 && height < 12);
            assert_eq!(
                text.contains("Too small"),
                too_small,
                "{screen} after {key:?}"
            );
        }
    }
}
