// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The solve and bench commands of xo-user.

mod bench;
mod breaker;
mod prover;
mod solve;

pub use bench::{bench, BenchArgs};
pub use solve::{solve, SolveArgs};
