// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Alpha-beta with a null window: does the root score at least some target?
//!
//! With a null window every node asks one yes-or-no question, and none is searched twice. That
//! leaves so little to remember for each ply that the stack is a small array: there is no
//! recursion, and the search can stop after any node and go on later.

use super::super::{Bitboard, Cell, Rng};
use super::board::{Board, Lines, MAX_CELLS};
use super::outlook::{several, Outlook, Score, INFINITY};
use super::symmetry::{distinct_moves, SYMMETRIC_PLIES};
use super::transpositions::{Bound, Entry, Transpositions, PROVEN};

/// A node's reply. A score that reaches the node's target is a lower bound; any other, an upper.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) score: Score,
    /// Whether the bound rests on no estimate.
    pub(super) proven: bool,
}

/// A node whose moves are being tried.
#[derive(Clone, Copy)]
#[repr(C, packed)] // The kernel's stack holds one for each ply.
struct Frame {
    untried: u64,
    /// The upper bound that the moves tried so far add up to.
    answer_score: Score,
    answer_proven: bool,
    /// The move being tried.
    cell: Cell,
    depth: u8,
    /// The depth that is left after a move.
    next_depth: u8,
}

pub(super) struct Probe<'m> {
    lines: Lines,
    table: Transpositions<'m>,
    seed: u64,
    /// Whether a position at the horizon gets an estimate, or counts as even.
    pub(super) estimates: bool,
    root_moves: u64,
    root_target: Score,
    /// The position after the moves of `frames[..ply]`.
    board: Board,
    ply: usize,
    frames: [Frame; MAX_CELLS],
    /// How often each cell has refuted a move. A cell that is good for one side is for both.
    history: [u16; MAX_CELLS],
    pub(super) nodes: u64,
}

impl<'m> Probe<'m> {
    /// None of `root_moves` may win at once.
    #[inline(always)] // A call would put one more copy on the stack.
    pub(super) fn new(
        lines: Lines,
        board: Board,
        root_moves: u64,
        seed: u64,
        entries: &'m mut [Entry],
    ) -> Self {
        let unused = Frame {
            untried: 0,
            answer_score: 0,
            answer_proven: false,
            cell: Cell::from_bit(0),
            depth: 0,
            next_depth: 0,
        };
        // Until there is a history, the middle of the board comes first.
        let last = lines.rules.size() - 1;
        let inset = |at: u8| u16::from(at.min(last.saturating_sub(at)));
        let centrality = |cell: Cell| inset(cell.column()) + inset(cell.row());
        Self {
            lines,
            table: Transpositions::new(entries),
            seed,
            estimates: true,
            root_moves,
            root_target: 0,
            board,
            ply: 0,
            frames: [unused; MAX_CELLS],
            history: core::array::from_fn(|bit| centrality(Cell::from_bit(bit as u32))),
            nodes: 0,
        }
    }

    /// Asks a new question, once the last has been answered.
    pub(super) fn ask(&mut self, target: Score, depth: u8) {
        self.root_target = target;
        self.push(self.root_moves, None, depth);
    }

    /// Searches until there is an answer or `nodes` has reached `limit`. If the answer is yes,
    /// its move is the one that reaches the target.
    pub(super) fn run(&mut self, limit: u64) -> Option<(Answer, Cell)> {
        while self.nodes < limit {
            self.nodes += 1;
            let mut answer = self.enter();
            while let Some(reply) = answer {
                answer = self.resume(reply);
                if self.ply == 0 {
                    return answer.map(|answer| (answer, self.frames[0].cell));
                }
            }
        }
        None
    }

    /// What the side to move must reach: holding the opponent under `t` is reaching `1 - t`.
    fn target(&self) -> Score {
        match self.ply % 2 {
            0 => self.root_target,
            _ => 1 - self.root_target,
        }
    }

