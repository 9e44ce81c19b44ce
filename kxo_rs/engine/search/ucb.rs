// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The arithmetic of UCT, without floats.
//!
//! UCT tries the move with the greatest `mean + c * sqrt(ln N / n)`, where the move has had `n`
//! of its position's `N` visits. The root splits into `sqrt(ln N) * (1 / sqrt(n))`, and each
//! factor is a function of one count, so each is a table that the compiler fills in.
//!
//! Every result is a fixed-point number in which [`ONE`] stands for 1. A count of 0 counts as 1.

/// How many bits of a fixed-point number lie after the point.
pub const FRACTION_BITS: u32 = 16;

/// 1.0 in fixed point.
pub const ONE: u32 = 1 << FRACTION_BITS;

/// The tables tell counts apart by this many leading bits, much as a float does.
const KEPT_BITS: u32 = 8;

/// How many buckets each doubling of a large count adds.
const PER_OCTAVE: u32 = 1 << (KEPT_BITS - 1);

const BUCKETS: usize = bucket(u32::MAX) + 1;

static SQRT_LN: [u32; BUCKETS] = {
    let mut table = [0; BUCKETS];
    let mut i = 0;
    while i < BUCKETS {
        table[i] = ((ln(middle(i)) as u64) << FRACTION_BITS).isqrt() as u32;
        i += 1;
    }
    table
};

static INV_SQRT: [u32; BUCKETS] = {
    let mut table = [0; BUCKETS];
    let mut i = 0;
    while i < BUCKETS {
        // The root is taken with one more bit, for rounding.
        let doubled = ((4 << (2 * FRACTION_BITS)) / middle(i) as u64).isqrt();
        table[i] = doubled.div_ceil(2) as u32;
        i += 1;
    }
    table
};

/// `sqrt(ln n)`, to within 0.001.
#[inline]
pub fn sqrt_ln(n: u32) -> u32 {
    SQRT_LN[bucket(n)]
}

/// `1 / sqrt(n)`, to within 0.2% and half of the last bit.
#[inline]
pub fn inv_sqrt(n: u32) -> u32 {
    INV_SQRT[bucket(n)]
}

/// `sqrt(ln parent_visits / visits)`, to within 0.25% and 0.0001.
#[inline]
pub fn exploration(parent_visits: u32, visits: u32) -> u32 {
    product(sqrt_ln(parent_visits), inv_sqrt(visits))
}

/// The product of two fixed-point numbers, which must be under 65,536.
#[inline]
pub(super) fn product(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> FRACTION_BITS) as u32
}

/// The natural logarithm, to within 0.00002. It takes 24 multiplications: searches use the tables.
pub const fn ln(n: u32) -> u32 {
    const LOG_BITS: u32 = 24;
    /// ln 2, with 32 bits after the point.
    const LN_2: u64 = 0xb172_17f8;

    let Some(whole) = n.checked_ilog2() else {
        return 0;
    };
    // n = 2^whole * x, where 1 <= x < 2 has 31 bits after the point. Squaring x doubles its
    // logarithm, which moves the next bit of that in front of the point.
    let mut x = (n as u64) << (31 - whole);
    let mut log2 = whole as u64;
    let mut bit = 0;
    while bit < LOG_BITS {
        x = (x * x) >> 31;
        let reached_two = x >> 32;
        log2 = (log2 << 1) | reached_two;
        x >>= reached_two;
        bit += 1;
    }
    ((log2 * LN_2) >> (LOG_BITS + 32 - FRACTION_BITS)) as u32
}

/// Where a count is in the tables. Counts under 256 have a bucket each.
#[inline]
const fn bucket(n: u32) -> usize {
    let dropped = ((n >> (KEPT_BITS - 1)) | 1).ilog2();
    (dropped * PER_OCTAVE) as usize + (n >> dropped) as usize
}

/// The count in the middle of a bucket.
const fn middle(bucket: usize) -> u32 {
    if bucket == 0 {
        return 1;
    }
    let dropped = (bucket as u32 / PER_OCTAVE).saturating_sub(1);
    let first = (bucket as u32 - dropped * PER_OCTAVE) << dropped;
    first + (1 << dropped) / 2
}
