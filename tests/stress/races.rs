// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Flags and seats, fought over.

use std::os::fd::AsFd;
use std::process::Command;
use std::thread;
use std::time::Duration;

use kxo_core::engine::Side;
use kxo_core::uapi::{Event, DISPLAY, END, FROM_USER, HISTORY_GAMES, RESUME};
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::{check_game, first_empty, Replay};
use kxo_vm_tests::sysfs::set;
use kxo_vm_tests::{errno, open, wait_until, Errno};

use crate::{amount, any, rng, seed, Stop};

#[test]
fn no_flag_update_is_lost() {
    let _module = Loaded::new("tables=8 tick_ms=0");
    thread::scope(|scope| {
        for (name, flag) in [("display", DISPLAY), ("resume", RESUME), ("end", END)] {
            // Each thread owns one flag, so it must always find that flag as it left it.
            scope.spawn(move || {
                let (device, mut rng) = (open(), rng(flag.into()));
                for _ in 0..amount(1000, 15_000) {
                    let value = any(&mut rng, &[0, flag]);
                    match rng.below(4) {
                        0 => set(name, if value == 0 { "0" } else { "1" }),
                        _ => device.change_flags(value, flag - value).unwrap(),
                    }
                    assert_eq!(device.stats().unwrap().flags & flag, value);
                }
            });
        }
    });
}

/// Takes a random seat, answers a few TURNs, and gives the seat up in one of three ways.
fn visit(rng: &mut kxo_core::engine::Rng) {
    let device = open();
    let (table, side) = (rng.below(4) as u8, any(rng, &Side::BOTH));
    match errno(device.sit(table, side, 3)) {
        Err(Errno::EBUSY) => return,
        result => result.unwrap(),
    }
    for _ in 0..rng.below(6) {
        device.wait(Duration::from_millis(20)).unwrap();
        for turn in device
            .events()
            .unwrap()
            .iter()
            .filter(|e| e.kind == Event::TURN)
        {
            let played = errno(device.play(turn.answer(first_empty(turn.board))));
            assert!(matches!(played, Ok(()) | Err(Errno::ESTALE)), "{played:?}");
        }
    }
    match rng.below(30) {
        0 => {
            let file = device.as_fd().try_clone_to_owned().unwrap();
            let mut holder = Command::new("sleep")
                .arg("1000")
                .stdin(file)
                .spawn()
                .unwrap();
            drop(device);
            holder.kill().unwrap();
            holder.wait().unwrap();
        }
        1..15 => device.leave(table, side).unwrap(),
        _ => drop(device),
    }
}

#[test]
fn seats_change_hands_in_mid_move_and_a_watcher_sees_no_break() {
    let _module = Loaded::new(&format!(
        "tables=4 tick_ms=1 goal=4 player_o=uct mcts_iterations=3000 negamax_depth=3 seed={}",
        seed()
    ));
    let (watcher, stop) = (open(), Stop::default());
    let mut replay = Replay::new(4);
    thread::scope(|scope| {
        for visitor in 0..4 {
            let stop = &stop;
            scope.spawn(move || {
                let mut rng = rng(visitor);
                while !stop.is_set() {
                    visit(&mut rng);
                }
            });
        }
        stop.after(|| {
            for games in 1..amount(40, 600) {
                wait_until("a game ends", || {
                    replay.follow(&watcher.events().unwrap());
                    replay.games() >= games
                });
                watcher.change_flags(0, RESUME).unwrap();
                watcher.change_flags(RESUME, 0).unwrap();
            }
        });
    });

    for table in 0..4 {
        let state = watcher.table(table).unwrap();
        assert_eq!(state.seat, [0, 0]);
        wait_until("the table plays on", || {
            watcher.table(table).unwrap().number > state.number
        });
    }
    let games = watcher.history(0, HISTORY_GAMES).unwrap();
    assert!(games
        .iter()
        .any(|game| game.player.contains(&(3 | FROM_USER))));
    for game in games {
        check_game(&game);
    }
}