    /// Answers for the position just reached, or else plays its first move.
    fn enter(&mut self) -> Option<Answer> {
        let target = self.target();
        let depth = self.frames[self.ply - 1].next_depth;
        let answer = |score, proven| Some(Answer { score, proven });

        let outlook = Outlook::of(&self.lines, self.board);
        if outlook.lower >= target {
            return answer(outlook.lower, true);
        }
        if outlook.upper < target {
            return answer(outlook.upper, true);
        }
        // An estimate in the middle of a forced sequence would be worthless.
        if depth == 0 && several(outlook.moves) {
            return answer(if self.estimates { outlook.estimate } else { 0 }, false);
        }

        let mut first = None;
        if let Some(&Entry {
            lower, upper, best, ..
        }) = self.table.get(self.board)
        {
            if lower.depth >= depth && lower.score >= target {
                return answer(lower.score, lower.depth == PROVEN);
            }
            if upper.depth >= depth && upper.score < target {
                return answer(upper.score, upper.depth == PROVEN);
            }
            first = best;
        }

        let mut moves = outlook.moves;
        if self.ply < SYMMETRIC_PLIES {
            moves = distinct_moves(self.lines.rules, self.board, moves, self.seed);
        }
        self.push(moves, first, depth);
        None
    }

    /// Takes back the last move, to which the opponent had this reply. Then answers for the
    /// position, or else plays its next move.
    fn resume(&mut self, reply: Answer) -> Option<Answer> {
        self.ply -= 1;
        let target = self.target();
        let frame = &mut self.frames[self.ply];
        self.board = self.board.undo(frame.cell);

        let score = -reply.score;
        if score >= target {
            (frame.answer_score, frame.answer_proven) = (score, reply.proven);
        } else {
            frame.answer_score = score.max(frame.answer_score);
            frame.answer_proven &= reply.proven;
            if frame.untried != 0 {
                self.play(None);
                return None;
            }
        }
        let frame = *frame;
        self.remember(frame, score >= target);
        Some(Answer {
            score: frame.answer_score,
            proven: frame.answer_proven,
        })
    }

    fn push(&mut self, moves: u64, first: Option<Cell>, depth: u8) {
        let frame = &mut self.frames[self.ply];
        frame.untried = moves;
        (frame.answer_score, frame.answer_proven) = (-INFINITY, true);
        // A forced move is free.
        (frame.depth, frame.next_depth) = (depth, depth.saturating_sub(u8::from(several(moves))));
        self.play(first);
    }

    /// Plays `first`, or else the most promising of the untried moves.
    fn play(&mut self, first: Option<Cell>) {
        let untried = Bitboard(self.frames[self.ply].untried);
        let cell = if self.ply == 0 {
            // The first move to reach the best score is chosen, so this order breaks ties.
            Rng::new(self.seed ^ untried.0).pick(untried)
        } else {
            first.or_else(|| untried.max_by_key(|cell| self.history[cell.bit() as usize]))
        };
        let frame = &mut self.frames[self.ply];
        frame.cell = cell.unwrap_or(frame.cell);
        frame.untried &= !Bitboard::of(frame.cell).0;
        self.board = self.board.play(frame.cell);
        self.ply += 1;
    }

    /// Stores a finished node's answer, and credits the move if it reached the target.
    fn remember(&mut self, frame: Frame, reached: bool) {
        let bound = Bound {
            score: frame.answer_score,
            depth: if frame.answer_proven {
                PROVEN
            } else {
                frame.depth
            },
        };
        match self.table.entry(self.board) {
            Some(entry) if reached => (entry.lower, entry.best) = (bound, Some(frame.cell)),
            Some(entry) => entry.upper = bound,
            None => {}
        }

        if reached && frame.next_depth < frame.depth {
            let credit = &mut self.history[frame.cell.bit() as usize];
            *credit = credit.saturating_add(u16::from(frame.depth));
            if *credit == u16::MAX {
                self.history.iter_mut().for_each(|credit| *credit /= 2);
            }
        }
    }
}
