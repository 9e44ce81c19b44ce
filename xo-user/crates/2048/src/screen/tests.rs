// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Keys and frames, without a terminal.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use super::*;
use crate::players::{Budget, Strategy};

fn start(strategy: Strategy) -> State {
    let budget = Budget::Iterations(40);
    State::new(Mover { strategy, budget }, 7)
}

fn think(state: &mut State) {
    state.advice = state.game.consult(state.mover, &AtomicBool::new(false));
}

fn frame(state: &State, width: u16, height: u16) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    state.render(buffer.area, &mut buffer);
    let lines = buffer.content.chunks(width.into()).map(|cells| {
        let line: String = cells.iter().map(|cell| cell.symbol()).collect();
        line.trim_end().to_string() + "\n"
    });
    lines.collect()
}

#[test]
fn the_manual_shows_a_true_frame() {
    let mut state = start(Strategy::Uct);
    for _ in 0..150 {
        think(&mut state);
        state.follow_advice();
    }
    think(&mut state);
    let frame = frame(&state, 68, 19);
    let manual = include_str!("../../../../../Documentation/2048.md");
    assert!(manual.contains(&frame), "\n{frame}");
}

#[test]
fn an_arrow_takes_over_and_space_hands_back() {
    let mut state = start(Strategy::Flat);
    think(&mut state);
    assert_eq!(state.pause(), Some(Duration::from_millis(100)));

    state.press(Key::Left);
    assert_eq!(state.game.moves(), 1);
    assert!(frame(&state, 80, 24).contains("thinking"));
    think(&mut state);
    assert_eq!(state.pause(), None);
    assert!(frame(&state, 80, 24).contains("Your move"));

    state.press(Key::Char(' '));
    assert!(state.pause().is_some());
    assert!(frame(&state, 80, 24).contains("flat is playing"));
}

#[test]
fn the_speed_stops_at_both_ends() {
    let mut state = start(Strategy::Random);
    for (key, speed) in [('+', 1000), ('-', 1)] {
        (0..20).for_each(|_| state.press(Key::Char(key)));
        assert_eq!(state.speed(), speed);
    }
}

#[test]
fn a_finished_game_stays_until_a_new_one_is_asked_for() {
    let mut state = start(Strategy::Random);
    while !state.game.is_over() {
        think(&mut state);
        state.follow_advice();
    }
    assert_eq!(state.pause(), None);
    assert!(frame(&state, 80, 24).contains("Game over"));
    state.press(Key::Char('n'));
    assert_eq!((state.game.seed(), state.game.moves()), (8, 0));
}

#[test]
fn a_small_window_is_told_the_size_it_needs() {
    let state = start(Strategy::Random);
    assert!(frame(&state, 67, 19).contains("68x19"));
    assert!(frame(&state, 68, 18).contains("68x19"));
    assert_eq!(frame(&state, 1, 1), "2\n");
}
