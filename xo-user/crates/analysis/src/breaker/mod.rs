// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Proofs that a side can't win, by way of the Maker-Breaker game.
//!
//! In that game Maker wants a line and Breaker only wants to prevent it: Breaker's own lines
//! count for nothing. If Breaker holds even so, Maker can't win the real game. If not, nothing
//! follows. The simpler game has strong short cuts, which settle draws that are far beyond
//! alpha-beta: see [`Targets::simplify`] and [`pairing`].

mod pairing;
mod targets;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use kxo_common::search::OutOfMemory;
use kxo_core::engine::{Position, Rules, Side};

use targets::{bits, Survey, Targets, FULL};

/// The table is emptied when it has this many positions, which take about 270 MiB.
const MAX_KNOWN: usize = 7_000_000;

/// How many of Maker's moves deep the table matches rotations and reflections.
const SYMMETRIC_DEPTH: u32 = 2;

/// Breaker glances at no fewer defences than this before it searches any.
const GLANCES: usize = 12;

/// In the table: Breaker holds. Any other number is a width at which no defence was found.
const HOLDS: u8 = u8::MAX;

/// Why a search ended without an answer.
#[derive(Debug)]
pub enum Stopped {
    /// The caller no longer needs it.
    Cancelled,
    OutOfMemory(OutOfMemory),
}

/// What is known of the Maker-Breaker positions on one board.
pub struct Breaker {
    rules: Rules,
    /// Positions with Maker to move.
    known: HashMap<u128, u8>,
}

struct Attempt<'a> {
    breaker: &'a mut Breaker,
    width: u8,
    on_node: &'a mut dyn FnMut() -> Result<(), Stopped>,
}

enum Glance {
    /// Whether Breaker holds.
    Settled(bool),
    Open(Open),
}

/// A position with Maker to move that takes a search.
struct Open {
    targets: Targets,
    key: u128,
    moves: Vec<usize>,
    /// Breaker tries the defence that leaves the least of this first.
    danger: u32,
}

impl Breaker {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            known: HashMap::new(),
        }
    }

    /// Whether `maker` can be kept from a line by always playing one of the `width` most
    /// promising defences. `on_node` is called for each position, and may stop the search.
    pub fn holds(
        &mut self,
        position: &Position,
        maker: Side,
        width: u8,
        on_node: &mut dyn FnMut() -> Result<(), Stopped>,
    ) -> Result<bool, Stopped> {
        let targets = Targets::of(position, maker);
        let mut attempt = Attempt {
            breaker: self,
            width: width.min(HOLDS - 1),
            on_node,
        };
        if position.to_move() == maker {
            attempt.maker_to_move(targets, 0)
        } else {
            attempt.breaker_to_move(targets, 0)
        }
    }

    fn remember(&mut self, key: u128, finding: u8) -> Result<(), Stopped> {
        if self.known.len() == MAX_KNOWN {
            self.known.clear();
        }
        if self.known.try_reserve(1).is_err() {
            // A full table doubles.
            let bytes = 2 * self.known.capacity() * size_of::<(u128, u8)>();
            return Err(Stopped::OutOfMemory(OutOfMemory(bytes)));
        }
        self.known.insert(key, finding);
        Ok(())
    }
}

impl Attempt<'_> {
    /// Whether Breaker holds against every move.
    fn maker_to_move(&mut self, targets: Targets, depth: u32) -> Result<bool, Stopped> {
        match self.glance(targets, depth)? {
            Glance::Settled(holds) => Ok(holds),
            Glance::Open(open) => self.search(&open, depth),
        }
    }

    /// Whether Breaker has a move that holds.
    fn breaker_to_move(&mut self, mut targets: Targets, depth: u32) -> Result<bool, Stopped> {
        if let Some(&threat) = targets.0.iter().find(|target| target.count_ones() <= 1) {
            return self.maker_to_move(targets.after_breaker(threat), depth);
        }
        let survey = targets.simplify();
        if survey.potential < FULL {
            return Ok(true);
        }

        let width = usize::from(self.width);
        let mut defences = Vec::new();
        for cell in survey.moves().into_iter().take(width.max(GLANCES)) {
            match self.glance(targets.after_breaker(1 << cell), depth)? {
                Glance::Settled(true) => return Ok(true),
                Glance::Settled(false) => {}
                Glance::Open(open) => defences.push(open),
            }
        }
        defences.sort_by_key(|open| open.danger);
        for open in defences.iter().take(width) {
            if self.search(open, depth)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries everything short of a search on a position with Maker to move.
    fn glance(&mut self, mut targets: Targets, depth: u32) -> Result<Glance, Stopped> {
        (self.on_node)()?;
        if targets.0.iter().any(|target| target.count_ones() <= 1) {
            return Ok(Glance::Settled(false));
        }
        let survey = targets.simplify();
        // The Erdős-Selfridge theorem, after Maker's best move.
        let heaviest = survey.weight.into_iter().fold(0, u32::max);
        if survey.potential + heaviest < FULL {
            return Ok(Glance::Settled(true));
        }

        let key = if depth <= SYMMETRIC_DEPTH {
            targets.symmetric_key(self.breaker.rules)
        } else {
            targets.key()
        };
        match self.breaker.known.get(&key) {
            Some(&HOLDS) => return Ok(Glance::Settled(true)),
            Some(&width) if width >= self.width => return Ok(Glance::Settled(false)),
            Some(_) => {}
            None if pairing::exists(&targets, &survey) => {
                self.breaker.remember(key, HOLDS)?;
                return Ok(Glance::Settled(true));
            }
            None => self.breaker.remember(key, 0)?,
        }
        Ok(Glance::Open(Open {
            moves: maker_moves(&targets, &survey),
            danger: 4 * survey.potential + heaviest,
            targets,
            key,
        }))
    }

    fn search(&mut self, open: &Open, depth: u32) -> Result<bool, Stopped> {
        let holds = self.try_moves(open, depth)?;
        let finding = if holds { HOLDS } else { self.width };
        self.breaker.remember(open.key, finding)?;
        Ok(holds)
    }

    fn try_moves(&mut self, open: &Open, depth: u32) -> Result<bool, Stopped> {
        // Breaker can answer in whichever part Maker plays, so unlinked parts are separate games.
        let part = open.targets.first_component();
        let rest = open.targets.after_breaker(part);
        if !rest.0.is_empty() {
            return Ok(self.maker_to_move(rest, depth)?
                && self.maker_to_move(open.targets.after_breaker(!part), depth)?);
        }
        for &cell in &open.moves {
            if !self.breaker_to_move(open.targets.after_maker(cell), depth + 1)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Maker's candidate moves. At least one of them is optimal.
fn maker_moves(targets: &Targets, survey: &Survey) -> Vec<usize> {
    // A threat whose block lands on an otherwise useless cell costs Maker nothing.
    for &pair in targets.0.iter().filter(|target| target.count_ones() == 2) {
        if let Some(block) = bits(pair).find(|&cell| survey.rivals[cell] != 0) {
            return bits(survey.rivals[block]).collect();
        }
    }
    survey.moves()
}
