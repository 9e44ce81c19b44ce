// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The arithmetic of a log-linear histogram of delays. The caller keeps the counts.
//!
//! Each power of two is split into eight buckets, so a bucket is at most an eighth wide, and 496 of
//! them cover all of `u64`.

use crate::uapi::Delays;

/// How many buckets there are.
pub const BUCKETS: usize = bucket_of(u64::MAX) + 1;

/// Keeps a delay's top four bits, and counts the bits that it drops.
pub const fn bucket_of(ns: u64) -> usize {
    let shift = (ns | 8).ilog2() - 3;
    8 * shift as usize + (ns >> shift) as usize
}

/// The longest delay that falls into `bucket`.
pub fn top_of(bucket: usize) -> u64 {
    let shift = (bucket / 8).saturating_sub(1);
    (((bucket - 8 * shift) as u64) << shift) | ((1 << shift) - 1)
}

/// Sums up a histogram, given each bucket's count and the longest delay.
pub fn summary(counts: impl Iterator<Item = u64> + Clone, worst_ns: u64) -> Delays {
    let count: u64 = counts.clone().sum();
    let percentile = |percent: u64| {
        let (rank, mut seen) = ((count * percent).div_ceil(100), 0);
        let bucket = counts.clone().position(|in_bucket| {
            seen += in_bucket;
            seen >= rank
        });
        bucket.map_or(worst_ns, top_of).min(worst_ns)
    };
    Delays {
        count,
        median_ns: percentile(50),
        p99_ns: percentile(99),
        worst_ns,
    }
}
