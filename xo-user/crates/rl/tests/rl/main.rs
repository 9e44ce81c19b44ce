// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Tests of the learner and of its file.

mod file;
mod learning;
#[allow(dead_code)] // The engine's tests use more of it.
#[path = "../../../../../kxo_rs/tests/search/oracle.rs"]
mod oracle;
mod twin;

use kxo_core::engine::Rules;
use kxo_rl::Learner;

fn trained(rules: Rules, games: u64, seed: u64) -> Learner {
    let mut learner = Learner::default();
    (0..games).for_each(|_| learner.train(rules, seed));
    learner
}

/// `file` with `bytes` written at `offset`, and a checksum that is right again.
fn patched(mut file: Vec<u8>, offset: usize, bytes: &[u8]) -> Vec<u8> {
    file[offset..][..bytes.len()].copy_from_slice(bytes);
    file.truncate(file.len() - 4);
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}
