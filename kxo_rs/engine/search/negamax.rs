// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Negamax: iterative deepening, in which null-window probes close in on each depth's score.
//!
//! Each probe moves one end of the range in which the score lies, and the next asks about the
//! score that it returned (MTD(f)). The table makes the repeated work cheap.

use super::super::Cell;
use super::outlook::{Score, INFINITY};
use super::probe::{Answer, Probe};
use super::transpositions::Entry;
use super::{Engine, Request, Root};

const NODES_PER_STEP: u64 = 2048;

/// With no more empty cells than this, one search to the end costs less than deepening to it.
const ENDGAME_CELLS: u8 = 16;

pub(super) struct Negamax<'m> {
    probe: Probe<'m>,
    empty_cells: u8,
    max_depth: u8,
    depth: u8,
    target: Score,
    /// The range of the score at this depth, and the move that reaches its lower end.
    range: [Score; 2],
    candidate: Cell,
    /// Whether `candidate` is proved to reach it. Only then can deepening stop early: the true
    /// score may be known at a glance, and the move that keeps it not.
    candidate_proven: bool,
    /// The range of the true score.
    pub(super) proven: [Score; 2],
    best: Cell,
    finished: bool,
}

impl<'m> Negamax<'m> {
    /// A search for a move, which has nothing to do if there is no choice.
    #[inline(always)] // A call would put one more copy on the stack.
    pub(super) fn new(request: &Request, root: &Root, entries: &'m mut [Entry]) -> Self {
        let empty_cells = request.position.empty_cells().len() as u8;
        Self {
            probe: Probe::new(root.lines, root.board, root.moves, request.seed, entries),
            empty_cells,
            max_depth: request.depth.min(empty_cells).max(1),
            depth: 0,
            target: 0,
            range: [0, 0],
            candidate: root.any_move,
            candidate_proven: false,
            proven: [root.outlook.lower, root.outlook.upper],
            best: root.any_move,
            finished: root.is_obvious(),
        }
    }

    /// Makes this a search for the score, which goes on even if the move is obvious.
    pub(super) fn seek_proof(&mut self) {
        self.finished = self.proven[0] == self.proven[1];
        self.probe.estimates = false;
    }

    /// Narrows the ranges by the answer to the last probe.
    fn narrow(&mut self, answer: Answer, cell: Cell) {
        let [lower, upper] = &mut self.proven;
        if answer.score >= self.target {
            (self.range[0], self.candidate) = (answer.score, cell);
            self.candidate_proven = answer.proven;
            self.target = answer.score + 1;
            if answer.proven {
                *lower = answer.score.max(*lower);
            }
        } else {
            self.range[1] = answer.score;
            self.target = answer.score;
            if answer.proven {
                *upper = answer.score.min(*upper);
            }
        }
    }

    /// Starts the next probe, at the next depth if this one's score is known.
    fn ask(&mut self) {
        if self.range[0] >= self.range[1] {
            self.best = self.candidate;
            let exact = self.candidate_proven && self.range[0] == self.proven[1];
            if exact || self.depth == self.max_depth {
                self.finished = true;
                return;
            }
            self.depth = self.next_depth();
            self.target = self.range[0];
            self.range = [-INFINITY, self.proven[1]];
        }
        self.probe.ask(self.target, self.depth);
    }

    fn next_depth(&self) -> u8 {
        if self.empty_cells <= ENDGAME_CELLS && self.max_depth == self.empty_cells {
            self.max_depth
        } else {
            self.depth + 1
        }
    }
}

impl Engine for Negamax<'_> {
    fn step(&mut self) -> bool {
        let limit = self.probe.nodes + NODES_PER_STEP;
        if self.depth == 0 && !self.finished {
            self.ask();
        }
        while !self.finished {
            let Some((answer, cell)) = self.probe.run(limit) else {
                break;
            };
            self.narrow(answer, cell);
            self.ask();
        }
        self.finished
    }

    fn best(&self) -> Cell {
        self.best
    }

    fn nodes(&self) -> u64 {
        self.probe.nodes
    }
}
