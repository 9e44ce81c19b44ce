// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module under load, from many threads at once. `make test` runs the short form, and
//! `make stress` the long one.

mod crowd;
mod monkey;
mod races;
mod reloads;
mod weights;

use std::env;
use std::sync::atomic::{AtomicBool, Ordering};

use kxo_core::engine::Rng;

/// How much to do: `short`, or with `KXO_STRESS=long`, `long`.
fn amount(short: u64, long: u64) -> u64 {
    match env::var("KXO_STRESS").as_deref() {
        Ok("long") => long,
        _ => short,
    }
}

/// The seed of the games and of every thread's choices. The threads' order is up to the scheduler.
fn seed() -> u64 {
    env::var("KXO_SEED").map_or(1, |seed| seed.parse().expect("SEED must be a number"))
}

fn rng(thread: u64) -> Rng {
    Rng::new(Rng::mix(&[seed(), thread]))
}

fn any<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.below(choices.len() as u32) as usize]
}

/// Tells background threads to stop.
#[derive(Default)]
struct Stop(AtomicBool);

impl Stop {
    fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    /// Runs `work` and then stops the threads, also if it panics, so that a failure can't hang.
    fn after<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Set<'a>(&'a AtomicBool);
        impl Drop for Set<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Release);
            }
        }
        let _set = Set(&self.0);
        work()
    }
}
