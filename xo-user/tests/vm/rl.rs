// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The learner, between the module, the client and a file.

use std::fs;

use kxo_core::engine::{Player, Rules};
use kxo_device::Device;
use kxo_rl::Learner;
use kxo_testing::module::Loaded;
use kxo_testing::pty::*;
use kxo_testing::wait_until;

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
fn ctrl_r_carries_the_learner_there_and_back_and_quitting_brings_it_back_too() {
    let _module = Loaded::new("tick_ms=1 player_o=rl player_x=rl seed=8");
    let device = Device::open_read_only().unwrap();
    let kernel_ns = || device.player_stats(Player::Rl as u32).unwrap().search_ns;
    let mut pty = XO_USER.screen("");
    pty.wait_for("rl: results thrown away");
    for place in ["client", "kernel", "client"] {
        if place == "client" {
            // A worker may still be learning from a game that has just ended.
            write("resume", "0");
            wait_until(|| module_learner().games(RULES) == stats().games);
        }
        pty.send(CTRL_R);
        pty.wait_for(&format!("AIs in the {place}"));
        write("resume", "1");
        wait_for_games(&mut pty, 2);
        let before = kernel_ns();
        wait_for_games(&mut pty, 10);
        assert_eq!(kernel_ns() == before, place == "client");
    }
    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success());

    // No game was missed or learnt from twice, and none was played by stale weights.
    wait_until(|| table(0).game.id != 0);
    wait_until(|| module_learner().games(RULES) == stats().games);
    assert_eq!(module_learner(), trained(stats().games, 8));
}

#[test]
fn the_client_follows_a_load_and_a_freeze_while_it_has_the_learner() {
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
    pty.wait_until("the weights to come back", |_| {
        module_learner().games(RULES) > 2000
    });
    assert!(pty.text().contains("AIs in the client"));
}
