// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The short cuts against a search that has none.

use std::collections::HashMap;

use kxo_core::engine::search::{exact_value, Memory, Value};
use kxo_core::engine::{Bitboard, Cell, Position, Rng, Rules, Side};

use super::{Breaker, Stopped};

/// Whether Maker, who has `stones`, gets a line if both sides try every one of `empty`.
fn maker_wins(
    rules: Rules,
    (stones, empty, makers_turn): (Bitboard, Bitboard, bool),
    known: &mut HashMap<(Bitboard, Bitboard, bool), bool>,
) -> bool {
    if !rules.lines(stones).is_empty() {
        return true;
    }
    if rules.lines(stones | empty).is_empty() {
        return false;
    }
    if let Some(&wins) = known.get(&(stones, empty, makers_turn)) {
        return wins;
    }
    let mut results = empty.map(Bitboard::of).map(|cell| {
        let stones = if makers_turn { stones | cell } else { stones };
        maker_wins(rules, (stones, empty & !cell, !makers_turn), known)
    });
    let wins = if makers_turn {
        results.any(|wins| wins)
    } else {
        results.all(|wins| wins)
    };
    known.insert((stones, empty, makers_turn), wins);
    wins
}

/// A board on which O has many open lines but no threat, and at most 11 cells are empty.
fn tense_position(rules: Rules, rng: &mut Rng) -> Position {
    let mut empty = rules.cells();
    let mut stones = [Bitboard::EMPTY; 2];
    // What is left empty is near one corner, so that its lines cross.
    let is_far = |cell: &Cell| cell.row().max(cell.column()) > rules.goal();
    while empty.len() > 11 {
        let far = empty.filter(is_far).map(Bitboard::of).next();
        let cell = far.unwrap_or_else(|| Bitboard::of(rng.pick(empty).unwrap()));
        empty = empty & !cell;
        let threatens = |last| !rules.lines(stones[0] | cell | last).is_empty();
        let side = usize::from(empty.map(Bitboard::of).any(threatens));
        stones[side] = stones[side] | cell;
    }
    let to_move = Side::BOTH[rng.below(2) as usize];
    Position::from_stones(rules, stones, to_move).unwrap_or_else(|| tense_position(rules, rng))
}

#[test]
fn at_full_width_it_is_exact_and_at_any_width_it_is_safe() {
    let mut rng = Rng::new(1);
    let mut outcomes = [0; 2];
    for (size, goal) in [(4, 3), (5, 4), (6, 5)] {
        let rules = Rules::new(size, goal).unwrap();
        let mut breaker = Breaker::new(rules);
        for _ in 0..100 {
            let position = tense_position(rules, &mut rng);
            let game = (
                position.stones(Side::O),
                position.empty_cells(),
                position.to_move() == Side::O,
            );
            let holds = !maker_wins(rules, game, &mut HashMap::new());
            let mut at = |width| breaker.holds(&position, Side::O, width, &mut || Ok(()));
            assert!(holds || !at(1).unwrap(), "{position:?}");
            assert_eq!(at(64).unwrap(), holds, "{position:?}");
            outcomes[usize::from(holds)] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

/// These take a real search. Where the first player wins, Breaker can't hold.
#[test]
fn it_holds_no_board_that_is_known_to_be_won() {
    let mut rng = Rng::new(2);
    let rules = Rules::new(5, 4).unwrap();
    let mut breaker = Breaker::new(rules);
    let entries = &mut vec![Default::default(); 1 << 16];
    let (mut won, mut held) = (0, 0);
    for _ in 0..150 {
        let mut position = Position::new(rules, Side::O);
        for _ in 0..6 {
            position = position
                .play(rng.pick(position.legal_moves()).unwrap())
                .unwrap();
        }
        let holds = breaker.holds(&position, Side::O, 64, &mut || Ok(()));
        let nodes = &mut [];
        let wins = exact_value(&position, Memory { nodes, entries }) > Value::Draw;
        assert!(!(wins && matches!(holds, Ok(true))), "{position:?}");
        won += u32::from(wins);
        held += u32::from(holds.unwrap());
    }
    assert!(won > 10 && held > 10, "{won} won, {held} held");
}

#[test]
fn it_stops_when_told_to() {
    let rules = Rules::new(8, 5).unwrap();
    let mut nodes = 0;
    let mut on_node = || {
        nodes += 1;
        (nodes < 100).then_some(()).ok_or(Stopped::Cancelled)
    };
    let start = Position::new(rules, Side::O);
    let holds = Breaker::new(rules).holds(&start, Side::O, 4, &mut on_node);
    assert!(holds.is_err());
    assert_eq!(nodes, 100);
}
