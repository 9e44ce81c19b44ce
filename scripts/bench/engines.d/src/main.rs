// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Takes one measurement for `table.py`, and prints its numbers on one line.

#[allow(dead_code)] // The tests use more of it.
#[path = "../../../../kxo_rs/tests/search/oracle.rs"]
mod oracle;
mod rival;

use std::error::Error;
use std::time::Duration;

use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Player, Position, Rng, Rules, Side};
use nix::time::ClockId;

use oracle::Oracle;

const USAGE: &str =
    "usage: kxo-measure errors GOAL POSITIONS | uct SIZE GOAL ITERATIONS SEED | minimax";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["errors", goal, positions] => errors(Rules::new(4, goal.parse()?)?, positions.parse()?),
        ["uct", size, goal, iterations, seed] => {
            let rules = Rules::new(size.parse()?, goal.parse()?)?;
            uct(rules, iterations.parse()?, seed.parse()?);
        }
        ["minimax"] => minimax(),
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
    let mut oracle = Oracle::new(rules);
    let mut most = 0;
    for player in [Player::Mcts, Player::Negamax] {
        let (mut rng, mut errors) = (Rng::new(2026), 0);
        for seed in 0..positions {
            let position = oracle.critical_position(rules, &mut rng);
            let request = default_request(position, player, seed);
            let search = finished(Search::new(&request, Memory { nodes, entries }));
            errors += u32::from(oracle.throws_away(&position, search.best()));
            most = search.nodes().max(most);
        }
        print!("{errors} ");
    }
    println!("{most}");
}

/// Prints the seconds that plain UCT takes from the empty board, in an arena that never fills.
fn uct(rules: Rules, iterations: u32, seed: u64) {
    let memory = Memory {
        nodes: &mut vec![Node::default(); 5 * iterations as usize + 1],
        entries: &mut [],
    };
    let request = Request {
        iterations,
        ..default_request(Position::new(rules, Side::O), Player::Mcts, seed)
    };
    let run = || {
        let search = finished(Search::plain_uct(&request, memory));
        assert_eq!(search.nodes(), iterations.into());
    };
    println!("{}", seconds(run));
}

/// Prints the seconds that each takes to solve the empty 4x4 with goal 4, and the rival's set-up.
fn minimax() {
    const RUNS: u32 = 10_000;
    let position = Position::new(Rules::FOUR_BY_FOUR, Side::O);
    let (nodes, entries) = (&mut [], &mut vec![Entry::default(); MODULE_ENTRIES]);
    let ours = seconds(|| {
        for seed in 0..RUNS {
            let request = default_request(position, Player::Negamax, seed.into());
            std::hint::black_box(finished(Search::new(&request, Memory { nodes, entries })));
        }
    });
    let (theirs, set_up) = rival::fastest_draw(position);
    println!("{} {theirs} {set_up}", ours / f64::from(RUNS));
}
