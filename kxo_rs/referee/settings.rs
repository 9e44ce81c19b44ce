// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The settings, with their names, ranges and defaults in one place.

use core::ops::RangeInclusive;

use super::Refusal;
use crate::engine::{Player, Side};
use crate::uapi;

/// One setting, numbered as its bit in [`uapi::Settings::which`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The time between a table's moves; 0 is flat out.
    TickMs,
    /// Stones in a row that win.
    Goal,
    /// Random moves that open a game.
    Opening,
    /// The [`Player`] for O.
    PlayerO,
    /// The [`Player`] for X.
    PlayerX,
    /// The most iterations of one MCTS search.
    MctsIterations,
    /// The most moves that negamax looks ahead.
    NegamaxDepth,
}

impl Setting {
    /// Every setting.
    pub const ALL: &'static [Self] = &[
        Self::TickMs,
        Self::Goal,
        Self::Opening,
        Self::PlayerO,
        Self::PlayerX,
        Self::MctsIterations,
        Self::NegamaxDepth,
    ];

    const fn facts(self) -> (&'static str, RangeInclusive<u32>, u32) {
        const PLAYERS: RangeInclusive<u32> = 0..=Player::ALL[Player::ALL.len() - 1] as u32;
        match self {
            Self::TickMs => ("tick_ms", 0..=10_000, 250),
            Self::Goal => ("goal", 3..=4, 3),
            Self::Opening => ("opening", 0..=4, 3),
            Self::PlayerO => ("player_o", PLAYERS, Player::Mcts as u32),
            Self::PlayerX => ("player_x", PLAYERS, Player::Negamax as u32),
            Self::MctsIterations => ("mcts_iterations", 1..=1_000_000, 100_000),
            Self::NegamaxDepth => ("negamax_depth", 1..=16, 16),
        }
    }

    /// The setting that holds this side's player.
    pub const fn player(side: Side) -> Self {
        match side {
            Side::O => Self::PlayerO,
            Side::X => Self::PlayerX,
        }
    }

    /// The name of its sysfs file.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// Its least and greatest value.
    pub const fn range(self) -> RangeInclusive<u32> {
        self.facts().1
    }

    /// Whether it takes this value. The players' numbers may have a gap, for
    /// [`uapi::PLAYER_OTHER`].
    pub fn accepts(self, value: u32) -> bool {
        match self {
            Self::PlayerO | Self::PlayerX => Player::from_number(value).is_some(),
            _ => self.range().contains(&value),
        }
    }

    /// Its value after a plain `insmod`.
    pub const fn default(self) -> u32 {
        self.facts().2
    }

    /// The record that changes just this setting.
    pub fn to(self, value: u32) -> uapi::Settings {
        let mut change = uapi::Settings {
            which: self.bit(),
            ..Default::default()
        };
        *self.field(&mut change) = value;
        change
    }

    const fn bit(self) -> u32 {
        1 << self as u32
    }

    fn field(self, record: &mut uapi::Settings) -> &mut u32 {
        match self {
            Self::TickMs => &mut record.tick_ms,
            Self::Goal => &mut record.goal,
            Self::Opening => &mut record.opening,
            Self::PlayerO => &mut record.player[0],
            Self::PlayerX => &mut record.player[1],
            Self::MctsIterations => &mut record.mcts_iterations,
            Self::NegamaxDepth => &mut record.negamax_depth,
        }
    }
}

/// A value for every setting, each within its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValidSettings(uapi::Settings);

impl Default for ValidSettings {
    fn default() -> Self {
        let mut record = uapi::Settings::default();
        for &setting in Setting::ALL {
            record.which |= setting.bit();
            *setting.field(&mut record) = setting.default();
        }
        Self(record)
    }
}

impl ValidSettings {
    /// These settings with the fields that `change.which` names replaced: all of them, or none.
    pub fn changed(mut self, mut change: uapi::Settings) -> Result<Self, Refusal> {
        if change.which & !self.0.which != 0 {
            return Err(Refusal::Malformed);
        }
        for &setting in Setting::ALL {
            if change.which & setting.bit() != 0 {
                let value = *setting.field(&mut change);
                if !setting.accepts(value) {
                    return Err(Refusal::OutOfRange);
                }
                *setting.field(&mut self.0) = value;
            }
        }
        Ok(self)
    }

    /// One setting's value.
    pub fn get(mut self, setting: Setting) -> u32 {
        *setting.field(&mut self.0)
    }

    /// Who plays `side`.
    pub fn player(self, side: Side) -> Player {
        Player::from_number(self.0.player[side.index()]).unwrap_or(Player::Random)
    }

    /// These settings with another player for `side`.
    pub fn with_player(mut self, side: Side, player: Player) -> Self {
        self.0.player[side.index()] = player as u32;
        self
    }

    /// All of them, as the interface has them.
    pub const fn record(self) -> uapi::Settings {
        self.0
    }
}
