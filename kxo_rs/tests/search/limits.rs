// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Searches under limits, and in whatever memory they are given.

use core::mem::size_of;

use kxo_core::engine::search::{Entry, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES};
use kxo_core::engine::{Player, Rng};

use super::oracle::random_position;
use super::{after, all_rules, cell, request, Lender, THINKERS};

#[test]
fn any_memory_and_any_limits_give_a_legal_move_on_every_board() {
    let mut rng = Rng::new(1);
    for room in [0, 1, 2, 3, 4, 7, 64, 1000] {
        let mut lender = Lender::new(room, room);
        for rules in all_rules() {
            for (iterations, depth) in [(0, 0), (1, 1), (300, 2)] {
                let most = rules.cells().len();
                let most = if rules.goal() == 3 { most / 2 } else { most };
                let position = random_position(rules, rng.below(most), &mut rng);
                for &player in Player::ALL {
                    let request = Request {
                        iterations,
                        depth,
                        ..request(position, player, rng.next_u64())
                    };
                    let (cell, _) = lender.search(&request);
                    assert!(position.play(cell).is_ok(), "{request:?} in {room}");
                }
            }
        }
    }
}

#[test]
fn wins_are_taken_and_threats_blocked_with_no_memory_at_all() {
    let mut lender = Lender::new(0, 0);
    for player in THINKERS {
        for (moves, only) in [("A1 A2 B1 B2", "C1"), ("A1 B2 B1", "C1")] {
            let (chosen, _) = lender.search(&request(after(3, 3, moves), player, 1));
            assert_eq!(chosen, cell(only), "{player:?}");
        }
    }
}

#[test]
fn what_earlier_searches_left_changes_nothing() {
    let (mut used, mut rng) = (Lender::new(3000, 500), Rng::new(2));
    for rules in all_rules().chain(all_rules()) {
        let position = random_position(rules, rng.below(3), &mut rng);
        for player in THINKERS {
            let request = Request {
                iterations: 2000,
                depth: 3,
                ..request(position, player, rng.next_u64())
            };
            let fresh = Lender::new(3000, 500).search(&request);
            assert_eq!(used.search(&request), fresh);
            // This time the memory is full of this very position.
            assert_eq!(used.search(&request), fresh);
        }
    }
}

#[test]
fn uct_runs_every_iteration_even_when_it_can_win_at_once() {
    let request = Request {
        iterations: 12_345,
        ..request(after(4, 3, "A1 A4 B1 D4"), Player::Uct, 1)
    };
    let outcome = Lender::like_the_module().search(&request);
    assert_eq!(outcome, (cell("C1"), 12_345));
}

#[test]
fn mcts_stops_at_a_proof_or_else_at_its_limit() {
    let mut lender = Lender::like_the_module();
    for goal in [3, 4] {
        let (_, iterations) = lender.search(&request(after(4, goal, ""), Player::Mcts, 1));
        assert!(iterations < 20_000, "{iterations} for goal {goal}");
    }
    let open = Request {
        iterations: 777,
        ..request(after(8, 5, ""), Player::Mcts, 1)
    };
    assert_eq!(lender.search(&open).1, 777);
}

#[test]
fn a_step_is_short_and_leaves_a_legal_move() {
    let mut lender = Lender::like_the_module();
    let position = after(8, 5, "D4 E5");
    for player in THINKERS {
        let mut search = Search::new(&request(position, player, 1), lender.memory()).unwrap();
        for _ in 0..20 {
            assert!(position.play(search.best()).is_ok());
            let before = search.nodes();
            assert_eq!(search.step(), None);
            assert!((1..=2048).contains(&(search.nodes() - before)));
        }
    }
}

#[test]
fn a_finished_search_stays_finished() {
    let mut lender = Lender::like_the_module();
    for &player in Player::ALL {
        let request = request(after(4, 4, "B2"), player, 1);
        let mut search = Search::new(&request, lender.memory()).unwrap();
        while search.step().is_none() {}
        let (best, nodes) = (search.best(), search.nodes());
        assert_eq!((search.step(), search.nodes()), (Some(best), nodes));
    }
}

#[test]
fn a_finished_game_has_no_search() {
    let mut lender = Lender::new(10, 10);
    for &player in Player::ALL {
        let request = request(after(3, 3, "A1 A2 B1 B2 C1"), player, 1);
        assert!(Search::new(&request, lender.memory()).is_none());
    }
}

#[test]
fn the_modules_memory_is_as_documented() {
    assert_eq!(MODULE_NODES * size_of::<Node>(), 4096 << 10);
    assert_eq!(MODULE_ENTRIES * size_of::<Entry>(), 1536 << 10);
}
