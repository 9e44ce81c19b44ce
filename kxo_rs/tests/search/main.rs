// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Tests of the players.

mod exactness;
mod limits;
mod oracle;
mod play;
mod seeds;
mod ucb;

use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Player, Position, Rules, Side};

const THINKERS: [Player; 2] = [Player::Mcts, Player::Negamax];

/// Memory to lend, again and again.
struct Lender {
    nodes: Vec<Node>,
    entries: Vec<Entry>,
}

impl Lender {
    fn new(nodes: usize, entries: usize) -> Self {
        Self {
            nodes: vec![Node::default(); nodes],
            entries: vec![Entry::default(); entries],
        }
    }

    fn like_the_module() -> Self {
        Self::new(MODULE_NODES, MODULE_ENTRIES)
    }

    fn memory(&mut self) -> Memory<'_> {
        Memory {
            nodes: &mut self.nodes,
            entries: &mut self.entries,
        }
    }

    /// The move and the node count.
    fn search(&mut self, request: &Request) -> (Cell, u64) {
        finish(Search::new(request, self.memory()))
    }
}

fn finish(search: Option<Search<'_>>) -> (Cell, u64) {
    let mut search = search.expect("the game is not over");
    loop {
        if let Some(cell) = search.step() {
            return (cell, search.nodes());
        }
    }
}

/// A request with the module's default settings.
fn request(position: Position, player: Player, seed: u64) -> Request {
    Request {
        position,
        player,
        iterations: 100_000,
        depth: 16,
        seed,
    }
}

fn cell(name: &str) -> Cell {
    Cell::parse(name).unwrap()
}

fn after(size: u8, goal: u8, moves: &str) -> Position {
    let start = Position::new(Rules::new(size, goal).unwrap(), Side::O);
    let play = |position: Position, name| position.play(cell(name)).unwrap();
    moves.split_whitespace().fold(start, play)
}

fn all_rules() -> impl Iterator<Item = Rules> {
    (3..=8).flat_map(|size| (3..=size).map(move |goal| Rules::new(size, goal).unwrap()))
}
