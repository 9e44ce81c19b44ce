// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The records of the learning player.

use super::layout::records;

records! {
    /// How far `rl` has got.
    pub struct LearnerState as kxo_learner {
        /// The games that it has learnt from, with goal 3 and with goal 4.
        pub games: [u64; 2],
        /// How often its weights have been replaced.
        pub replacements: u64,
        /// The sysfs file `learning`.
        pub learning: u32,
        /// Zero.
        pub reserved: u32,
    }

    /// All that `rl` has learnt.
    pub struct WeightsRequest as kxo_weights {
        /// The games that the weights were learnt from, with goal 3 and with goal 4.
        pub games: [u64; 2],
        /// In: the address of `count` weights, each an `i16`.
        pub weights: u64,
        /// In: [`WEIGHT_COUNT`](crate::engine::rl::WEIGHT_COUNT).
        pub count: u32,
        /// Zero.
        pub reserved: u32,
    }
}
