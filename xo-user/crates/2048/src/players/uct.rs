// SPDX-License-Identifier: GPL-2.0 OR MIT

//! UCT against a die.
//!
//! Two kinds of node alternate. At a move node the search picks the move with the greatest upper
//! confidence bound, as it does in tic-tac-toe. At a chance node it picks nothing: it deals a tile
//! with the game's own odds, so the node's mean tends to the expected value. A playout is worth
//! the number of moves that it survives, and no board is ever evaluated.

use std::num::NonZeroU32;
use std::ops::Range;

use kxo_core::engine::search::ucb;
use kxo_core::engine::Rng;

use super::budget::Meter;
use super::dealer::Deal;
use super::playout::{self, Sampler, Tally};
use super::Values;
use crate::board::{Board, Direction};

/// The weight of UCT's bonus for exploring, as a multiple of a node's best mean. It is large
/// because playouts are noisy, and a good move must not be dropped after a few unlucky ones.
const EXPLORATION: f32 = 2.0;

/// A chance node gets children from this visit on. Earlier, each deal would be seen about once.
const GROW_AT_VISIT: u32 = 16;

/// The tree stops growing at this many chance nodes, about 50 MB. Playouts go on from its leaves.
const MAX_CHANCE_NODES: usize = 1 << 18;

/// The root's place among the move nodes.
const ROOT: usize = 0;

/// The mean number of moves survived after each legal move, that move included, and whether
/// memory ran out, so that the tree stayed smaller than it should have.
pub fn values(board: Board, meter: Meter, rng: &mut Rng) -> (Values, bool) {
    let mut tree = Tree {
        move_nodes: Vec::new(),
        chance_nodes: Vec::new(),
        meter,
        out_of_memory: false,
    };
    tree.grow(board, None);
    playout::run(&mut tree, rng);
    let moves = &tree.chance_nodes[tree.move_nodes[ROOT].children.clone()];
    let values = moves.iter().map(|node| (node.direction, node.tally.mean()));
    (values.collect(), tree.out_of_memory)
}

/// A board on which the player is to move.
struct MoveNode {
    /// One chance node for each legal move.
    children: Range<usize>,
    visits: u32,
}

/// A board that waits for its new tile.
struct ChanceNode {
    board: Board,
    /// The move that led here.
    direction: Direction,
    /// The chance node before that move.
    parent: Option<usize>,
    /// Counted when a playout starts, so that those under way together spread out.
    visits: u32,
    tally: Tally,
    /// The move node after each deal, by [`Deal::index`]. The root is nobody's child.
    children: [Option<NonZeroU32>; Deal::COUNT],
}

struct Tree<'a> {
    move_nodes: Vec<MoveNode>,
    chance_nodes: Vec<ChanceNode>,
    meter: Meter<'a>,
    out_of_memory: bool,
}

impl Tree<'_> {
    /// Adds a move node and its chance nodes, and returns its index.
    fn grow(&mut self, board: Board, parent: Option<usize>) -> usize {
        let first = self.chance_nodes.len();
        self.chance_nodes
            .extend(board.moves().map(|(direction, board)| ChanceNode {
                board,
                direction,
                parent,
                visits: 0,
                tally: Tally::default(),
                children: [None; Deal::COUNT],
            }));
        self.move_nodes.push(MoveNode {
            children: first..self.chance_nodes.len(),
            visits: 0,
        });
        self.move_nodes.len() - 1
    }

    /// Visits a move node and its most promising child, which is `None` if the game is over.
    fn select(&mut self, node: usize) -> Option<usize> {
        let node = &mut self.move_nodes[node];
        node.visits += 1;
        let children = &mut self.chance_nodes[node.children.clone()];
        // Rewards have no fixed range: a board may be good for 3 more moves or for 100. So the
        // bonus for exploring is scaled by the best mean here.
        let best_mean = children
            .iter()
            .map(|child| child.tally.mean())
            .fold(1.0, f32::max);
        let scale = EXPLORATION * best_mean / ucb::ONE as f32;
        let bound = |child: &ChanceNode| match child.visits {
            0 => f32::INFINITY,
            visits => child.tally.mean() + scale * ucb::exploration(node.visits, visits) as f32,
        };
        let bounds = children.iter().map(bound).enumerate();
        let (best, _) = bounds.max_by(|a, b| a.1.total_cmp(&b.1))?;
        children[best].visits += 1;
        Some(node.children.start + best)
    }

    /// The move node that `deal` leads to, if the tree has it or should have it by now.
    fn follow(&mut self, chance: usize, deal: Deal) -> Option<usize> {
        let node = &self.chance_nodes[chance];
        if let Some(child) = node.children[deal.index()] {
            return Some(child.get() as usize);
        }
        if node.visits < GROW_AT_VISIT || self.chance_nodes.len() >= MAX_CHANCE_NODES {
            return None;
        }
        let board = deal.onto(node.board);
        self.out_of_memory = self.out_of_memory
            || self.chance_nodes.try_reserve(4).is_err()
            || self.move_nodes.try_reserve(1).is_err();
        if self.out_of_memory {
            return None;
        }
        let child = self.grow(board, Some(chance));
        self.chance_nodes[chance].children[deal.index()] = NonZeroU32::new(child as u32);
        Some(child)
    }
}

impl Sampler for Tree<'_> {
    /// The last chance node on the way down.
    type Ticket = usize;

    fn start(&mut self, rng: &mut Rng) -> Option<(Board, usize)> {
        // However small the budget, every move gets one playout.
        let root = &self.move_nodes[ROOT];
        if !self.meter.take() && root.visits as usize >= root.children.len() {
            return None;
        }
        let mut chance = self.select(ROOT)?;
        loop {
            let board = self.chance_nodes[chance].board;
            let deal = Deal::random(board, rng);
            let dealt = self.follow(chance, deal);
            match dealt.and_then(|node| self.select(node)) {
                Some(next) => chance = next,
                None => return Some((deal.onto(board), chance)),
            }
        }
    }

    fn finish(&mut self, leaf: usize, mut moves: u32) {
        let mut next = Some(leaf);
        while let Some(chance) = next {
            let node = &mut self.chance_nodes[chance];
            moves += 1;
            node.tally.add(moves);
            next = node.parent;
        }
    }
}
