// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The players that the module offers.

/// An algorithm that chooses moves, numbered as in the module's interface.
///
/// No player has the number 3: in the interface it stands for a person or another program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Player {
    /// Monte Carlo tree search.
    Mcts = 0,
    /// Negamax with alpha-beta pruning.
    Negamax = 1,
    /// Any legal move.
    Random = 2,
    /// Textbook UCT, which runs all of its iterations.
    Uct = 4,
    /// Reinforcement learning, on 4x4 only.
    Rl = 5,
}

impl Player {
    /// Every player, in the order of their numbers.
    pub const ALL: &'static [Self] =
        &[Self::Mcts, Self::Negamax, Self::Random, Self::Uct, Self::Rl];

    /// The player with this number, if there is one.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|&p| p as u32 == number)
    }

    /// The player with this name, in any letter case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let named = |player: &Self| name.eq_ignore_ascii_case(player.name().as_bytes());
        Self::ALL.iter().copied().find(named)
    }

    /// The name in sysfs and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Mcts => "mcts",
            Self::Negamax => "negamax",
            Self::Random => "random",
            Self::Uct => "uct",
            Self::Rl => "rl",
        }
    }
}
