// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The records of the learning player.

/// `struct kxo_learner`: how far `rl` has got.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LearnerState {
    /// The games that it has learnt from, with goal 3 and with goal 4.
    pub games: [u64; 2],
    /// How often its weights have been replaced.
    pub replacements: u64,
    /// The sysfs file `learning`.
    pub learning: u32,
    /// Zero.
    pub reserved: u32,
}

/// `struct kxo_weights`: all that `rl` has learnt.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WeightsRequest {
    /// The games that the weights were learnt from, with goal 3 and with goal 4.
    pub games: [u64; 2],
    /// In: the address of `count` weights, each an `i16`.
    pub weights: u64,
    /// In: [`WEIGHT_COUNT`](crate::engine::rl::WEIGHT_COUNT).
    pub count: u32,
    /// Zero.
    pub reserved: u32,
}
