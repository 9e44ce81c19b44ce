// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Proofs that a side can't win, by way of the Maker-Breaker game.
//!
//! In that game Maker wants a line and Breaker only wants to prevent it: Breaker's own lines
//! count for nothing. If Breaker holds even so, Maker can't win the real game. If not, nothing
//! follows. The simpler game has strong short cuts, which settle draws that are far beyond
//! alpha-beta: see [`Targets::simplify`] and [`pairing`].

mod pairing;
mod targets;

use std::collections::HashMap;

use kxo_core::engine::{Position, Rules, Side};

use targets::{bits, Survey, Targets, FULL};

/// The table is emptied when it has this many positions, which take about 270 MiB.
const MAX_KNOWN: usize = 7_000_000;

/// How many of Maker's moves deep the table matches rotations and reflections.
const SYMMETRIC_DEPTH: u32 = 2;

/// In the table: Breaker holds. Any other number is a width at which no defence was found.
const HOLDS: u8 = u8::MAX;

/// The caller has lost interest.
#[derive(Debug)]
pub struct Stopped;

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
}

impl Attempt<'_> {
    /// Whether Breaker holds against every move.
    fn maker_to_move(&mut self, mut targets: Targets, depth: u32) -> Result<bool, Stopped> {
        (self.on_node)()?;
        if targets.0.iter().any(|target| target.count_ones() <= 1) {
            return Ok(false);
        }
        let survey = targets.simplify();
        // The Erdős-Selfridge theorem, after Maker's best move.
        if survey.weight.iter().all(|w| survey.potential + w < FULL) {
            return Ok(true);
        }

        // Breaker can answer in whichever part Maker plays, so unlinked parts are separate games.
        let part = targets.first_component();
        if part != survey.cells {
            return Ok(self.maker_to_move(targets.after_breaker(part), depth)?
                && self.maker_to_move(targets.after_breaker(!part), depth)?);
        }

        let key = if depth <= SYMMETRIC_DEPTH {
            targets.symmetric_key(self.breaker.rules)
        } else {
            targets.key()
        };
        match self.breaker.known.get(&key) {
            Some(&HOLDS) => return Ok(true),
            Some(&width) if width >= self.width => return Ok(false),
            _ => {}
        }
        let holds = pairing::exists(&targets, &survey) || self.try_all(&targets, &survey, depth)?;

        let known = &mut self.breaker.known;
        if known.len() == MAX_KNOWN {
            known.clear();
        }
        known.insert(key, if holds { HOLDS } else { self.width });
        Ok(holds)
    }

    fn try_all(&mut self, targets: &Targets, survey: &Survey, depth: u32) -> Result<bool, Stopped> {
        // A threat whose block lands on an otherwise useless cell costs Maker nothing.
        let mut threats = targets.0.iter().filter(|target| target.count_ones() == 2);
        let free =
            threats.find_map(|&pair| bits(pair).find(|&c| survey.rivals[c] | 1 << c == pair));
        let moves = match free {
            Some(block) => bits(survey.rivals[block]).collect(),
            None => survey.moves(),
        };
        for cell in moves {
            if !self.breaker_to_move(targets.after_maker(cell), depth + 1)? {
                return Ok(false);
            }
        }
        Ok(true)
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
        for cell in survey.moves().into_iter().take(self.width.into()) {
            if self.maker_to_move(targets.after_breaker(1 << cell), depth)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
