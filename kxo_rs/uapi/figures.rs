// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The records with which the module is measured. Everything counts from `insmod`.

use super::layout::records;

records! {
    /// One player's figures.
    pub struct PlayerStats as kxo_player {
        /// In: the player's number.
        pub player: u32,
        /// Its load averages over 1, 5 and 15 minutes, in millionths of a CPU.
        pub load: [u32; 3],
        /// Moves that it chose in the kernel, openings not included.
        pub searches: u64,
        /// The CPU time that it searched in the kernel, discarded searches included.
        pub search_ns: u64,
        /// Finished games, wherever it ran. A game against itself counts twice.
        pub games: u64,
        /// Games won, wherever it ran.
        pub wins: u64,
        /// The CPU on which it last searched for O, and for X, or [`PlayerStats::NO_CPU`].
        pub cpu: [u32; 2],
    }

    /// A summary of measured delays. It is all zeros if there are none.
    pub struct Delays as kxo_delays {
        /// How many were measured.
        pub count: u64,
        /// The median, rounded up by at most an eighth.
        pub median_ns: u64,
        /// The 99th percentile, rounded up by at most an eighth.
        pub p99_ns: u64,
        /// The longest.
        pub worst_ns: u64,
    }

    /// The delays between the time at which a move is due and its search.
    pub struct Latency as kxo_latency {
        /// From the timer's expiry to its interrupt.
        pub timer: Delays,
        /// From the queueing of a search to its start.
        pub queue: Delays,
    }

    /// What has crossed `/dev/kxo`, through all files together.
    pub struct Traffic as kxo_traffic {
        /// Moves played, by which to divide the other fields.
        pub moves: u64,
        /// Events that `read` has returned.
        pub events: u64,
        /// Bytes that `read`, `write` and `ioctl` have copied, in either direction.
        pub bytes: u64,
        /// Calls of `read`, failed ones included.
        pub reads: u64,
        /// Calls of `write`, failed ones included.
        pub writes: u64,
        /// Calls of `ioctl`, failed ones and this one included.
        pub ioctls: u64,
        /// How often the readers' wait queue was woken.
        pub wakeups: u64,
    }

    /// What a player's moves have cost. Unlike [`PlayerStats::search_ns`], it
    /// leaves out cancelled searches, those still running, and learning.
    pub struct MoveTime as kxo_move_time {
        /// In: the player's number.
        pub player: u32,
        /// Zero, in and out.
        pub reserved: u32,
        /// Moves that it chose in the kernel, openings not included.
        pub moves: u64,
        /// The CPU time of the searches that chose them.
        pub ns: u64,
    }
}

impl PlayerStats {
    /// In place of a CPU: the player has not searched for that side.
    pub const NO_CPU: u32 = u32::MAX;
}
