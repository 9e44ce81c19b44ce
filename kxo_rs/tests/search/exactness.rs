// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The engines against an exhaustive solver.

use kxo_core::engine::search::{exact_value, Request, Solver, Value};
use kxo_core::engine::{Player, Position, Rng, Rules, Side};

use super::oracle::{random_position, Oracle};
use super::{after, all_rules, request, Lender};

/// MCTS must keep the result; negamax and the solver must get the distance right too.
fn judge(position: Position, oracle: &mut Oracle, lender: &mut Lender, seed: u64) {
    let value = oracle.value(&position);

    let (cell, _) = lender.search(&request(position, Player::Mcts, seed));
    let thrown = oracle.throws_away(&position, cell);
    assert!(!thrown, "mcts plays {cell} in {position:?}");

    let (cell, _) = lender.search(&request(position, Player::Negamax, seed));
    let kept = oracle.value_of(&position, cell);
    assert_eq!(kept, value, "negamax plays {cell} in {position:?}");

    let mut solver = Solver::new(&position, lender.memory());
    let solved = loop {
        let [worst, best] = solver.bounds();
        assert!((worst..=best).contains(&value), "{position:?}");
        if let Some(solved) = solver.step() {
            break solved;
        }
    };
    assert_eq!(solved, value, "{position:?}");
}

fn judge_a_sample(rules: Rules) {
    let (mut oracle, mut lender) = (Oracle::new(rules), Lender::like_the_module());
    let mut rng = Rng::new(1);
    for seed in 0..3000 {
        let position = oracle.critical_position(rules, &mut rng);
        judge(position, &mut oracle, &mut lender, seed);
    }
    // Lost positions have no result to throw away, but they have a longest defence.
    for seed in 0..500 {
        let position = random_position(rules, seed % 8, &mut rng);
        judge(position, &mut oracle, &mut lender, seed.into());
    }
}

#[test]
fn nothing_is_thrown_away_on_3x3() {
    judge_a_sample(Rules::new(3, 3).unwrap());
}

#[test]
fn nothing_is_thrown_away_on_4x4_with_goal_3() {
    judge_a_sample(Rules::FOUR_BY_THREE);
}

#[test]
fn nothing_is_thrown_away_on_4x4_with_goal_4() {
    judge_a_sample(Rules::FOUR_BY_FOUR);
}

#[test]
fn nothing_is_thrown_away_in_the_endgames_of_bigger_boards() {
    let (mut lender, mut rng) = (Lender::like_the_module(), Rng::new(2));
    // With goal 3, random play hardly ever fills a big board.
    for rules in all_rules().filter(|rules| rules.size() > 4 && rules.goal() > 3) {
        let mut oracle = Oracle::new(rules);
        for seed in 0..20 {
            let position = random_position(rules, rules.cells().len() - 9, &mut rng);
            judge(position, &mut oracle, &mut lender, seed);
        }
    }
}

#[test]
fn the_empty_boards_have_their_known_values() {
    let mut lender = Lender::like_the_module();
    for (size, goal, value) in [
        (3, 3, Value::Draw),
        (4, 3, Value::Win(5)),
        (4, 4, Value::Draw),
        (8, 3, Value::Win(5)),
    ] {
        assert_eq!(exact_value(&after(size, goal, ""), lender.memory()), value);
    }
}

#[test]
fn every_first_move_wins_on_4x4_from_the_centre_soonest() {
    let mut lender = Lender::like_the_module();
    let start = after(4, 3, "");
    for cell in start.legal_moves() {
        let on_edges = [cell.column(), cell.row()].map(|at| usize::from(at % 3 == 0));
        let last_move = [5, 7, 11][on_edges[0] + on_edges[1]];
        let value = exact_value(&start.play(cell).unwrap(), lender.memory());
        assert_eq!(value, Value::Loss(last_move - 1), "{cell}");
    }
}

#[test]
fn a_finished_game_has_a_value_too() {
    let mut lender = Lender::new(0, 0);
    let won = after(3, 3, "A1 A2 B1 B2 C1");
    let drawn = after(3, 3, "A1 B2 C3 B1 B3 A3 C1 C2 A2");
    for (position, value) in [
        (won, Value::Loss(0)),
        (won.with_turn(Side::O), Value::Win(0)),
        (drawn, Value::Draw),
    ] {
        assert_eq!(exact_value(&position, lender.memory()), value);
    }
}

/// A bound that is taken for a score, or found under the wrong key, shows as a value that changes
/// with the table's size. Without a table there is nothing to get wrong.
#[test]
fn the_table_changes_no_value() {
    let mut rng = Rng::new(3);
    let mut lenders = [0, 1, 3, 100, 50_000].map(|entries| Lender::new(0, entries));
    for round in 0..150 {
        let (size, goal, stones) = [(4, 3, 1), (4, 3, 3), (5, 4, 8)][round % 3];
        let position = random_position(Rules::new(size, goal).unwrap(), stones, &mut rng);
        let values = lenders
            .each_mut()
            .map(|lender| exact_value(&position, lender.memory()));
        assert_eq!(values, [values[0]; 5], "{position:?}");
    }
}

#[test]
fn the_same_stones_are_told_apart_by_turn_and_by_rules() {
    let mut lender = Lender::like_the_module();
    let mut value = |position: Position| exact_value(&position, lender.memory());
    assert_eq!(value(after(4, 3, "B2")), Value::Loss(4));
    assert_eq!(value(after(4, 3, "B2").with_turn(Side::O)), Value::Win(3));
    assert_eq!(value(after(4, 4, "B2")), Value::Draw);
    assert_eq!(value(after(3, 3, "B2")), Value::Draw);
}

/// Forced moves cost no depth, so a long win can show before a shorter, quiet one does.
#[test]
fn deepening_ends_with_the_shortest_win_and_the_longest_defence() {
    let rules = Rules::new(5, 4).unwrap();
    let (mut lender, mut rng) = (Lender::like_the_module(), Rng::new(4));
    for seed in 0..100 {
        let position = random_position(rules, 6, &mut rng);
        let deep = Request {
            depth: 64,
            ..request(position, Player::Negamax, seed)
        };
        let next = position.play(lender.search(&deep).0).unwrap();
        let kept = match exact_value(&next, lender.memory()) {
            Value::Win(plies) => Value::Loss(plies + 1),
            Value::Draw => Value::Draw,
            Value::Loss(plies) => Value::Win(plies + 1),
        };
        assert_eq!(kept, exact_value(&position, lender.memory()));
    }
}
