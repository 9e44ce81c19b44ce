// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The output for scripts, and the manual's examples.

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use kxo_testing::console;
use kxo_testing::module::Loaded;
use serde_json::{json, Value};

use crate::{read, write, XO_USER};

/// Starts the client on games that wait for a flag, and reads its remark about that.
fn waiting(args: &str, remark: &str) -> Child {
    let mut command = XO_USER.command(args);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(child.stderr.as_mut().unwrap())
        .lines()
        .next();
    assert!(line.unwrap().unwrap().contains(remark));
    child
}

fn finish(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// One table's games without their ids, which depend on how the tables interleave.
fn games_at(table: u8, text: &str) -> Vec<[&str; 2]> {
    let lines: Vec<_> = text.lines().collect();
    let label = format!(", table {table}: ");
    let games = lines.chunks(2);
    games
        .filter_map(|game| Some([game[0].split_once(&label)?.1, game[1]]))
        .collect()
}

#[test]
fn without_the_module_it_says_what_to_type() {
    for args in ["", "--json", "history", "play"] {
        let output = XO_USER.command(args).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(message.contains("not loaded") && message.contains("xo-user --user"));
    }
}

#[test]
fn user_plays_the_very_games_of_the_module() {
    for (games, settings) in [
        (30, "seed=1 tables=3"),
        (
            12,
            "seed=2 tables=3 goal=4 opening=2 mcts_iterations=500 negamax_depth=5",
        ),
        // Full strength on a board where the searches are long.
        (1, "seed=3 tables=1 goal=4 opening=4"),
    ] {
        let _module = Loaded::new(&format!("flags=7 tick_ms=1 {settings}"));
        let follower = waiting(&format!("--games {games}"), "no new game starts");
        write("end", "0");
        let kernel = finish(follower);
        write("resume", "0");

        let flags = format!("--{}", settings.replace('_', "-").replace(' ', " --"));
        let user = XO_USER.stdout(&format!("history --user --games {games} {flags}"));
        let mut compared = 0;
        for table in 0..3 {
            for (kernel, user) in games_at(table, &kernel).iter().zip(games_at(table, &user)) {
                assert_eq!(*kernel, user, "{settings}");
                compared += 1;
            }
        }
        assert!(2 * compared > games, "{settings}");
    }
}

#[test]
fn scripted_output_changes_nothing_and_sees_games_with_the_display_off() {
    let _module = Loaded::new("flags=6 tick_ms=1");
    let follower = waiting("--games 3", "echo 0 > /sys/class/kxo/kxo/end");
    assert_eq!(XO_USER.stdout("history"), "");
    assert_eq!(read("flags"), "0x6");
    write("end", "0");
    let games = finish(follower);
    write("resume", "0");
    assert_eq!(games.lines().count(), 6);
    assert!(XO_USER.stdout("history").starts_with(&games));
    assert_eq!(read("flags"), "0x0");
}

#[test]
fn json_has_the_events_of_the_module() {
    let _module = Loaded::new("flags=7 tick_ms=1 seed=1");
    let follower = waiting("--json --games 2", "no new game starts");
    write("end", "0");
    let parse = |text: String| -> Vec<Value> {
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let kernel = parse(finish(follower));
    let user = parse(XO_USER.stdout("--user --json --games 2 --tick-ms 0 --seed 1"));
    let config = |end| json!({"event": "config", "display": true, "resume": true, "end": end});
    assert_eq!(kernel[..3], [config(true), user[1].clone(), config(false)]);
    assert_eq!(kernel[3..], user[2..]);
}

#[test]
fn history_is_oldest_first_after_the_ring_has_wrapped() {
    let _module = Loaded::new("tables=16 tick_ms=0 opening=4");
    write("player_o", "random");
    write("player_x", "random");
    let mut games = 0;
    while games < 4200 {
        XO_USER.stdout("--games 500");
        games = read("games").parse().unwrap();
    }
    write("resume", "0");
    let newest: u64 = read("games").parse().unwrap();
    let ids = |args| -> Vec<u64> {
        let id = |line: &str| line.strip_prefix("Game ")?.split_once(',')?.0.parse().ok();
        XO_USER.stdout(args).lines().filter_map(id).collect()
    };
    assert_eq!(ids("history"), Vec::from_iter(newest - 4095..=newest));
    assert_eq!(ids("history --games 2"), [newest - 1, newest]);
    let sgf = kxo_sgf::parse(XO_USER.stdout("history --sgf --games 2").as_bytes()).unwrap();
    assert!(sgf[1].info.name.starts_with(&format!("Game {newest},")));
}

#[test]
fn the_examples_print_what_the_manual_shows() {
    for block in console::blocks(true) {
        let _module = Loaded::new("seed=1");
        console::run(block, &env::var_os("PATH").unwrap());
    }
}
