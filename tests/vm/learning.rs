// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The player `rl`, and its weights.

use kxo_core::engine::rl::{Policy, GAMES, WEIGHT_COUNT};
use kxo_core::engine::search::Request;
use kxo_core::engine::{MoveList, Player, Position, Rng, Rules, Side};
use kxo_core::uapi::{ioctl, Event, Game, WeightsRequest, HISTORY_GAMES, PLAYER_OTHER};
use kxo_device::Device;
use kxo_rl::Learner;
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::first_empty;
use kxo_vm_tests::sysfs::{get, number, set};
use kxo_vm_tests::{errno, next_events, open, raw, wait_for_games, wait_until, Errno, SELF_PLAY};
use nix::sys::mman::{mmap_anonymous, mprotect, MapFlags, ProtFlags};

fn module_learner() -> Learner {
    Learner::from_module(&Device::open_read_only().unwrap()).unwrap()
}

fn trained(rules: Rules, games: u64, seed: u64) -> Learner {
    let mut learner = Learner::default();
    (0..games).for_each(|_| learner.train(rules, seed));
    learner
}

/// Freezes the games once there are `count`, and checks that each has been learnt from.
fn learn_from(count: u64) -> Vec<Game> {
    wait_for_games(count);
    set("resume", "0");
    let device = open();
    let learnt: u64 = device.learner().unwrap().games.iter().sum();
    assert_eq!(learnt, number("games"));
    device.history(0, HISTORY_GAMES).unwrap()
}

fn moves(game: &Game) -> MoveList {
    MoveList::from_bits(game.moves, game.n_moves)
}

/// How many of `rl`'s moves in `games` are not the one that `learner` likes best.
fn departures(games: &[Game], learner: &Learner) -> usize {
    let mut count = 0;
    for game in games {
        let first = Side::from_number(game.first.into()).unwrap();
        let mut position = Position::new(Rules::new(4, game.goal).unwrap(), first);
        for (ply, cell) in (0..).zip(moves(game).iter()) {
            let is_rl = game.player[position.to_move().index()] == Player::Rl as u8;
            let is_best = |seed| learner.choose(&position, Policy::Greedy, seed) == Some(cell);
            count += usize::from(is_rl && ply >= game.opening && !(0..200).any(is_best));
            position = position.play(cell).unwrap();
        }
    }
    count
}

#[test]
fn with_one_table_a_seed_fixes_what_is_learnt() {
    for rules in GAMES {
        let _module = Loaded::new(&format!("{SELF_PLAY} goal={} seed=31", rules.goal()));
        learn_from(300);
        assert_eq!(module_learner(), trained(rules, number("games"), 31));
    }
}

#[test]
fn with_many_tables_every_game_is_learnt_from_once() {
    let _module = Loaded::new(&format!("{SELF_PLAY} tables=16 seed=32"));
    learn_from(1000);
    assert_eq!(open().learner().unwrap().games, [number("games"), 0]);
}

#[test]
fn against_another_player_it_plays_its_best_and_learns_from_wins_and_losses() {
    let _module = Loaded::new("tick_ms=1 player_o=random player_x=rl seed=33");
    let games = learn_from(40);
    let mut expected = Learner::default();
    for game in &games {
        assert_eq!(departures(&[*game], &expected), 0);
        expected.learn(GAMES[0], moves(game));
    }
    assert!(number("wins_o") > 0 && number("wins_x") > 0);
    assert_eq!(module_learner(), expected);
}

#[test]
fn it_learns_from_every_game_that_it_plays_also_from_a_seat() {
    let _module = Loaded::new("flags=7 tick_ms=1 player_o=random player_x=rl goal=4 seed=34");
    let device = open();
    let play_a_game = || {
        set("end", "0");
        loop {
            for event in next_events(&device) {
                if event.kind == Event::TURN {
                    set("end", "1");
                    device.play(event.answer(first_empty(event.board))).unwrap();
                } else if matches!(event.kind, Event::WIN | Event::DRAW) {
                    return;
                }
            }
        }
    };
    device.sit(0, Side::O, PLAYER_OTHER).unwrap();
    let o_moved_last = |game: &Game| (game.first + game.n_moves) % 2 == 1;
    while !device.history(0, 100).unwrap().iter().any(o_moved_last) {
        play_a_game();
    }
    learn_from(1);
    let mut expected = module_learner();

    set("resume", "1");
    device.sit(0, Side::X, Player::Rl as u8).unwrap();
    play_a_game();
    expected.learn(GAMES[1], moves(&device.table(0).unwrap().game));
    assert_eq!(module_learner(), expected);

    // A person has taken its place.
    device.sit(0, Side::X, PLAYER_OTHER).unwrap();
    play_a_game();
    assert_eq!(module_learner(), expected);
}

