// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The moves that the players choose.

use std::collections::BTreeSet;

use kxo_core::engine::search::{exact_value, images, Request, Value};
use kxo_core::engine::{Bitboard, Cell, Outcome, Player, Position, Rng, Side};

use super::oracle::random_position;
use super::{after, all_rules, cell, request, Lender, THINKERS};

fn winning_moves(position: &Position) -> Vec<Cell> {
    let won = Some(Outcome::Win(position.to_move()));
    let wins = |&cell: &Cell| position.play(cell).unwrap().outcome() == won;
    position.legal_moves().filter(wins).collect()
}

/// The searches find lines with code of their own, so this also holds that against the rules.
#[test]
fn wins_are_taken_and_threats_blocked_on_every_board() {
    let (mut lender, mut rng) = (Lender::new(1000, 1000), Rng::new(1));
    let mut tried = 0;
    for rules in all_rules() {
        for seed in 0..200 {
            let most = rules.cells().len();
            let most = if rules.goal() == 3 { most / 2 } else { most };
            let position = random_position(rules, rng.below(most), &mut rng);
            let wins = winning_moves(&position);
            let blocks = winning_moves(&position.with_turn(position.to_move().other()));
            let Some(needed) = [wins, blocks].into_iter().find(|set| !set.is_empty()) else {
                continue;
            };
            for player in THINKERS {
                let (chosen, _) = lender.search(&request(position, player, seed));
                assert!(needed.contains(&chosen), "{player:?} in {position:?}");
            }
            tried += 1;
        }
    }
    assert!(tried > 1000, "only {tried} positions had a threat");
}

#[test]
fn a_line_that_would_wrap_round_the_edge_wins_nothing() {
    // G1, H1 and A2 are neighbouring bits.
    let position = after(8, 3, "G1 D5 A2 G8");
    let value = exact_value(&position, Lender::like_the_module().memory());
    assert_eq!(value, Value::Win(3));
}

#[test]
fn a_win_on_the_last_cell_is_a_win() {
    let position = after(3, 3, "A1 B1 C1 A2 B2 C2 B3 A3");
    let value = exact_value(&position, Lender::new(0, 0).memory());
    assert_eq!(value, Value::Win(1));
}

/// If results were backed up from the wrong side, or a draw scored as a loss, every move here
/// would look alike.
#[test]
fn uct_finds_the_only_draw() {
    let mut lender = Lender::like_the_module();
    for (moves, only) in [("A1 B2 B1", "C1"), ("A1", "B2")] {
        for seed in 0..5 {
            let (chosen, _) = lender.search(&request(after(3, 3, moves), Player::Uct, seed));
            assert_eq!(chosen, cell(only), "after {moves}");
        }
    }
}

#[test]
fn the_seed_chooses_among_all_equal_moves() {
    let mut lender = Lender::like_the_module();
    let mut choices = |position, player| -> BTreeSet<Cell> {
        let choose = |seed| lender.search(&request(position, player, seed)).0;
        (0..300).map(choose).collect()
    };
    for player in [Player::Negamax, Player::Random] {
        assert_eq!(choices(after(3, 3, ""), player).len(), 9, "{player:?}");
    }
    for player in THINKERS {
        let corners = ["A1", "C1", "A3", "C3"].map(cell);
        assert_eq!(choices(after(3, 3, "B2"), player), corners.into());
    }
    let centre = ["B2", "C2", "B3", "C3"].map(cell);
    assert_eq!(choices(after(4, 3, ""), Player::Negamax), centre.into());
}

#[test]
fn negamax_prefers_the_middle_where_it_sees_no_result() {
    let shallow = Request {
        depth: 1,
        ..request(after(7, 5, ""), Player::Negamax, 1)
    };
    assert_eq!(Lender::new(0, 100).search(&shallow).0, cell("D4"));
}

#[test]
fn both_engines_beat_chance_on_the_biggest_board() {
    let mut lender = Lender::like_the_module();
    for player in THINKERS {
        for seed in 0..5 {
            let mut position = after(8, 5, "");
            while position.outcome().is_none() {
                let mover = [Player::Random, player][position.to_move().index()];
                let seed = Rng::mix(&[seed, position.empty_cells().0]);
                let quick = Request {
                    iterations: 1000,
                    depth: 2,
                    ..request(position, mover, seed)
                };
                position = position.play(lender.search(&quick).0).unwrap();
            }
            assert_eq!(position.outcome(), Some(Outcome::Win(Side::X)));
        }
    }
}

#[test]
fn the_images_of_a_cell_are_its_rotations_and_reflections() {
    for rules in all_rules() {
        let last = rules.size() - 1;
        for cell in rules.cells() {
            let mut expected = BTreeSet::new();
            for x in [cell.column(), last - cell.column()] {
                for y in [cell.row(), last - cell.row()] {
                    expected.extend([Cell::new(x, y), Cell::new(y, x)].map(Option::unwrap));
                }
            }
            let found = images(rules, Bitboard::of(cell)).into_iter().flatten();
            assert_eq!(found.collect::<BTreeSet<_>>(), expected);
        }
    }
}
