// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Monte Carlo tree search that also proves results (a score-bounded MCTS-Solver).
//!
//! Beside its statistics, each node has the worst and the best result that perfect play can
//! bring. A new node takes them from its [`Outlook`], and they tighten as its children's do. A
//! move that can't improve on what is already certain gets no more visits, and the search ends
//! when the root's bounds meet.

use super::super::{Bitboard, Cell, Rng};
use super::board::{with_goal, Board, Lines, MAX_CELLS};
use super::outlook::{Outlook, Score};
use super::playout::{self, opposite, Points, LOST, WON};
use super::symmetry::{distinct_moves, SYMMETRIC_PLIES};
use super::tree::{iterations_per_step, Node, Path, Tree, MAX_VISITS, ROOT};
use super::{ucb, Engine, Request, Root};

/// The weight of exploration, for results from 0 to 1.
const EXPLORATION: u32 = ucb::ONE / 2;

pub(super) struct Mcts<'m> {
    lines: Lines,
    board: Board,
    tree: Tree<'m>,
    rng: Rng,
    iterations: u32,
    any_move: Cell,
}

impl<'m> Mcts<'m> {
    /// `None` if there is no room for a tree.
    pub(super) fn new(request: &Request, root: &Root, nodes: &'m mut [Node]) -> Option<Self> {
        // To know that some move draws is not to know which: the lower bound must come from one.
        let bounds = [LOST, points(root.outlook.upper)];
        Some(Self {
            lines: root.lines,
            board: root.board,
            tree: Tree::new(nodes, Node::new(root.any_move, root.moves, bounds))?,
            rng: Rng::new(request.seed),
            iterations: if root.is_obvious() {
                0
            } else {
                request.iterations.min(MAX_VISITS)
            },
            any_move: root.any_move,
        })
    }

    fn is_finished(&self) -> bool {
        self.tree[ROOT].is_solved() || self.tree[ROOT].visits == self.iterations
    }

    fn iterate(&mut self, path: &mut Path) {
        let (mut node, mut board, mut ply) = (ROOT, self.board, 0);
        loop {
            let (child, is_new) = match self.expand(node, board, ply) {
                Some(child) => (child, true),
                None => match self.select(node) {
                    Some(child) => (child, false),
                    None => break, // The arena is full.
                },
            };
            (node, board, ply) = (child, board.play(self.tree[child].cell), ply + 1);
            path[ply] = node as u32;
            if is_new {
                break;
            }
        }

        let leaf = &self.tree[node];
        let result = if leaf.is_solved() {
            leaf.lower
        } else {
            with_goal!(
                self.lines,
                playout::alert(&self.lines, board, &mut self.rng)
            )
        };
        self.back_up(&path[..=ply], result);
    }

    /// Gives `parent` a child for one of its untried moves, if it has any and there is room.
    fn expand(&mut self, parent: usize, board: Board, ply: usize) -> Option<usize> {
        let untried = Bitboard(self.tree[parent].untried);
        if untried.is_empty() || !self.tree.reserve(parent) {
            return None;
        }
        let cell = self.rng.pick(untried)?;
        // The move makes no line: a node that can win at once is solved, and is never expanded.
        let board = board.play(cell);
        let outlook = Outlook::of(&self.lines, board);
        let mut moves = outlook.moves;
        if ply + 1 < SYMMETRIC_PLIES {
            moves = distinct_moves(self.lines.rules, board, moves, self.rng.next_u64());
        }
        let bounds = [outlook.lower, outlook.upper].map(points);
        Some(self.tree.add(parent, Node::new(cell, moves, bounds)))
    }

    fn select(&self, parent: usize) -> Option<usize> {
        let certain = self.tree[parent].lower;
        let open = |child: &Node| may_beat(child, certain);
        self.tree.select(parent, open)
    }

    /// Carries a result, and whatever has been proved, from the end of `path` to the root.
    fn back_up(&mut self, path: &[u32], mut result: Points) {
        let mut tightened = true;
        for &index in path.iter().rev() {
            let index = index as usize;
            let is_leaf = self.tree.children(index).is_empty();
            tightened = tightened && (is_leaf || self.tighten(index));

            // Only the doubtful moves get visits, so a side that has a draw in hand would seem
            // to be losing if their results counted as they came.
            let node = &mut self.tree[index];
            result = result.max(node.lower).min(node.upper);
            node.record(result, EXPLORATION);
            result = opposite(result);
        }
    }

    /// Brings a node's bounds up to date with its children's, and says whether they changed.
    fn tighten(&mut self, index: usize) -> bool {
        let mut lower = LOST;
        let mut upper = match self.tree[index].untried {
            0 => LOST,
            _ => WON,
        };
        for child in self.tree.children(index) {
            lower = lower.max(opposite(child.upper));
            upper = upper.max(opposite(child.lower));
        }
        let node = &mut self.tree[index];
        let changed = lower > node.lower || upper < node.upper;
        (node.lower, node.upper) = (node.lower.max(lower), node.upper.min(upper));
        changed
    }
}

impl Engine for Mcts<'_> {
    fn step(&mut self) -> bool {
        let mut path = [ROOT as u32; MAX_CELLS + 1];
        for _ in 0..iterations_per_step(self.lines.rules) {
            if self.is_finished() {
                break;
            }
            self.iterate(&mut path);
        }
        self.is_finished()
    }

    fn best(&self) -> Cell {
        let root = &self.tree[ROOT];
        let children = self.tree.children(ROOT).iter();
        let is_safe = |child: &Node| opposite(child.upper) >= root.lower;
        // A move that may do better than what is certain must also look as if it will.
        let is_hopeful = |child: &Node| {
            !root.is_solved()
                && may_beat(child, root.lower)
                && (is_safe(child) || child.averages_over(root.lower))
        };
        let favourite =
            children.max_by_key(|child| (is_hopeful(child), is_safe(child), child.visits));
        match (favourite, Bitboard(root.untried).next()) {
            (Some(child), Some(untried)) if child.lower == WON => untried,
            (Some(child), _) => child.cell,
            (None, _) => self.any_move,
        }
    }

    fn nodes(&self) -> u64 {
        self.tree[ROOT].visits.into()
    }
}

/// Whether the move to `child` may still bring its player more than `certain`.
fn may_beat(child: &Node, certain: Points) -> bool {
    opposite(child.lower) > certain
}

/// The result that a proven score stands for.
fn points(score: Score) -> Points {
    (score.signum() + 1) as Points
}
