// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The ioctl numbers. Each holds a direction, the size of its record, [`MAGIC`] and a serial number.

// `CONFIG_RUST` is set when Kbuild compiles this file, and not when Cargo does.
#[cfg(CONFIG_RUST)]
use kernel::ioctl::{_IO, _IOR, _IOW, _IOWR};
#[cfg(not(CONFIG_RUST))]
use user_space::{_IO, _IOR, _IOW, _IOWR};

use super::*;

/// The byte that marks an ioctl as kxo's.
pub const MAGIC: u32 = 0xB9;

/// Defines a constant for each `NAME = number;`, and lists them all in `ALL`.
macro_rules! ioctls {
    ($($(#[$doc:meta])* $name:ident = $number:expr;)+) => {
        $($(#[$doc])* pub const $name: u32 = $number;)+

        /// Every ioctl's name and number. A test holds `kxo.h` to this.
        pub const ALL: &[(&str, u32)] = &[$((stringify!($name), $name)),+];
    };
}

ioctls! {
    /// Reads finished games.
    HISTORY = _IOWR::<HistoryRequest>(MAGIC, 1);
    /// Changes flags.
    FLAGS = _IOW::<FlagChange>(MAGIC, 2);
    /// Takes a seat.
    SIT = _IOW::<Seat>(MAGIC, 3);
    /// Hands a seat back.
    LEAVE = _IOW::<Seat>(MAGIC, 4);
    /// Reads a table's game so far.
    TABLE = _IOWR::<TableState>(MAGIC, 5);
    /// Reads the counters and loads.
    STATS = _IOR::<Stats>(MAGIC, 6);
    /// Reads the settings.
    GET_SETTINGS = _IOR::<Settings>(MAGIC, 7);
    /// Changes some settings in one step.
    SET_SETTINGS = _IOW::<Settings>(MAGIC, 8);
    /// Lets each frozen table make one move. The argument is 0.
    STEP = _IO(MAGIC, 9);
    /// Runs and times one search.
    SEARCH = _IOWR::<SearchRequest>(MAGIC, 10);
    /// Reads one player's figures.
    PLAYER = _IOWR::<PlayerStats>(MAGIC, 11);
    /// Reads how late the timer fires, and how long searches wait.
    LATENCY = _IOR::<Latency>(MAGIC, 12);
    /// Reads how much has crossed between the module and user space.
    TRAFFIC = _IOR::<Traffic>(MAGIC, 13);
    /// Reads whose move a table waits for.
    WAITING = _IOWR::<Waiting>(MAGIC, 14);
    /// Reads the CPU time of one player's moves.
    MOVE_TIME = _IOWR::<MoveTime>(MAGIC, 15);
    /// Reads how far the learner has got.
    LEARNER = _IOR::<LearnerState>(MAGIC, 16);
    /// Reads the learner's weights.
    GET_WEIGHTS = _IOWR::<WeightsRequest>(MAGIC, 17);
    /// Replaces the learner's weights.
    SET_WEIGHTS = _IOW::<WeightsRequest>(MAGIC, 18);
    /// Reads the figures of each stage that a move passes through.
    PIPELINE = _IOR::<Pipeline>(MAGIC, 19);
    /// Reserves a table, and starts a game there.
    START = _IOW::<StartRequest>(MAGIC, 24);
    /// Chooses the built-in player opposite one's seat.
    OPPONENT = _IOW::<Seat>(MAGIC, 25);
}

/// What `kernel::ioctl` gives the module, as `asm-generic/ioctl.h` has it for x86, Arm and RISC-V.
#[cfg(not(CONFIG_RUST))]
#[allow(non_snake_case)]
mod user_space {
    const WRITE: u32 = 1 << 30;
    const READ: u32 = 2 << 30;

    pub(super) const fn _IO(magic: u32, number: u32) -> u32 {
        (magic << 8) | number
    }

    pub(super) const fn _IOR<Record>(magic: u32, number: u32) -> u32 {
        READ | ((size_of::<Record>() as u32) << 16) | _IO(magic, number)
    }

    pub(super) const fn _IOW<Record>(magic: u32, number: u32) -> u32 {
        WRITE | ((size_of::<Record>() as u32) << 16) | _IO(magic, number)
    }

    pub(super) const fn _IOWR<Record>(magic: u32, number: u32) -> u32 {
        _IOR::<Record>(magic, number) | _IOW::<Record>(magic, number)
    }
}
