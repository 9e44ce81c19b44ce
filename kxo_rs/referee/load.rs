// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Load averages in fixed point, decayed as `/proc/loadavg` is.
//!
//! `Documentation/measuring.md` derives the constants and the error bound.

use core::fmt;

/// With the 11 fraction bits of `/proc/loadavg`, most players would show as zero.
const FRACTION_BITS: u32 = 48;
const ONE: u64 = 1 << FRACTION_BITS;

const PERIOD_NS: u64 = 5_000_000_000;

/// `exp(-5/60)`, `exp(-5/300)` and `exp(-5/900)`.
const DECAY: [u64; 3] = [0xeb88_07df_b34e, 0xfbc4_c902_b6a3, 0xfe94_ebac_5dbd];

/// `2^96 / PERIOD_NS`: multiplying by it turns nanoseconds into a share of a period. The compiler
/// divides here; the kernel has no 128-bit division to call.
const SHARE_PER_NS: u64 = ((1u128 << (2 * FRACTION_BITS)) / PERIOD_NS as u128) as u64;

/// A player's share of a CPU, averaged over 1, 5 and 15 minutes.
///
/// It needs no timer: periods that have ended are applied when it is next charged or read.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    averages: [u64; 3],
    period_start: u64,
    busy_ns: u64,
}

impl Load {
    /// No load, with the first period starting at `now` (nanoseconds on any steady clock).
    pub const fn new(now: u64) -> Self {
        Self {
            averages: [0; 3],
            period_start: now,
            busy_ns: 0,
        }
    }

    /// Counts `busy_ns` of work in the period that `now` falls in. Charge long work in slices.
    pub fn charge(&mut self, busy_ns: u64, now: u64) {
        self.catch_up(now);
        self.busy_ns = self.busy_ns.saturating_add(busy_ns);
    }

    /// The three averages at `now`, in millionths of a CPU.
    pub fn millionths(mut self, now: u64) -> [u32; 3] {
        self.catch_up(now);
        self.averages.map(|average| {
            let rounded = multiply(average, 2_000_000).div_ceil(2);
            u32::try_from(rounded).unwrap_or(u32::MAX)
        })
    }

    fn catch_up(&mut self, now: u64) {
        let ended = now.saturating_sub(self.period_start) / PERIOD_NS;
        if ended == 0 {
            return;
        }
        let share = multiply(self.busy_ns, SHARE_PER_NS);
        for (average, decay) in self.averages.iter_mut().zip(DECAY) {
            let busy = multiply(*average, decay).saturating_add(multiply(share, ONE - decay));
            // Only the first of the ended periods had work: a later charge would have come here.
            *average = multiply(busy, power(decay, ended - 1));
        }
        self.period_start += ended * PERIOD_NS;
        self.busy_ns = 0;
    }
}

/// `a * b / ONE`, rounded down; saturates.
fn multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a).wrapping_mul(u128::from(b));
    u64::try_from(product >> FRACTION_BITS).unwrap_or(u64::MAX)
}

/// By squaring, so a year of idle periods costs 23 steps.
fn power(mut base: u64, mut exponent: u64) -> u64 {
    let mut result = ONE;
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = multiply(result, base);
        }
        base = multiply(base, base);
        exponent /= 2;
    }
    result
}

/// Shows three loads, given in millionths, as `0.031204 0.007113 0.002401`.
#[derive(Clone, Copy, Debug)]
pub struct ShowLoad(pub [u32; 3]);

impl fmt::Display for ShowLoad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (load, gap) in self.0.into_iter().zip([" ", " ", ""]) {
            write!(f, "{}.{:06}{gap}", load / 1_000_000, load % 1_000_000)?;
        }
        Ok(())
    }
}
