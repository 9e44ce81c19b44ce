// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The learner, between the module, the client and a file.

use std::fs;

use kxo_core::engine::{Player, Rules, Side};
use kxo_device::Device;
use kxo_rl::Learner;
use kxo_testing::module::Loaded;
use kxo_testing::pty::*;
use kxo_testing::wait_until;
use nix::sys::signal::Signal;

use crate::{stats, table, wait_for_games, write, XO_USER};

const RULES: Rules = Rules::FOUR_BY_THREE;

fn module_learner() -> Learner {
    Learner::from_module(&Device::open_read_only().unwrap()).unwrap()
}

fn trained(games: u64, seed: u64) -> Learner {
    let mut learner = Learner::default();
    (0..games).for_each(|_| learner.train(RULES, seed));
    learner
}

#[test]
fn the_weights_survive_rmmod_in_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights");
    let rl = |action: &str| XO_USER.command(&format!("rl {action} {}", path.display()));

    let module = Loaded::new("tick_ms=0 player_o=rl player_x=rl");
    wait_until(|| stats().games > 100);
    write("learning", "0");
    let learnt = module_learner();
    assert!(learnt.games(RULES) >= 100 && rl("save").status().unwrap().success());
    drop(module);

    let _module = Loaded::new("flags=7");
    assert!(rl("load").status().unwrap().success());
    assert_eq!(module_learner(), learnt);
    let score = XO_USER.stdout("rl score --goal 3");
    assert!(score.ends_with(&format!(" after {} games\n", learnt.games(RULES))));

    fs::write(&path, &Learner::default().to_bytes()[..1000]).unwrap();
    let refusal = rl("load").output().unwrap();
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("cut short"));
    assert_eq!((refusal.status.code(), module_learner()), (Some(1), learnt));

    XO_USER.stdout("rl reset");
    assert_eq!(module_learner(), Learner::default());
}

#[test]
fn ctrl_r_changes_nothing_in_the_course_of_learning() {
    let _module = Loaded::new("tick_ms=1 player_o=rl player_x=rl seed=8");
    let device = Device::open_read_only().unwrap();
    let kernel_moves = || device.player_stats(Player::Rl as u32).unwrap().searches;
    let mut pty = XO_USER.screen("");
    pty.wait_for("rl: results thrown away");
    for place in ["client", "kernel", "client"] {
        pty.send(CTRL_R);
        pty.wait_for(&format!("AIs in the {place}"));
        wait_for_games(&mut pty, 2);
        let before = kernel_moves();
        wait_for_games(&mut pty, 10);
        assert_eq!(kernel_moves() == before, place == "client");
    }
    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success());

    // No game was missed or learnt from twice, and none was played by stale weights.
    wait_until(|| table(0).game.id != 0);
    assert_eq!(module_learner(), trained(stats().games, 8));
}

#[test]
fn the_client_follows_a_load_and_a_freeze_while_its_ais_play() {
    let _module = Loaded::new("tick_ms=1 player_o=rl player_x=random");
    let mut pty = XO_USER.screen("");
    pty.send(CTRL_R);
    pty.wait_for("AIs in the client");
    wait_for_games(&mut pty, 3);

    let loaded = trained(2000, 1);
    write("learning", "0");
    loaded.put_in_module(&Device::open().unwrap()).unwrap();
    pty.wait_for("after 2000 games");
    wait_for_games(&mut pty, 10);
    assert_eq!(module_learner(), loaded);

    write("learning", "1");
    pty.wait_until("more games to be learnt from", |_| {
        module_learner().games(RULES) > 2000
    });
    assert!(pty.text().contains("AIs in the client"));
}

#[test]
fn every_game_is_learnt_from_once_whatever_clients_come_and_go() {
    let _module = Loaded::new("tables=2 tick_ms=0 player_o=rl player_x=rl");
    let holder = Device::open().unwrap();
    for side in Side::BOTH {
        holder.sit(1, side, Player::Rl as u8).unwrap();
    }
    let mut pty = XO_USER.screen("");
    pty.send(CTRL_R);
    pty.wait_until("the client to sit", |_| table(0).seat != [0; 2]);
    let number = table(0).number;
    pty.wait_until("the client's games", |_| table(0).number > number + 3);
    // Only now is it sure to have tried table 1's seats too. From here the kernel plays there.
    drop(holder);
    pty.signal(Signal::SIGSTOP);
    wait_for_games(&mut pty, 100);
    pty.signal(Signal::SIGCONT);
    let number = table(0).number;
    pty.wait_until("the client to go on", |_| table(0).number > number + 3);
    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success());

    write("resume", "0");
    let learner = Device::open_read_only().unwrap().learner().unwrap();
    assert_eq!(learner.games, [stats().games, 0]);
    // Only a replacement could undo an `rl load`, or change the weights while `learning` is 0.
    assert_eq!(learner.replacements, 0);
}
