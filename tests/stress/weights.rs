// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Saving and loading the learner's weights in mid-game.

use std::thread;

use kxo_core::engine::rl::WEIGHT_COUNT;
use kxo_core::engine::Rules;
use kxo_core::uapi::HISTORY_GAMES;
use kxo_rl::Learner;
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::check_game;
use kxo_vm_tests::sysfs::{number, set};
use kxo_vm_tests::{open, wait_for_games, SELF_PLAY};

use crate::{amount, any, rng, seed, Stop};

#[test]
fn a_save_in_mid_training_has_the_weights_of_a_whole_number_of_games() {
    let _module = Loaded::new(&format!("{SELF_PLAY} seed={}", seed()));
    let device = open();
    let save = |_| {
        wait_for_games(number("games") + 2);
        Learner::from_module(&device).unwrap()
    };
    let saves = Vec::from_iter((0..amount(30, 300)).map(save));
    set("resume", "0");

    let (rules, mut expected) = (Rules::FOUR_BY_THREE, Learner::default());
    for save in saves {
        while expected.games(rules) < save.games(rules) {
            expected.train(rules, number("seed"));
        }
        assert_eq!(save, expected);
    }
}

#[test]
fn loads_in_mid_game_never_mix_and_the_games_stay_legal() {
    let _module = Loaded::new(&format!("{SELF_PLAY} tables=8 seed={}", seed()));
    let stop = Stop::default();
    thread::scope(|scope| {
        for thread in 0..2 {
            let stop = &stop;
            scope.spawn(move || {
                let (device, mut rng) = (open(), rng(thread));
                while !stop.is_set() {
                    let weight = any(&mut rng, &[i16::MIN, -1, 0, 1, 4096, i16::MAX]);
                    let games = [0, weight as u64];
                    device.set_weights(&[weight; WEIGHT_COUNT], games).unwrap();
                    set("learning", any(&mut rng, &["0", "1", "1"]));
                }
            });
        }
        stop.after(|| {
            let (device, mut weights) = (open(), [0; WEIGHT_COUNT]);
            for _ in 0..amount(30, 500) {
                wait_for_games(number("games") + 2);
                // The games have goal 3, so goal 4 keeps what one load gave it.
                let [_, games] = device.get_weights(&mut weights).unwrap();
                let goal_4 = &weights[WEIGHT_COUNT / 2..];
                assert!(goal_4.iter().all(|&weight| weight as u64 == games));
            }
        });
    });
    assert!(open().learner().unwrap().replacements > 0);
    for game in open().history(0, HISTORY_GAMES).unwrap() {
        check_game(&game);
    }
}
