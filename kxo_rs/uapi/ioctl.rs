// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The ioctl numbers, encoded as `asm-generic/ioctl.h` does for x86, Arm and RISC-V.

use core::mem::size_of;

use super::{
    FlagChange, HistoryRequest, Latency, LearnerState, PlayerStats, SearchRequest, Seat, Settings,
    StartRequest, Stats, TableState, Traffic, Waiting, WeightsRequest,
};

/// The byte that marks an ioctl as kxo's.
pub const MAGIC: u32 = 0xB9;

const IN: u32 = 1;
const OUT: u32 = 2;

const fn encode<Argument>(direction: u32, number: u32) -> u32 {
    (direction << 30) | ((size_of::<Argument>() as u32) << 16) | (MAGIC << 8) | number
}

/// Reads finished games.
pub const HISTORY: u32 = encode::<HistoryRequest>(IN | OUT, 1);
/// Changes flags.
pub const FLAGS: u32 = encode::<FlagChange>(IN, 2);
/// Takes a seat.
pub const SIT: u32 = encode::<Seat>(IN, 3);
/// Hands a seat back.
pub const LEAVE: u32 = encode::<Seat>(IN, 4);
/// Reads a table's game so far.
pub const TABLE: u32 = encode::<TableState>(IN | OUT, 5);
/// Reads the counters and loads.
pub const STATS: u32 = encode::<Stats>(OUT, 6);
/// Reads the settings.
pub const GET_SETTINGS: u32 = encode::<Settings>(OUT, 7);
/// Changes some settings in one step.
pub const SET_SETTINGS: u32 = encode::<Settings>(IN, 8);
/// Lets each frozen table make one move. The argument is 0.
pub const STEP: u32 = encode::<()>(0, 9);
/// Runs and times one search.
pub const SEARCH: u32 = encode::<SearchRequest>(IN | OUT, 10);
/// Reads one player's figures.
pub const PLAYER: u32 = encode::<PlayerStats>(IN | OUT, 11);
/// Reads how late the timer fires, and how long searches wait.
pub const LATENCY: u32 = encode::<Latency>(OUT, 12);
/// Reads how much has crossed between the module and user space.
pub const TRAFFIC: u32 = encode::<Traffic>(OUT, 13);
/// Reads whose move a table waits for.
pub const WAITING: u32 = encode::<Waiting>(IN | OUT, 14);
/// Reads how far the learner has got.
pub const LEARNER: u32 = encode::<LearnerState>(OUT, 16);
/// Reads the learner's weights.
pub const GET_WEIGHTS: u32 = encode::<WeightsRequest>(IN | OUT, 17);
/// Replaces the learner's weights.
pub const SET_WEIGHTS: u32 = encode::<WeightsRequest>(IN, 18);
/// Reserves a table, and starts a game there.
pub const START: u32 = encode::<StartRequest>(IN, 24);
