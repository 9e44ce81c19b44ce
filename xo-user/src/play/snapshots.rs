// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Whole frames at several sizes. `UPDATE_EXPECT=1 cargo test -p xo-user` rewrites the files.

use std::time::Duration;

use expect_test::expect_file;
use kxo_core::engine::{Cell, Player, Rules, Side};
use ratatui::buffer::Buffer;

use super::game::Game;
use super::local::{LocalGame, Setup};
use super::Play;
use crate::widgets::snapshot::{every_size, frames, CLOCK, FULL_THEME};

/// A game after these moves of both sides.
fn game(size: u8, moves: &str) -> Play {
    let mut game = LocalGame::new(Setup {
        learner: Default::default(),
        rules: Rules::new(size, Rules::default_goal(size)).unwrap(),
        you: Side::O,
        engine: Player::Mcts,
        think: Duration::ZERO,
        seed: 1,
    });
    for name in moves.split_whitespace() {
        game.play(Cell::parse(name).unwrap()).unwrap();
    }
    Play::new(Box::new(game), FULL_THEME)
}

#[test]
fn a_won_game() {
    let mut play = game(4, "B2 A1 C2 A2 D2");
    let text = frames(FULL_THEME, |buffer| play.render(CLOCK, buffer));
    expect_file!["snapshots/won.txt"].assert_eq(&text);
}

#[test]
fn the_largest_board() {
    let mut play = game(8, "E5 H8");
    let text = frames(FULL_THEME, |buffer| play.render(CLOCK, buffer));
    expect_file!["snapshots/largest.txt"].assert_eq(&text);
}

#[test]
fn every_cell_can_be_clicked_on_any_screen() {
    for size in [3, 4, 8] {
        let mut play = game(size, "");
        for screen in every_size() {
            play.render(CLOCK, &mut Buffer::empty(screen));
            assert_eq!(
                play.geometry.is_some(),
                screen.width >= 40 && screen.height >= 12
            );
            let Some(geometry) = play.geometry else {
                continue;
            };
            let cells = screen.positions().filter_map(|at| geometry.cell_at(at));
            let reached = cells.fold(0u64, |reached, cell| reached | (1 << cell.bit()));
            assert_eq!(reached.count_ones(), u32::from(size * size), "{screen}");
        }
    }
}