#[test]
fn frozen_weights_stay_and_give_the_same_best_moves_every_time() {
    let learner = trained(GAMES[0], 500, 1);
    let play = || {
        let _module = Loaded::new(&format!("{SELF_PLAY} flags=7 tick_ms=1 seed=35"));
        assert_eq!(get("learning"), "1");
        set("learning", "off");
        learner.put_in_module(&open()).unwrap();
        set("end", "0");
        wait_for_games(20);
        assert_eq!(module_learner(), learner);
        assert_eq!(open().learner().unwrap().learning, 0);
        let games = open().history(0, 20).unwrap();
        assert_eq!(departures(&games, &learner), 0);
        Vec::from_iter(games.iter().map(moves))
    };
    assert_eq!(play(), play());
}

#[test]
fn the_search_ioctl_plays_by_the_modules_weights() {
    let _module = Loaded::new("flags=7");
    let (device, learner) = (open(), trained(GAMES[1], 500, 1));
    learner.put_in_module(&device).unwrap();
    let mut position = Position::new(GAMES[1], Side::O);
    while let Some(cell) = learner.choose(&position, Policy::Greedy, 1) {
        let request = Request {
            position,
            player: Player::Rl,
            iterations: 1,
            depth: 1,
            seed: 1,
        };
        assert_eq!(device.search(&request).unwrap().cell, cell.nibble());
        position = position.play(cell).unwrap();
    }
}

#[test]
fn learning_counts_towards_the_load() {
    let _module = Loaded::new(&format!("{SELF_PLAY} seed=36"));
    wait_until("rl has a load", || !get("load_rl").starts_with("0.000000"));
    // Thinking time is that of the searches alone, rounded down for each side of each game.
    let games = learn_from(100);
    let thinking_us = games.iter().flat_map(|game| game.think_us).map(u64::from);
    let mean_us = thinking_us.sum::<u64>() / games.len() as u64 + 2;
    let charged_ns = open().player_stats(Player::Rl as u32).unwrap().search_ns;
    assert!(charged_ns / number("games") > 1000 * mean_us);
}

#[test]
fn a_refused_load_changes_nothing() {
    let _module = Loaded::new("flags=7");
    let (device, learner) = (open(), trained(GAMES[0], 50, 1));
    learner.put_in_module(&device).unwrap();

    let read_only = Device::open_read_only().unwrap();
    let refusal = Learner::default().put_in_module(&read_only);
    assert_eq!(errno(refusal), Err(Errno::EBADF));

    // Room for the weights, of which only the first half can be used.
    let (half, private) = (64 << 10, MapFlags::MAP_PRIVATE);
    let len = (4 * half).try_into().unwrap();
    // SAFETY: The mapping is new, and nothing else refers to it.
    let start = unsafe {
        let start = mmap_anonymous(None, len, ProtFlags::PROT_NONE, private).unwrap();
        mprotect(start, half, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE).unwrap();
        start.as_ptr().expose_provenance()
    };
    let all = WEIGHT_COUNT as u32;
    for command in [ioctl::SET_WEIGHTS, ioctl::GET_WEIGHTS] {
        for (address, count, reserved, expected) in [
            (start, all, 0, Errno::EFAULT),
            (raw::UNMAPPED, all, 0, Errno::EFAULT),
            (raw::KERNEL, all, 0, Errno::EFAULT),
            (start, 0, 0, Errno::EINVAL),
            (start, all - 1, 0, Errno::EINVAL),
            (start, u32::MAX, 0, Errno::EINVAL),
            (start, all, 1, Errno::EINVAL),
        ] {
            let request = WeightsRequest {
                games: [7, 7],
                weights: address as u64,
                count,
                reserved,
            };
            // SAFETY: The address is unmapped, or that of the mapping above.
            let result = unsafe { raw::ioctl(&device, command, request) };
            assert_eq!(result, Err(expected));
        }
    }
    assert_eq!(module_learner(), learner);
    assert_eq!(device.learner().unwrap().replacements, 1);
}

/// An overflow would be a panic in the kernel.
#[test]
fn extreme_weights_and_counts_overflow_nothing() {
    let _module = Loaded::new(&format!("{SELF_PLAY} tables=2 seed=37"));
    let (device, mut rng) = (open(), Rng::new(1));
    for choices in [[i16::MAX; 2], [i16::MIN; 2], [i16::MIN, i16::MAX]] {
        let weights = [(); WEIGHT_COUNT].map(|()| choices[rng.below(2) as usize]);
        device.set_weights(&weights, [u64::MAX - 1; 2]).unwrap();
        wait_for_games(number("games") + 100);
        assert_eq!(device.learner().unwrap().games, [u64::MAX, u64::MAX - 1]);
    }
}
