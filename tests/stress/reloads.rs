// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Loading and unloading while the module is in use.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use kxo_device::{Device, SYSFS};
use kxo_testing::module::Loaded;
use kxo_vm_tests::sysfs::{try_set, WRITABLE};
use kxo_vm_tests::{raw, wait_until, Errno};

use crate::monkey::{random_call, scratch};
use crate::{amount, any, rng, seed, Stop};

#[test]
fn loads_and_unloads_under_traffic() {
    let stop = Stop::default();
    let [visits, writes] = [const { AtomicU64::new(0) }; 2];
    let pause = |ms: u32| thread::sleep(Duration::from_millis(ms.into()));
    thread::scope(|scope| {
        let (stop, visits, writes) = (&stop, &visits, &writes);
        for thread in 0..2 {
            // An open file holds the module, so these leave gaps in which `rmmod` can succeed.
            scope.spawn(move || {
                let (mut rng, mut scratch) = (rng(thread), scratch());
                while !stop.is_set() {
                    if let Ok(device) = Device::open() {
                        for _ in 0..rng.below(20) {
                            random_call(&device, &mut rng, &mut scratch);
                        }
                        visits.fetch_add(1, Ordering::Relaxed);
                    }
                    pause(rng.below(100));
                }
            });
            // An open sysfs file doesn't hold it, so these run straight into the unload.
            scope.spawn(move || {
                let mut rng = rng(10 + thread);
                while !stop.is_set() {
                    let _ = std::fs::read(format!("{SYSFS}/boards"));
                    match try_set(any(&mut rng, &WRITABLE), any(&mut rng, &["0", "1", "3"])) {
                        Ok(()) => drop(writes.fetch_add(1, Ordering::Relaxed)),
                        Err(Errno::EINVAL | Errno::ERANGE | Errno::ENODEV) => {}
                        Err(Errno::ENOENT | Errno::EACCES) => pause(1),
                        Err(other) => panic!("{other}"),
                    }
                }
            });
        }

        stop.after(|| {
            let mut rng = rng(20);
            for _ in 0..amount(15, 200) {
                let (tables, tick) = (any(&mut rng, &[1, 3, 256]), rng.below(2));
                let player = any(&mut rng, &["mcts", "uct"]);
                let _module = Loaded::new(&format!(
                    "tables={tables} tick_ms={tick} player_o={player} seed={}",
                    seed()
                ));
                let counts = || [visits, writes].map(|count| count.load(Ordering::Relaxed));
                let before = counts();
                wait_until("there is traffic", || {
                    counts().iter().zip(before).all(|(&a, b)| a > b)
                });
            }
        });
    });
}

#[test]
fn the_node_opens_from_the_moment_that_it_appears() {
    for _ in 0..amount(5, 50) {
        thread::scope(|scope| {
            let opener = scope.spawn(|| loop {
                match raw::open_blocking() {
                    Err(Errno::ENOENT) => {}
                    result => break result.map(drop),
                }
            });
            let _module = Loaded::new("flags=7");
            assert_eq!(opener.join().unwrap(), Ok(()));
        });
    }
}
