// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Takes one measurement for `table.py` or `learning.py`, and prints its numbers on one line.

#[allow(dead_code)] // The tests use more of it.
#[path = "../../../../kxo_rs/tests/search/oracle.rs"]
mod oracle;
#[path = "../../../../xo-user/crates/rl/tests/rl/twin.rs"]
mod twin;

use std::error::Error;
use std::time::Duration;

use kxo_core::engine::rl::{self, Policy};
use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Player, Position, Rng, Rules, Side};
use nix::time::ClockId;

use oracle::Oracle;
use twin::Twin;

const USAGE: &str = "usage: kxo-measure errors GOAL POSITIONS | uct SIZE GOAL ITERATIONS SEED
    | rl GOAL POSITIONS FILE... | twin GOAL POSITIONS SEEDS GAMES...";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["errors", goal, positions] => errors(Rules::new(4, goal.parse()?)?, positions.parse()?),
        ["uct", size, goal, iterations, seed] => {
            let rules = Rules::new(size.parse()?, goal.parse()?)?;
            uct(rules, iterations.parse()?, seed.parse()?);
        }
        ["rl", goal, positions, ref files @ ..] => {
            rl_errors(Rules::new(4, goal.parse()?)?, positions.parse()?, files)?;
        }
        ["twin", goal, positions, seeds, ref games @ ..] => {
            let rules = Rules::new(4, goal.parse()?)?;
            let games: Result<Vec<_>, _> = games.iter().map(|games| games.parse()).collect();
            twin_errors(rules, positions.parse()?, seeds.parse()?, &games?);
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

/// The CPU seconds that `work` takes.
fn seconds(work: impl FnOnce()) -> f64 {
    let now = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().expect("a CPU clock"));
    let started = now();
    work();
    (now() - started).as_secs_f64()
}

fn default_request(position: Position, player: Player, seed: u64) -> Request {
    Request {
        position,
        player,
        iterations: 100_000,
        depth: 16,
        seed,
    }
}

fn finished(search: Option<Search<'_>>) -> Search<'_> {
    let mut search = search.expect("the game is not over");
    while search.step().is_none() {}
    search
}

/// Prints the results that MCTS and negamax throw away, and the most nodes in one search.
fn errors(rules: Rules, positions: u64) {
    let nodes = &mut vec![Node::default(); MODULE_NODES];
    let entries = &mut vec![Entry::default(); MODULE_ENTRIES];
    let positions = judged_positions(rules, positions);
    let mut most = 0;
    for player in [Player::Mcts, Player::Negamax] {
        let mut errors = 0;
        for (seed, (position, mistakes)) in (0..).zip(&positions) {
            let request = default_request(*position, player, seed);
            let search = finished(Search::new(&request, Memory { nodes, entries }));
            errors += u32::from(mistakes.contains(&search.best()));
            most = search.nodes().max(most);
        }
        print!("{errors} ");
    }
    println!("{most}");
}

/// Prints the seconds that UCT takes from the empty board, in an arena that never fills.
fn uct(rules: Rules, iterations: u32, seed: u64) {
    let memory = Memory {
        nodes: &mut vec![Node::default(); 5 * iterations as usize + 1],
        entries: &mut [],
    };
    let request = Request {
        iterations,
        ..default_request(Position::new(rules, Side::O), Player::Uct, seed)
    };
    let run = || {
        let search = finished(Search::new(&request, memory));
        assert_eq!(search.nodes(), iterations.into());
    };
    println!("{}", seconds(run));
}

/// The benchmark's positions, each with the moves that throw its result away.
fn judged_positions(rules: Rules, count: u64) -> Vec<(Position, Vec<Cell>)> {
    let (mut oracle, mut rng) = (Oracle::new(rules), Rng::new(2026));
    let judged = |_| {
        let position = oracle.critical_position(rules, &mut rng);
        let moves = position.legal_moves();
        let mistakes = moves.filter(|&cell| oracle.throws_away(&position, cell));
        (position, mistakes.collect())
    };
    (0..count).map(judged).collect()
}

/// Prints the results that `rl` throws away with each weights file.
fn rl_errors(rules: Rules, positions: u64, files: &[&str]) -> Result<(), Box<dyn Error>> {
    const HEADER_LEN: usize = 28;
    let positions = judged_positions(rules, positions);
    for file in files {
        let bytes = std::fs::read(file)?;
        let weight = |i| i16::from_le_bytes([0, 1].map(|byte| bytes[HEADER_LEN + 2 * i + byte]));
        let weights: [i16; rl::WEIGHT_COUNT] = std::array::from_fn(weight);
        let errs = |(seed, (position, mistakes)): &(u64, &(Position, Vec<Cell>))| {
            let cell = rl::choose(&weights, position, Policy::Greedy, *seed);
            mistakes.contains(&cell.expect("the game is not over"))
        };
        print!("{} ", (0..).zip(&positions).filter(errs).count());
    }
    println!();
    Ok(())
}

/// For each seed from 1, prints the results that the `f64` learner throws away after each number of
/// games.
fn twin_errors(rules: Rules, positions: u64, seeds: u64, checkpoints: &[u64]) {
    let positions = judged_positions(rules, positions);
    for seed in 1..=seeds {
        let (mut twin, mut played) = (Twin::new(rules, seed), 0);
        for &games in checkpoints {
            (played..games).for_each(|_| twin.train());
            played = games;
            let errs = |(at, mistakes): &&(_, Vec<_>)| mistakes.contains(&twin.best(at).0);
            print!("{} ", positions.iter().filter(errs).count());
        }
    }
    println!();
}
