// SPDX-License-Identifier: GPL-2.0 OR MIT

//! UCT as in the textbook: every legal move, random playouts, and every iteration run.
//!
//! This is the yardstick for speed, and the place to start before reading `mcts.rs`.

use super::super::{Bitboard, Cell, Rng};
use super::board::{with_goal, Board, Lines, MAX_CELLS};
use super::playout::{self, opposite, DRAWN, LOST, WON};
use super::tree::{iterations_per_step, Node, Path, Tree, ROOT};
use super::{ucb, Engine, Request};

/// The weight of exploration, for results from 0 to 1.
const EXPLORATION: u32 = ucb::ONE;

pub(super) struct Uct<'m> {
    lines: Lines,
    board: Board,
    tree: Tree<'m>,
    rng: Rng,
    iterations: u32,
    any_move: Cell,
}

impl<'m> Uct<'m> {
    /// `None` if there is no room for a tree.
    pub(super) fn new(request: &Request, any_move: Cell, nodes: &'m mut [Node]) -> Option<Self> {
        let root = Node::new(any_move, request.position.legal_moves().0, [LOST, WON]);
        Some(Self {
            lines: Lines::new(request.position.rules()),
            board: Board::of(&request.position),
            tree: Tree::new(nodes, root)?,
            rng: Rng::new(request.seed),
            iterations: request.iterations,
            any_move,
        })
    }

    fn run<const GOAL: usize>(&mut self, iterations: u32) {
        let mut path = [ROOT as u32; MAX_CELLS + 1];
        for _ in 0..iterations {
            self.iterate::<GOAL>(&mut path);
        }
    }

    #[inline]
    fn iterate<const GOAL: usize>(&mut self, path: &mut Path) {
        let (mut node, mut board, mut ply) = (ROOT, self.board, 0);

        // Selection: go down through the nodes whose moves have all been tried.
        while self.tree[node].untried == 0 || !self.tree.reserve(node) {
            let Some(child) = self.tree.select(node, EXPLORATION, |_| true) else {
                break;
            };
            (node, board, ply) = (child, board.play(self.tree[child].cell), ply + 1);
            path[ply] = node as u32;
        }

        // Expansion: try one more.
        let untried = Bitboard(self.tree[node].untried);
        if !untried.is_empty() && self.tree.reserve(node) {
            if let Some(cell) = self.rng.pick(untried) {
                board = board.play(cell);
                let child = match self.lines.empty(board) {
                    _ if self.lines.has_line::<GOAL>(board.theirs) => Node::new(cell, 0, [LOST; 2]),
                    0 => Node::new(cell, 0, [DRAWN; 2]),
                    empty => Node::new(cell, empty, [LOST, WON]),
                };
                (node, ply) = (self.tree.add(node, child), ply + 1);
                path[ply] = node as u32;
            }
        }

        // Simulation, unless the game is over.
        let mut result = if self.tree[node].is_solved() {
            self.tree[node].lower
        } else {
            playout::random::<GOAL>(&self.lines, board, &mut self.rng)
        };

        // Backpropagation.
        for &node in path[..=ply].iter().rev() {
            self.tree[node as usize].record(result);
            result = opposite(result);
        }
    }
}

impl Engine for Uct<'_> {
    fn step(&mut self) -> bool {
        let left = self.iterations - self.tree[ROOT].visits;
        let slice = left.min(iterations_per_step(self.lines.rules));
        with_goal!(self.lines, Self::run(self, slice));
        slice == left
    }

    fn best(&self) -> Cell {
        let children = self.tree.children(ROOT).iter();
        let favourite = children.max_by_key(|child| child.visits);
        favourite.map_or(self.any_move, |child| child.cell)
    }

    fn nodes(&self) -> u64 {
        self.tree[ROOT].visits.into()
    }
}
