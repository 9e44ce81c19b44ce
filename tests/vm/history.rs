// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The history ioctl, and what decides a game.

use kxo_core::uapi::{Game, HISTORY_GAMES, NOBODY};
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::check_game;
use kxo_vm_tests::sysfs::{number, set};
use kxo_vm_tests::{open, wait_for_games, wait_until};

fn ids(games: &[Game]) -> Vec<u64> {
    games.iter().map(|game| game.id).collect()
}

#[test]
fn games_come_oldest_first_after_the_ring_has_wrapped() {
    let _module = Loaded::new("flags=6 tables=5 tick_ms=0 goal=4 seed=6");
    set("player_o", "random");
    set("player_x", "random");
    set("end", "0");
    wait_for_games(HISTORY_GAMES as u64 + 500);
    set("resume", "0");

    let (device, newest) = (open(), number("games"));
    let games = device.history(0, HISTORY_GAMES).unwrap();
    assert!(ids(&games).into_iter().eq(newest - 4095..=newest));
    for game in &games {
        check_game(game);
    }
    // The games that a four-bit length, or a move list that ends at 0, would get wrong.
    assert!(games.iter().any(|g| g.n_moves == 16 && g.result == NOBODY));
    assert!(games.iter().any(|g| g.n_moves == 16 && g.result != NOBODY));
    assert!(games.iter().any(|g| g.moves >> (4 * (g.n_moves - 1)) == 0));

    assert_eq!(
        ids(&device.history(newest - 3, 2).unwrap()),
        [newest - 2, newest - 1]
    );
    assert_eq!(ids(&device.history(newest - 1, 50).unwrap()), [newest]);
    for (after, room) in [(newest, 50), (u64::MAX, 50), (0, 0)] {
        assert_eq!(device.history(after, room).unwrap(), []);
    }
}

#[test]
fn a_record_tells_who_started_and_with_what_settings() {
    let _module = Loaded::new("tick_ms=1 opening=2 seed=7");
    wait_for_games(6);
    for (game, first) in open().history(0, 6).unwrap().iter().zip([0, 1].repeat(3)) {
        assert_eq!(
            (game.table, game.goal, game.opening, game.player),
            (0, 3, 2, [0, 1])
        );
        // After two random moves the starter can still force a win, and the engines are exact.
        assert_eq!((game.first, game.result), (first, first));
    }
}

#[test]
fn a_seed_fixes_each_tables_games_whatever_the_timing() {
    let first_games = |parameters: &str| {
        let _module = Loaded::new(&format!("flags=7 {parameters}"));
        let device = open();
        set("end", "0");
        let (mut games, mut after) = (Vec::new(), 0);
        wait_until("table 1 has played five games", || {
            // Freezing discards searches in mid-flight. It also keeps the ring from wrapping.
            set("resume", "0");
            for game in device.history(after, HISTORY_GAMES).unwrap() {
                assert_eq!(game.id, after + 1);
                after = game.id;
                games.extend((game.table == 1).then_some((game.moves, game.n_moves)));
            }
            set("resume", "1");
            games.len() >= 5
        });
        games[..5].to_vec()
    };
    let games = first_games("seed=8 tables=2 tick_ms=1");
    assert_eq!(games, first_games("seed=8 tables=9 tick_ms=2"));
    assert_ne!(games, first_games("seed=9 tables=2 tick_ms=1"));
}
