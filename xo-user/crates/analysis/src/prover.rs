// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Proves a position's result with two searches that take turns.
//!
//! The engine's [`Solver`] finds wins quickly, and gets to any value in the end. The [`Breaker`]
//! only ever shows that a side can't win, but does that on boards where the solver is lost. The
//! turns are counted in positions, not in time, so a proof is the same on every machine.

use std::fmt;

use kxo_common::search::{Capacity, OutOfMemory, Searcher};
use kxo_core::engine::search::{Solver, Value};
use kxo_core::engine::{Position, Rules};

use crate::breaker::{Breaker, Stopped};

/// How many defences the Breaker tries at each turn, attempt by attempt.
const WIDTHS: [u8; 3] = [2, 4, 64];

/// The Breaker visits this many positions for each of the solver's slices.
const BREAKER_NODES_PER_SLICE: u64 = 256;

/// How many positions the solver may spend on the length of a win that is already proved.
const NODES_FOR_DISTANCE: u64 = 10_000_000;

/// The result of perfect play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Loss,
    Draw,
    Win,
}

impl Verdict {
    /// The same result for the other side.
    pub fn opposite(self) -> Self {
        match self {
            Self::Loss => Self::Win,
            Self::Draw => Self::Draw,
            Self::Win => Self::Loss,
        }
    }

    fn of(value: Value) -> Self {
        match value {
            Value::Loss(_) => Self::Loss,
            Value::Draw => Self::Draw,
            Value::Win(_) => Self::Win,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["loss", "draw", "win"][*self as usize])
    }
}

/// A position's result for the side to move, and in how many plies it is won or lost, if known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    pub verdict: Verdict,
    pub plies: Option<u8>,
}

/// How far a proof has got.
pub struct Status {
    pub worst: Verdict,
    pub best: Verdict,
    pub positions: u64,
}

/// The memory that the proofs on one board share.
pub struct Prover {
    searcher: Searcher,
    breaker: Breaker,
    with_distance: bool,
}

impl Prover {
    pub fn new(rules: Rules, with_distance: bool) -> Result<Self, OutOfMemory> {
        // From 1.5 MiB up to 192 MiB: even filling in a big table takes longer than a small proof.
        let entries = 1 << rules.cells().len().clamp(16, 23);
        Ok(Self {
            searcher: Searcher::new(Capacity { nodes: 0, entries })?,
            breaker: Breaker::new(rules),
            with_distance,
        })
    }

    /// Proves the result of a position that is known to be no worse than `at_least`.
    pub fn prove(
        &mut self,
        position: &Position,
        at_least: Verdict,
        report: &mut dyn FnMut(&Status),
    ) -> Result<Proof, OutOfMemory> {
        let mut race = Race {
            solver: Solver::new(position, self.searcher.memory()),
            status: Status {
                worst: at_least,
                best: Verdict::Win,
                positions: 0,
            },
            report,
        };
        // Strategy stealing: if the second player could win, the first could play anywhere and
        // then follow the same plan, since a stone never harms its owner.
        if position.empty_cells() == position.rules().cells() {
            race.status.worst = Verdict::Draw;
        }

        race.step_solver();
        for width in WIDTHS {
            race.try_breaker(&mut self.breaker, position, width)?;
        }
        while !race.is_over() {
            race.step_solver();
        }

        let verdict = race.status.worst;
        let wanted = self.with_distance && verdict != Verdict::Draw;
        let plies = wanted.then(|| race.distance()).flatten();
        Ok(Proof { verdict, plies })
    }
}

struct Race<'a> {
    solver: Solver<'a>,
    status: Status,
    report: &'a mut dyn FnMut(&Status),
}

impl Race<'_> {
    fn is_over(&self) -> bool {
        self.status.worst >= self.status.best
    }

    fn step_solver(&mut self) -> Option<Value> {
        let before = self.solver.nodes();
        let value = self.solver.step();
        let [worst, best] = self.solver.bounds().map(Verdict::of);
        self.status.worst = self.status.worst.max(worst);
        self.status.best = self.status.best.min(best);
        self.status.positions += self.solver.nodes() - before;
        (self.report)(&self.status);
        value
    }

    /// Tries to rule out a loss, then a win, where that is still open.
    fn try_breaker(
        &mut self,
        breaker: &mut Breaker,
        position: &Position,
        width: u8,
    ) -> Result<(), OutOfMemory> {
        let mover = position.to_move();
        for (maker, feared) in [(mover.other(), Verdict::Loss), (mover, Verdict::Win)] {
            let is_open = |race: &Self| {
                !race.is_over() && (race.status.worst..=race.status.best).contains(&feared)
            };
            let mut nodes = 0;
            let mut on_node = || {
                self.status.positions += 1;
                nodes += 1;
                if nodes % BREAKER_NODES_PER_SLICE == 0 {
                    self.step_solver();
                }
                is_open(self).then_some(()).ok_or(Stopped::Cancelled)
            };
            match breaker.holds(position, maker, width, &mut on_node) {
                Ok(true) => match feared {
                    Verdict::Loss => self.status.worst = self.status.worst.max(Verdict::Draw),
                    _ => self.status.best = self.status.best.min(Verdict::Draw),
                },
                Ok(false) | Err(Stopped::Cancelled) => {}
                Err(Stopped::OutOfMemory(error)) => return Err(error),
            }
        }
        Ok(())
    }

    fn distance(&mut self) -> Option<u8> {
        let limit = self.solver.nodes() + NODES_FOR_DISTANCE;
        while self.solver.nodes() < limit {
            match self.step_solver() {
                Some(Value::Win(plies) | Value::Loss(plies)) => return Some(plies),
                Some(Value::Draw) => break,
                None => {}
            }
        }
        None
    }
}
