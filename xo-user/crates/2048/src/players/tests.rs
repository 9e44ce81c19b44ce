// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The dealer's odds, and the movers on boards whose answers can be worked out.

use super::*;
use crate::board::Direction::{Down, Left, Right, Up};
use crate::game::Game;

const SEARCHERS: [Strategy; 3] = [Strategy::Uct, Strategy::Flat, Strategy::Expectimax];

fn advise(strategy: Strategy, iterations: u32, board: Board) -> Option<Advice> {
    let budget = Budget::Iterations(iterations);
    Mover { strategy, budget }.advise(board, Rng::new(1), &AtomicBool::new(false))
}

/// Left loses at once, and Up lets the game go on. Only a few moves remain either way.
fn endgame() -> Board {
    Board::of(&[
        [0, 4096, 64, 16384],
        [256, 32768, 32768, 512],
        [8192, 128, 1024, 32768],
        [2048, 2, 4, 32],
    ])
}

/// The exact expected number of moves, the one that left `slid` included, if `policy` turns the
/// values of the legal moves into the value of a board.
fn survival(slid: Board, policy: fn(&Values) -> f32) -> f32 {
    let after = |board: Board| {
        let values: Values = board
            .moves()
            .map(|(way, slid)| (way, survival(slid, policy)))
            .collect();
        if values.is_empty() {
            0.0
        } else {
            policy(&values)
        }
    };
    let deals = Deal::all(slid).map(|(deal, odds)| odds * after(deal.onto(slid)));
    1.0 + deals.sum::<f32>()
}

fn playout_policy(values: &Values) -> f32 {
    let any = values.iter().map(|(_, value)| value).sum::<f32>() / values.len() as f32;
    let after_trying = |first| {
        values
            .iter()
            .find(|(way, _)| *way == first)
            .map_or(any, |found| found.1)
    };
    (after_trying(Left) + after_trying(Up)) / 2.0
}

fn best_policy(values: &Values) -> f32 {
    values.iter().map(|&(_, value)| value).fold(0.0, f32::max)
}

#[test]
fn nine_tiles_in_ten_are_twos_and_every_empty_cell_is_as_likely() {
    const DEALS: u32 = 200_000;
    let board = Board::of(&[[8, 0, 8, 8], [0, 8, 8, 8], [8; 4], [8, 8, 0, 0]]);
    let mut rng = Rng::new(1);
    let mut counts = [[0; 2]; 16];
    for _ in 0..DEALS {
        let tiles = Deal::random(board, &mut rng).onto(board).tiles();
        assert_eq!(tiles.iter().filter(|&&tile| tile == 8).count(), 12);
        let cell = tiles.iter().position(|tile| matches!(tile, 2 | 4)).unwrap();
        counts[cell][usize::from(tiles[cell] == 4)] += 1;
    }
    for cell in [1, 4, 14, 15] {
        for (count, odds) in counts[cell].into_iter().zip([0.9, 0.1]) {
            let expected = f64::from(DEALS) * odds / 4.0;
            let error = (f64::from(count) - expected).abs();
            assert!(error < 4.0 * expected.sqrt(), "{counts:?}");
        }
    }
}

#[test]
fn the_list_of_deals_has_the_same_odds() {
    let board = Board::of(&[[8, 0, 8, 0], [8; 4], [8; 4], [8; 4]]);
    let deals: Vec<_> = Deal::all(board)
        .map(|(deal, odds)| {
            (
                deal.onto(board).tiles()[..4].to_vec(),
                (odds * 1000.0).round(),
            )
        })
        .collect();
    let expected = [
        (vec![8, 2, 8, 0], 450.0),
        (vec![8, 4, 8, 0], 50.0),
        (vec![8, 0, 8, 2], 450.0),
        (vec![8, 0, 8, 4], 50.0),
    ];
    assert_eq!(deals, expected);
}

#[test]
fn flat_measures_random_play_and_uct_tends_to_the_best_play() {
    let slid = endgame().slide(Up).unwrap();
    let (random, best) = (survival(slid, playout_policy), survival(slid, best_policy));
    let value = |strategy| {
        advise(strategy, 20_000, endgame())
            .unwrap()
            .value(Up)
            .unwrap()
    };
    let (flat, uct) = (value(Strategy::Flat), value(Strategy::Uct));
    assert!(best > 1.1 * random, "{random} {best}");
    assert!((flat / random - 1.0).abs() < 0.02, "{flat} {random}");
    assert!((uct / best - 1.0).abs() < 0.02, "{uct} {best}");
}

#[test]
fn every_search_avoids_the_move_that_loses() {
    for strategy in SEARCHERS {
        let advice = advise(strategy, 200, endgame()).unwrap();
        assert_eq!(advice.best, Up, "{strategy}");
        let lost = if strategy == Strategy::Expectimax {
            0.0
        } else {
            1.0
        };
        let others = [Left, Right, Down].map(|way| advice.value(way));
        assert_eq!(others, [Some(lost), None, None], "{strategy}");
    }
}

#[test]
fn one_iteration_is_enough_to_value_every_move() {
    let board = Board::of(&[[0; 4], [0, 2, 4, 0]]);
    for strategy in SEARCHERS {
        let advice = advise(strategy, 1, board).unwrap();
        for way in Direction::ALL {
            assert!(advice.value(way).unwrap() > 1.0, "{strategy} {way:?}");
        }
    }
}

#[test]
fn a_finished_game_gets_no_advice() {
    let board = Board::of(&[[2, 4, 2, 4], [4, 2, 4, 2]].repeat(2));
    for &strategy in Strategy::value_variants() {
        assert!(advise(strategy, 10, board).is_none(), "{strategy}");
    }
}

#[test]
fn a_meter_pays_for_exactly_its_iterations() {
    let cancel = AtomicBool::new(false);
    for limit in [1, 63, 64, 1000] {
        let mut meter = Meter::start(Budget::Iterations(limit), &cancel);
        assert_eq!((0..2000).filter(|_| meter.take()).count(), limit as usize);
    }
}

#[test]
fn a_cancelled_search_still_answers() {
    for strategy in SEARCHERS {
        let budget = Budget::Time(Duration::MAX);
        let advice = Game::new(1).consult(Mover { strategy, budget }, &AtomicBool::new(true));
        assert!(advice.is_some(), "{strategy}");
    }
}
