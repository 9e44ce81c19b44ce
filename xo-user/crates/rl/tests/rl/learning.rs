// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the learner learns, and how fast.

use kxo_core::engine::rl::{Policy, GAMES, WEIGHT_COUNT};
use kxo_core::engine::search::images;
use kxo_core::engine::{Bitboard, Cell, MoveList, Position, Rng, Rules, Side};
use kxo_rl::{Learner, TestSet};

use super::oracle::{random_position, Oracle};
use super::twin::Twin;
use super::{patched, trained};

fn test_set(rules: Rules, len: usize) -> TestSet {
    let mut set = TestSet::new(rules);
    set.grow_to(len);
    set
}

fn moves(names: &str) -> MoveList {
    let cells = names.split(' ').map(|name| Cell::parse(name).unwrap());
    cells.fold(MoveList::default(), MoveList::with)
}

fn after(rules: Rules, moves: MoveList) -> Position {
    let play = |position: Position, cell| position.play(cell).unwrap();
    moves.iter().fold(Position::new(rules, Side::O), play)
}

#[test]
fn the_test_set_is_the_benchmarks_and_the_oracle_agrees_with_it() {
    for rules in GAMES {
        let (mut oracle, mut rng) = (Oracle::new(rules), Rng::new(2026));
        for &(position, mistakes) in test_set(rules, 1000).positions() {
            assert_eq!(position, oracle.critical_position(rules, &mut rng));
            for cell in position.legal_moves() {
                assert_eq!(mistakes.contains(cell), oracle.throws_away(&position, cell));
            }
        }
    }
}

#[test]
fn errors_fall_with_training_as_they_do_in_floating_point() {
    // Games played, and the range of the share of errors after them.
    let curves = [
        [(0, 0.12..0.18), (1000, 0.015..0.05), (10_000, 0.0..0.012)],
        [(0, 0.35..0.42), (1000, 0.07..0.14), (10_000, 0.0..0.033)],
    ];
    for (rules, curve) in GAMES.into_iter().zip(curves) {
        let set = test_set(rules, 4000);
        let (mut learner, mut twin) = (Learner::default(), Twin::new(rules, 1));
        for (games, expected) in curve {
            while learner.games(rules) < games {
                learner.train(rules, 1);
                twin.train();
            }
            let errs = |(at, mistakes): &&(_, Bitboard)| mistakes.contains(twin.best(at).0);
            let float = set.positions().iter().filter(errs).count() as f64 / 4000.0;
            for rate in [set.error_rate(&learner), float] {
                assert!(expected.contains(&rate), "{rules:?}, {games}: {rate}");
            }
        }
    }
}

#[test]
fn it_learns_from_either_sides_moves_and_from_a_draw() {
    let rules = GAMES[0];
    let choices = |learner: &Learner, game| {
        let position = after(rules, moves(game));
        let choose = |seed| learner.choose(&position, Policy::Greedy, seed).unwrap();
        (0..200).fold(Bitboard::EMPTY, |set, seed| {
            set | Bitboard::of(choose(seed))
        })
    };
    // The game, and the move that left the opponent a win: X's in one, and O's in the other.
    for (game, before, blunder) in [
        ("A1 D4 B1 A4 C1", "A1 D4 B1", "A4"),
        ("A1 A4 D2 B4 B1 C4", "A1 A4 D2 B4", "B1"),
    ] {
        let blunder = Cell::parse(blunder).unwrap();
        let mut learner = Learner::default();
        assert!(choices(&learner, before).contains(blunder));
        learner.learn(rules, moves(game));
        assert!(!choices(&learner, before).contains(blunder));
    }

    // A drawn game in which O overlooks D1.
    let draw = moves("A1 A2 B1 B2 C1 C3 C2 D1 D2 D3 A3 B4 B3 A4 C4 D4");
    assert!(after(GAMES[1], draw).winning_line().is_empty());
    let mut learner = Learner::default();
    learner.learn(GAMES[1], draw);
    assert!(learner.weights().iter().any(|&weight| weight != 0));
}

#[test]
fn each_goal_has_its_own_weights() {
    for (game, rules) in GAMES.into_iter().enumerate() {
        let learner = trained(rules, 100, 1);
        for (half, weights) in learner.weights().chunks(WEIGHT_COUNT / 2).enumerate() {
            assert_eq!(weights.iter().any(|&weight| weight != 0), half == game);
            assert_eq!(learner.games(GAMES[half]) == 100, half == game);
        }
    }
}

#[test]
fn a_rotated_or_reflected_game_teaches_the_same() {
    let (rules, game) = (GAMES[0], moves("B1 D4 C2 A1 D3"));
    let taught = |symmetry: usize| {
        let image = |cell| images(rules, Bitboard::of(cell))[symmetry].next().unwrap();
        let mut learner = Learner::default();
        let game = game.iter().map(image);
        learner.learn(rules, game.fold(MoveList::default(), MoveList::with));
        learner
    };
    assert!(taught(0).weights() != Learner::default().weights());
    (1..8).for_each(|symmetry| assert_eq!(taught(symmetry), taught(0)));
}

#[test]
fn only_exploring_ever_passes_over_a_win() {
    let (position, learner) = (after(GAMES[0], moves("A1 A4 B1 D4")), Learner::default());
    let misses = |policy| {
        let missed = |&seed: &u64| learner.choose(&position, policy, seed) != Cell::parse("C1");
        (0..3000).filter(missed).count()
    };
    assert_eq!(misses(Policy::Greedy), 0);
    // Two moves in five are random, and 11 of the 12 cells miss.
    assert!((1000..1200).contains(&misses(Policy::Exploring)));
}

/// Overflow checks are on in tests, as they are in the kernel.
#[test]
fn no_file_and_no_moves_overflow_anything() {
    let mut rng = Rng::new(1);
    let fills: [&dyn Fn(u64) -> i16; 4] = [
        &|_| i16::MAX,
        &|_| i16::MIN,
        &|bits| [i16::MIN, i16::MAX][bits as usize % 2],
        &|bits| bits as i16,
    ];
    for fill in fills {
        let mut contents = vec![0xff; 16];
        contents.extend((0..WEIGHT_COUNT).flat_map(|_| fill(rng.next_u64()).to_le_bytes()));
        let file = patched(Learner::default().to_bytes(), 12, &contents);
        let mut learner = Learner::from_bytes(&file).unwrap();
        for rules in GAMES.repeat(1000) {
            learner.train(rules, rng.next_u64());
            // Most of these are not legal games.
            learner.learn(rules, MoveList::from_bits(rng.next_u64(), 16));
            let position = random_position(rules, rng.below(9), &mut rng);
            let cell = learner.choose(&position, Policy::Greedy, 1).unwrap();
            assert!(position.play(cell).is_ok());
            assert_eq!(learner.games(rules), u64::MAX);
        }
    }
}

#[test]
fn other_boards_are_left_alone() {
    let (rules, mut learner) = (Rules::new(5, 3).unwrap(), Learner::default());
    learner.learn(rules, moves("B2 D4 C2 A2 D2"));
    assert_eq!(learner, Learner::default());
    let position = Position::new(rules, Side::O);
    assert_eq!(learner.choose(&position, Policy::Greedy, 1), None);
}
