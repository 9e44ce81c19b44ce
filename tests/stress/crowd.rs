// SPDX-License-Identifier: GPL-2.0 OR MIT

//! 256 tables flat out, with 64 readers of every temper.

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use kxo_core::uapi::{HISTORY_GAMES, NOBODY};
use kxo_device::{Device, PATH};
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::{check_game, Replay};
use kxo_vm_tests::sysfs::{get, set};
use kxo_vm_tests::{open, wait_for_games, wait_until};

use crate::{amount, rng, seed, Stop};

/// Reads until the games are over and nothing is left, resting for up to `nap_ms` between reads.
fn follow(device: &Device, over: &Stop, reader: u64, nap_ms: Option<u32>) -> Replay {
    let mut rng = rng(reader);
    let mut replay = Replay::new(256);
    loop {
        let last_round = over.is_set();
        if !last_round {
            let nap = nap_ms.map_or(100, |most| rng.below(most));
            thread::sleep(Duration::from_millis(nap.into()));
            if nap_ms.is_none() {
                continue;
            }
        }
        if device.wait(Duration::from_millis(20)).unwrap() {
            replay.follow(&device.events().unwrap());
        } else if last_round {
            return replay;
        }
    }
}

#[test]
fn every_reader_sees_legal_games_and_can_account_for_every_event() {
    let _module = Loaded::new(&format!("flags=7 tables=256 tick_ms=0 seed={}", seed()));
    // 8 keen readers, 32 slow ones and 16 that stall until the end. 8 more get killed.
    let naps = [[Some(1); 8].as_slice(), &[Some(1500); 32], &[None; 16]].concat();
    let devices: Vec<_> = naps.iter().map(|_| open()).collect();
    let device = &devices[0];
    let over = Stop::default();
    let games = amount(3000, 40_000);

    let replays: Vec<Replay> = thread::scope(|scope| {
        let over = &over;
        let readers: Vec<_> = (0..)
            .zip(devices.iter().zip(&naps))
            .map(|(n, (device, &nap))| scope.spawn(move || follow(device, over, n, nap)))
            .collect();
        over.after(|| {
            let cat = || {
                Command::new("cat")
                    .arg(PATH)
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap()
            };
            let victims = [(); 8].map(|()| cat());
            wait_until("all are there", || device.stats().unwrap().open_files == 64);
            set("end", "0");
            for (nth, mut victim) in (1..).zip(victims) {
                wait_for_games(games * nth / 8);
                victim.kill().unwrap();
                victim.wait().unwrap();
            }
            // A shell still gets its turn.
            let shell = Command::new("sh")
                .args(["-c", "echo 1 >/sys/class/kxo/kxo/end"])
                .status();
            assert!(shell.unwrap().success());
            let finished = |table| device.table(table).unwrap().to_move == NOBODY;
            wait_until("all games end", || (0..=255).all(finished));
        });
        readers.into_iter().map(|r| r.join().unwrap()).collect()
    });

    let stats = device.stats().unwrap();
    assert_eq!(stats.open_files, 56);
    assert_eq!(stats.wins[0] + stats.wins[1] + stats.draws, stats.games);
    let started = (0..=255).map(|table| device.table(table).unwrap().number);
    assert!(started.clone().min() > Some(0), "a table was starved");
    assert_eq!(started.sum::<u64>(), stats.games);

    // Each game sent a SYNC, its moves and a result; each write to `end` sent a CONFIG.
    let sent = 2 * stats.games + stats.moves + 2;
    for (replay, nap) in replays.iter().zip(naps) {
        assert_eq!(replay.accounted, sent);
        assert_eq!(replay.boards(), get("boards"));
        assert!(nap.is_some() || replay.losts == 1);
        assert!(replay.losts > 0 || replay.results == [stats.wins[0], stats.wins[1], stats.draws]);
    }
    for game in device.history(0, HISTORY_GAMES).unwrap() {
        check_game(&game);
    }
}
