// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The rules against counts from an independent exhaustive search. The position totals, and the
//! game totals for 3x3 and for 4x4 with goal 4, are published ones (OEIS A061526 for the games).

use kxo_core::engine::{
    BadRules, Bitboard, Cell, IllegalMove, Outcome, Position, Rng, Rules, Side,
};

#[derive(Debug, Default, PartialEq)]
struct Census {
    positions: usize,
    finished: usize,
    /// Won by the starter, won by the other side, drawn.
    games: [u64; 3],
    /// Of 5, 6 and 7 moves.
    sequences: [u64; 3],
}

/// Visits every position, ply by ply, with the number of ways to reach it.
fn census(size: u8, goal: u8) -> Census {
    let start = Position::new(Rules::new(size, goal).unwrap(), Side::O);
    let digit: [usize; 64] =
        std::array::from_fn(|bit| 3usize.pow((bit / 8 % 4 * 4 + bit % 4) as u32));
    // Where each position, as a number in base three, is in its layer, counting from 1.
    let mut places = vec![0u32; 3usize.pow(16)];
    let mut census = Census::default();
    let mut layer = vec![(start, 0, 1)];
    for ply in 0..=usize::from(size * size) {
        let mut next: Vec<(Position, usize, u64)> = Vec::new();
        census.positions += layer.len();
        for (position, number, ways) in layer {
            if (5..=7).contains(&ply) {
                census.sequences[ply - 5] += ways;
            }
            if let Some(outcome) = position.outcome() {
                census.finished += 1;
                census.games[match outcome {
                    Outcome::Win(side) => side.index(),
                    Outcome::Draw => 2,
                }] += ways;
            }
            for cell in position.legal_moves() {
                let number = number + digit[cell.bit() as usize] * (1 + ply % 2);
                if places[number] == 0 {
                    next.push((position.play(cell).unwrap(), number, 0));
                    places[number] = next.len() as u32;
                }
                next[places[number] as usize - 1].2 += ways;
            }
        }
        layer = next;
    }
    census
}

#[test]
fn counts_on_3x3() {
    let expected = Census {
        positions: 5_478,
        finished: 958,
        games: [131_184, 77_904, 46_080],
        sequences: [15_120, 54_720, 148_176],
    };
    assert_eq!(census(3, 3), expected);
}

#[test]
fn counts_on_4x4_with_goal_3() {
    let expected = Census {
        positions: 6_036_001,
        finished: 2_572_460,
        games: [711_350_838_432, 540_402_605_136, 29_262_643_200],
        sequences: [524_160, 5_518_656, 52_817_760],
    };
    assert_eq!(census(4, 3), expected);
}

#[test]
fn counts_on_4x4_with_goal_4() {
    let expected = Census {
        positions: 9_722_011,
        finished: 659_392,
        games: [3_225_291_101_568, 3_106_180_802_304, 8_707_262_054_400],
        sequences: [524_160, 5_765_760, 57_657_600],
    };
    assert_eq!(census(4, 4), expected);
}

/// The stones in lines, found by walking from cell to cell: a walk can't wrap round an edge.
fn lines_by_walking(rules: Rules, stones: Bitboard) -> Bitboard {
    let mut lines = Bitboard::EMPTY;
    for first in stones {
        for (dx, dy) in [(1, 0), (0, 1), (1, 1), (1, -1)] {
            let line = (0..rules.goal() as i8).try_fold(Bitboard::EMPTY, |line, i| {
                let column = first.column().checked_add_signed(i * dx)?;
                let cell = Cell::new(column, first.row().checked_add_signed(i * dy)?)?;
                stones.contains(cell).then(|| line | Bitboard::of(cell))
            });
            lines = lines | line.unwrap_or_default();
        }
    }
    lines
}

#[test]
fn no_line_wraps_round_an_edge_or_is_missed_on_any_board() {
    let mut rng = Rng::new(1);
    for size in 3..=8 {
        for goal in 3..=size {
            let rules = Rules::new(size, goal).unwrap();
            for round in 0..1000 {
                let bits = (0..=round % 3).fold(0, |bits, _| bits | rng.next_u64());
                let stones = Bitboard(bits) & rules.cells();
                assert_eq!(rules.lines(stones), lines_by_walking(rules, stones));
            }
        }
    }
}

fn play_3x3(moves: &str) -> Result<Position, IllegalMove> {
    let start = Position::new(Rules::new(3, 3).unwrap(), Side::O);
    let mut cells = moves.split(' ').map(|name| Cell::parse(name).unwrap());
    cells.try_fold(start, Position::play)
}

#[test]
fn a_win_on_the_last_cell_is_no_draw() {
    let full = play_3x3("A1 B1 C1 A2 B2 C2 B3 A3 C3").unwrap();
    assert!(full.empty_cells().is_empty());
    assert_eq!(full.outcome(), Some(Outcome::Win(Side::O)));
}

#[test]
fn an_illegal_move_is_named() {
    for (moves, error) in [
        ("A1 D1", "D1 is not on the board"),
        ("A1 a1", "A1 is taken"),
        ("A1 A2 B1 B2 C1 C2", "the game is over before C2"),
    ] {
        assert_eq!(play_3x3(moves).unwrap_err().to_string(), error);
    }
}

#[test]
fn sizes_and_goals_have_their_ranges_and_defaults() {
    for size in [0, 2, 9, 255] {
        assert_eq!(Rules::new(size, 3), Err(BadRules::Size(size)));
    }
    for goal in [0, 2, 6, 255] {
        assert_eq!(Rules::new(5, goal), Err(BadRules::Goal { goal, size: 5 }));
    }
    let defaults = [3, 4, 5, 6, 7, 8].map(Rules::default_goal);
    assert_eq!(defaults, [3, 3, 4, 4, 5, 5]);
}
