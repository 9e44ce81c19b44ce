// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The finished games that `rl` is to learn from. The referee only names them: the weights are its
//! caller's.

use core::ops::DerefMut;

use super::{Referee, Table};
use crate::engine::{MoveList, Player, Rules};
use crate::uapi::Game;

/// A finished game in which `rl` had a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lesson {
    /// The game's rules.
    pub rules: Rules,
    /// Both sides' moves.
    pub moves: MoveList,
}

impl<Tables, Games> Referee<Tables, Games>
where
    Tables: DerefMut<Target = [Table]>,
    Games: DerefMut<Target = [Game]>,
{
    /// The lesson of the game that the last move ended, if it gave one. Only one is kept, so ask
    /// after each [`finish`](Self::finish) and [`answer`](Self::answer).
    pub fn take_lesson(&mut self) -> Option<Lesson> {
        self.lesson.take()
    }

    /// Adds the CPU time of learning, which ended at `now`, to the load of `rl`.
    pub fn charge_learning(&mut self, busy_ns: u64, now: u64) {
        self.tally.charge(Player::Rl, busy_ns, now);
    }
}
