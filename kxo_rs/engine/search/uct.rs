// SPDX-License-Identifier: GPL-2.0 OR MIT

//! UCT as in the textbook: every legal move, random playouts, and every iteration run.
//!
//! This is the yardstick for speed, and the place to start before reading `mcts.rs`.

use super::super::{Bitboard, Cell, Rng};
use super::board::{with_goal, Board, Lines, MAX_CELLS};
use super::playout::{self, opposite, LOST, WON};
use super::tree::{iterations_per_step, LastChoice, Node, Path, Tree, MAX_VISITS, ROOT};
use super::{ucb, Engine, Request};

/// The weight of exploration, for results from 0 to 1.
const EXPLORATION: u32 = ucb::ONE;

/// How many plies have a [`LastChoice`] of their own. Deeper ones share them.
const REMEMBERED_PLIES: usize = 8;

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
            iterations: request.iterations.min(MAX_VISITS),
            any_move,
        })
    }

    fn run<const GOAL: usize>(&mut self, iterations: u32) {
        let mut path = [ROOT as u32; MAX_CELLS + 1];
        let mut choices = [LastChoice::default(); REMEMBERED_PLIES];
        for _ in 0..iterations {
            self.iterate::<GOAL>(&mut path, &mut choices);
        }
    }

    #[inline]
    fn iterate<const GOAL: usize>(
        &mut self,
        path: &mut Path,
        choices: &mut [LastChoice; REMEMBERED_PLIES],
    ) {
        let (mut node, mut board, mut ply) = (ROOT, self.board, 0);

        // Selection: go down through the nodes whose moves have all been tried. Visits are
        // counted on the way, where the CPU can do it while it waits for the next children.
        let untried = loop {
            let untried = Bitboard(self.tree[node].untried);
            if !untried.is_empty() && self.tree.reserve(node) {
                break untried;
            }
            let last = &mut choices[ply % REMEMBERED_PLIES];
            let Some(child) = self.tree.select_again(node, last) else {
                break Bitboard::EMPTY;
            };
            self.tree[node].count_visit(EXPLORATION);
            (node, board, ply) = (child, board.play(self.tree[child].cell), ply + 1);
            path[ply] = node as u32;
        };
        self.tree[node].count_visit(EXPLORATION);

        // Expansion: try one more.
        let new_move = (!untried.is_empty()).then(|| any_of(untried, &mut self.rng));
        if let Some(cell) = new_move {
            board = board.play(cell);
        }

        // Simulation, unless the game is over.
        let (mut result, moves) = if self.lines.has_line::<GOAL>(board.theirs) {
            (LOST, 0)
        } else {
            let result = playout::random::<GOAL>(&self.lines, board, &mut self.rng);
            (result, self.lines.empty(board))
        };

        // Backpropagation. The new node is finished before it goes into the arena, and the path is
        // updated from the root, which the next iteration needs first: both avoid stalls.
        if let Some(cell) = new_move {
            let mut child = Node::new(cell, moves, [LOST, WON]);
            child.record(result, EXPLORATION);
            self.tree.add(node, child);
            result = opposite(result);
        }
        if ply % 2 == 1 {
            result = opposite(result);
        }
        for &node in &path[..=ply] {
            self.tree[node as usize].add_result(result);
            result = opposite(result);
        }
    }
}

/// The first of `cells` from a random bit onwards. That is not quite fair to each, but it takes no
/// loop, and it only orders moves that will all be tried.
#[inline]
fn any_of(cells: Bitboard, rng: &mut Rng) -> Cell {
    let start = rng.below(u64::BITS);
    Cell::from_bit(start + cells.0.rotate_right(start).trailing_zeros())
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
