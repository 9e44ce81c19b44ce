// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A seed keeps giving the games that it gave in version 0.1.0, whose client printed these values.

use kxo_core::engine::search::Request;
use kxo_core::engine::Player::{Mcts, Negamax, Random};
use kxo_core::engine::{Cell, Rng, Side};
use kxo_core::referee::{
    Audience, Recipients, Referee, Served, Setting, Setup, Table, ValidSettings,
};
use kxo_core::uapi::{Event, Game, DISPLAY, RESUME};

use super::{after, request, Lender};

/// From `xo-user gtp --iterations 2000 --depth 4 --seed 7`, playing both sides.
#[test]
fn each_player_keeps_its_game_against_itself() {
    let mut lender = Lender::like_the_module();
    for (player, size, goal, expected) in [
        (Mcts, 4, 3, "B3 C2 C3 D3 A3"),
        (
            Mcts,
            4,
            4,
            "B3 D1 C1 B4 C3 C2 D2 A3 A2 B2 C4 B1 A1 D3 A4 D4",
        ),
        (Mcts, 6, 4, "D4 C3 C2 D2 B4 C4 C5 B6 D5 A3 B5 E5 A5"),
        (Negamax, 4, 3, "B3 D1 B2 B4 B1"),
        (
            Negamax,
            4,
            4,
            "A1 B3 A4 C4 B1 D3 C1 D1 C3 A3 A2 C2 D4 B2 B4 D2",
        ),
        (Negamax, 6, 4, "D4 C3 D3 D2 D6 D5 B4 C4 C5 A3 E3 F2 B6"),
        (Random, 4, 3, "C1 C2 B2 B4 D2 B1 C3 A2 D1 D3"),
        (Random, 6, 4, "A2 B2 D5 F4 C4 C6 D4 B3 A1 D6 A4 C2 C5 A5 A3"),
    ] {
        let (mut position, mut moves) = (after(size, goal, ""), Vec::new());
        while position.outcome().is_none() {
            let [o, x] = Side::BOTH.map(|side| position.stones(side).0);
            let (cell, _) = lender.search(&Request {
                iterations: 2000,
                depth: 4,
                ..request(position, player, Rng::mix(&[7, o, x]))
            });
            position = position.play(cell).unwrap();
            moves.push(cell.to_string());
        }
        assert_eq!(moves.join(" "), expected, "{player:?}");
    }
}

/// From `xo-user bench`. A count changes with almost any change to a search.
#[test]
fn each_search_keeps_its_node_count() {
    let mut lender = Lender::like_the_module();
    for (player, size, goal, depth, seeds, expected) in [
        (Mcts, 4, 3, 16, 100, 1900),
        (Mcts, 4, 4, 16, 100, 300),
        (Negamax, 4, 3, 16, 100, 7540),
        (Negamax, 4, 4, 16, 100, 820),
        (Negamax, 8, 5, 5, 5, 323_548),
    ] {
        let nodes = |seed| {
            let request = request(after(size, goal, ""), player, seed);
            lender.search(&Request { depth, ..request }).1
        };
        assert_eq!((1..=seeds).map(nodes).sum::<u64>(), expected, "{player:?}");
    }
}

/// The names of the moves that the referee has announced.
struct Moves(Vec<String>);

impl Audience for Moves {
    fn send(&mut self, _: Recipients, event: Event) {
        if event.kind == Event::MOVE {
            self.0.push(Cell::from_nibble(event.cell).to_string());
        }
    }
}

/// From `xo-user history --user --games 2 --seed 7`.
#[test]
fn a_table_keeps_its_first_two_games() {
    let mut lender = Lender::like_the_module();
    for (goal, o, x, expected) in [
        (3, Mcts, Negamax, ["C1 C3 B3 B2 D4 A1", "C3 D2 B3 D3 A3"]),
        (
            4,
            Mcts,
            Negamax,
            [
                "C1 C3 B3 B4 A2 D1 D4 C2 A1 A3 B2 D2 D3 B1 A4 C4",
                "C3 D2 B3 A1 B2 C2 D3 A3 B1 B4 A2 A4 D4 C1 C4 D1",
            ],
        ),
        (
            4,
            Random,
            Mcts,
            [
                "C1 C3 B3 A4 D2 B1 A3 D4 A2 C4 D1 B4",
                "C3 D2 B3 A3 A4 D4 A2 C2 A1 B4 D3 D1 C4 B2 B1 C1",
            ],
        ),
    ] {
        let changes = [
            Setting::Goal.to(goal),
            Setting::PlayerO.to(o as u32),
            Setting::PlayerX.to(x as u32),
        ];
        let settings = changes
            .into_iter()
            .try_fold(ValidSettings::default(), ValidSettings::changed);
        let setup = Setup {
            seed: 7,
            flags: DISPLAY | RESUME,
            settings: settings.unwrap(),
        };
        let (tables, games) = (vec![Table::default()], vec![Game::default()]);
        let mut referee = Referee::new(tables, games, setup, 0).unwrap();

        let (expected, mut moves) = (expected.join(" "), Moves(Vec::new()));
        while moves.0.len() < expected.split(' ').count() {
            let now = referee.next_due().unwrap();
            if let Served::Search(job) = referee.serve(now, &mut moves) {
                let (cell, _) = lender.search(&job.request);
                referee.finish(job, cell, 0, now, &mut moves);
            }
        }
        assert_eq!(moves.0.join(" "), expected);
    }
}
