// SPDX-License-Identifier: GPL-2.0 OR MIT

//! kxo: two AIs play 4x4 tic-tac-toe in the kernel.
//!
//! A move travels through the files in this order:
//!
//! 1. [`pacer`]: the hrtimer fires and a worker is queued.
//! 2. [`worker`]: it searches a copy of the board, with no lock held.
//! 3. [`referee`]: the table accepts the move.
//! 4. [`readers`]: the event goes into each open file's kfifo.
//! 5. [`file`](mod@file): `read` copies it to user space.
//!
//! [`state`] holds the one lock. [`attributes`], [`ioctl`] and [`params`] are the controls, and
//! [`sys`] has all the `unsafe` code.

#![deny(unsafe_code)]

#[cfg(any(not(CONFIG_64BIT), CONFIG_PPC))]
compile_error!("kxo needs 64-bit division and the ioctl numbers of asm-generic");

mod arena;
mod attributes;
// The client uses parts of these two that the module doesn't.
#[allow(dead_code, unreachable_pub, unused_imports)]
mod engine;
mod file;
mod ioctl;
mod pacer;
mod params;
mod readers;
#[allow(dead_code)]
pub mod referee;
mod state;
#[allow(unsafe_code)]
mod sys;
#[allow(dead_code, unreachable_pub)]
mod uapi;
mod worker;

use kernel::prelude::*;

use file::OpenFile;
use pacer::{Pacer, Running};
use referee::Setup;
use state::Kxo;
use sys::{chrdev, class};

/// The most searches that run at once, however many CPUs there are.
const MAX_WORKERS: usize = 8;

module! {
    type: KxoModule,
    name: "kxo",
    authors: ["The kxo developers"],
    description: "Two AIs play 4x4 tic-tac-toe",
    license: "Dual MIT/GPL",
}

/// Everything that `insmod` sets up. Rust drops fields from first to last, so this list is the
/// unload order: shut the ways in, then stop the games.
struct KxoModule {
    _cdev: chrdev::Registration<OpenFile>,
    _device: class::Device<Kxo>,
    _number: chrdev::Number,
    _games: Running,
}

impl kernel::Module for KxoModule {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let (tables, setup) = params::read()?;
        let workers = tables.min(sys::online_cpus()).min(MAX_WORKERS);
        let kxo = Kxo::new(tables, setup)?;
        let pacer = Pacer::new(&kxo, tables, workers)?;

        let number = chrdev::Number::allocate(c"kxo")?;
        let device = class::Device::new(c"kxo", &number, &attributes::ALL, kxo.clone())?;
        // `open` can come as soon as this succeeds, and a failed `init` frees the module's code
        // whether it is in use or not. So nothing after it may fail.
        let cdev = chrdev::Registration::new(&number, kxo.clone())?;

        let Setup { seed, .. } = setup;
        pr_info!("loaded: tables={tables} workers={workers} seed={seed}\n");
        Ok(Self {
            _cdev: cdev,
            _device: device,
            _number: number,
            _games: Running::start(kxo, pacer),
        })
    }
}

impl Drop for KxoModule {
    fn drop(&mut self) {
        pr_info!("unloaded\n");
    }
}
