// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Random calls, good and bad, from several threads.

use std::time::Duration;
use std::{fs, thread};

use kxo_core::engine::rl::WEIGHT_COUNT;
use kxo_core::engine::Rng;
use kxo_core::uapi::{ioctl, Event, HISTORY_GAMES};
use kxo_device::{Device, SYSFS};
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::{check_game, first_empty};
use kxo_vm_tests::sysfs::{set, try_set, READ_ONLY, WRITABLE};
use kxo_vm_tests::{errno, open, raw, wait_until, Errno};

use crate::{amount, any, rng, seed};

const TEXTS: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "4",
    "7",
    "on",
    "off",
    "random",
    "mcts",
    "negamax",
    "uct",
    "rl",
    "1 1 0",
    "-1",
    "0x",
    "99999999999999999999",
    "\0",
    "\n",
    "\u{feff}1",
];

/// Mostly small numbers, which fields accept, and sometimes the extremes.
fn word(rng: &mut Rng) -> u32 {
    let wild = rng.next_u64() as u32;
    any(rng, &[0, 0, 0, 0, 0, 1, 1, 2, 3, 4, 256, u32::MAX, wild])
}

fn random_ioctl(device: &Device, rng: &mut Rng, scratch: &mut [u8]) -> Result<(), Errno> {
    let wild = 0xb900 | rng.next_u64() as u32 & 0xffff_00ff;
    let known = any(rng, &raw::commands());
    let command = any(rng, &[known, known, known, known, ioctl::STEP, wild]);
    let mut record = [0; 64].map(|_: u32| word(rng));
    if command == ioctl::HISTORY {
        let good = scratch.as_mut_ptr().expose_provenance();
        let games = any(rng, &[good, good + 1, 0, raw::KERNEL]) as u64;
        [record[2], record[3]] = [games as u32, (games >> 32) as u32];
    }
    if matches!(command, ioctl::GET_WEIGHTS | ioctl::SET_WEIGHTS) {
        let good = scratch.as_mut_ptr().expose_provenance();
        let weights = any(rng, &[good, good + 1, 0, raw::KERNEL]) as u64;
        [record[4], record[5]] = [weights as u32, (weights >> 32) as u32];
        record[6] = any(rng, &[record[6], WEIGHT_COUNT as u32]);
    }
    // SAFETY: `record` is larger than any argument. The only address in it is unmapped, or is in
    // `scratch` with room for the whole history or all the weights.
    unsafe {
        match rng.below(8) {
            0 => raw::ioctl_at(device, command, any(rng, &[0, raw::UNMAPPED, raw::KERNEL])),
            _ => raw::ioctl(device, command, record).map(drop),
        }
    }
}

/// One random call. Whatever it is, its error must be a documented one.
pub fn random_call(device: &Device, rng: &mut Rng, scratch: &mut [u8]) {
    let good = scratch.as_mut_ptr().expose_provenance();
    let address = any(rng, &[good, good, good + 3, 0, raw::UNMAPPED, raw::KERNEL]);
    let len = any(rng, &[0, 1, 7, 8, 8, 9, 64, 4097, 1 << 16]);
    let result = match rng.below(10) {
        // SAFETY: The address is unmapped, or is in `scratch` with room for `len` bytes.
        0 => unsafe { raw::read_at(device, address, len) }.map(drop),
        1 => raw::write_at(device, address, len).map(drop),
        2 => {
            let [board, table, side, cell] = [(); 4].map(|()| word(rng));
            let event = Event {
                board,
                table: table as u8,
                kind: 1,
                side: side as u8,
                cell: cell as u8,
            };
            errno(device.play(event))
        }
        3 => {
            let turns = device
                .events()
                .unwrap()
                .into_iter()
                .filter(|e| e.kind == Event::TURN);
            errno(
                turns
                    .take(8)
                    .try_for_each(|t| device.play(t.answer(first_empty(t.board)))),
            )
        }
        4 => errno(device.wait(Duration::ZERO)).map(drop),
        5 => try_set(any(rng, &WRITABLE), any(rng, TEXTS)),
        6 => errno(fs::read(format!("{SYSFS}/{}", any(rng, &READ_ONLY)))).map(drop),
        _ => random_ioctl(device, rng, scratch),
    };
    use Errno::{EAGAIN, EBADF, EBUSY, EFAULT, EINVAL, ENOTTY, EPERM, ERANGE, ESTALE};
    if let Err(errno) = result {
        let documented = [
            EAGAIN, EBADF, EBUSY, EFAULT, EINVAL, ENOTTY, EPERM, ERANGE, ESTALE,
        ];
        assert!(documented.contains(&errno), "{errno}");
    }
}

/// Room for anything that a call can write.
pub fn scratch() -> Vec<u8> {
    vec![0; (HISTORY_GAMES * 32).max(WEIGHT_COUNT * 2) + 8]
}

#[test]
fn the_games_survive_random_calls() {
    let _module = Loaded::new(&format!(
        "tables=5 tick_ms=0 mcts_iterations=50 seed={}",
        seed()
    ));
    let shared = open();
    thread::scope(|scope| {
        for thread in 0..6 {
            let shared = &shared;
            scope.spawn(move || {
                let (mut rng, mut scratch, mut own) = (rng(thread), scratch(), open());
                for _ in 0..amount(1500, 25_000) {
                    match rng.below(200) {
                        0 => own = Device::open_read_only().unwrap(),
                        1..4 => own = open(),
                        4..100 => random_call(shared, &mut rng, &mut scratch),
                        _ => random_call(&own, &mut rng, &mut scratch),
                    }
                }
            });
        }
    });
    drop(shared);

    set("tick_ms", "0");
    set("flags", "3");
    let device = open();
    let numbers = || [0, 1, 2, 3, 4].map(|table| device.table(table).unwrap().number);
    let before = numbers();
    wait_until("every table plays on", || {
        numbers()
            .iter()
            .zip(before)
            .all(|(&now, then)| now > then + 1)
    });
    assert_eq!(device.stats().unwrap().open_files, 1);
    for game in device.history(0, HISTORY_GAMES).unwrap() {
        check_game(&game);
    }
}
