// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Whole frames at several sizes. `UPDATE_EXPECT=1 cargo test -p xo-user` rewrites the files.

use expect_test::expect_file;
use kxo_core::engine::referee::{Setting, Settings};
use kxo_terminal::{Key, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::scene::{Place, Scene};
use super::trends::Sample;
use super::Watch;
use crate::ai::{run_ready, Crew, Executor, Work};
use crate::event_loop::App;
use crate::source::Local;
use crate::widgets::snapshot::{every_size, frames, CLOCK, FULL_THEME};

struct Fixture {
    watch: Watch,
    executor: Executor,
}

impl Fixture {
    /// Frozen after 40 steps. Random players keep the frames apart from changes to the engines.
    fn new(tables: usize, theme: Theme) -> Self {
        let random = [Setting::PlayerO, Setting::PlayerX].map(|setting| setting.to(2));
        let settings = random
            .into_iter()
            .try_fold(Settings::default(), Settings::changed);
        let source = Box::new(Local::new(tables, 1, settings.unwrap()).unwrap());
        let executor = Executor::new();
        let watch = Watch::start(source, Crew::new(&executor), theme, None).unwrap();
        let mut fixture = Self { watch, executor };
        fixture.press(&[Key::Char('s'); 40]);
        fixture
            .watch
            .view
            .trends
            .samples
            .extend((0..60).map(|second| {
                [700, 90].map(|scale| Sample {
                    busy_ns: scale * (second * 7 % 11) * 40,
                    think_ns: scale * (second * 5 % 13),
                })
            }));
        fixture
    }

    fn press(&mut self, keys: &[Key]) {
        for &key in keys {
            assert!(self.watch.key(key).unwrap().is_continue());
            self.watch.update().unwrap();
            while run_ready(&self.executor) {
                self.watch.update().unwrap();
            }
        }
    }

    /// Draws with the clock and the loads fixed, as if a module were there.
    fn draw(&mut self, place: Place, buffer: &mut Buffer) {
        let Watch {
            source, crew, view, ..
        } = &mut self.watch;
        let samples = view.trends.samples.clone();
        let work = |load| Work {
            load,
            ..Work::default()
        };
        let scene = Scene {
            clock: CLOCK.to_owned(),
            place,
            kernel: Some([[31_204, 7_113, 2_401], [1_902, 440, 151]].map(work)),
            client: (place == Place::Client)
                .then_some([[5_120, 1_060, 356], [310, 64, 21]].map(work)),
            system_load: ["0.42", "0.17", "0.06"].map(String::from).to_vec(),
            ..Scene::read(&**source, crew, view, buffer.area).unwrap()
        };
        view.trends.samples = samples;
        view.render(&scene, buffer);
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
