// SPDX-License-Identifier: GPL-2.0 OR MIT

//! kxo's learning player in user space: its weights, their file, and the `rl` command.
//!
//! The method itself is [`kxo_core::engine::rl`], which the module runs too.

#![forbid(unsafe_code)]

mod command;
mod file;
mod learner;
mod saving;
mod test_set;

pub use command::{run, Args};
pub use file::BadFile;
pub use learner::{check_rules, Learner};
pub use test_set::TestSet;
