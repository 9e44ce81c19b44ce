// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The output for scripts, from the real binary with `--user`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use kxo_core::engine::{Cell, Outcome, Position, Rules, Side};
use serde_json::{json, Value};

use crate::XO_USER;

/// What the client prints. It must succeed, and say nothing on standard error.
fn stdout(args: &str) -> String {
    let output = XO_USER.command(args).output().unwrap();
    let quiet_success = output.status.success() && output.stderr.is_empty();
    assert!(quiet_success, "{args}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn objects(args: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    stdout(args).lines().map(parse).collect()
}

fn side(name: &Value) -> Side {
    match name.as_str() {
        Some("O") => Side::O,
        Some("X") => Side::X,
        _ => panic!("{name} is no side"),
    }
}

fn cell(name: &Value) -> Cell {
    Cell::parse(name.as_str().unwrap()).unwrap()
}

#[test]
fn a_pipe_gets_each_game_as_history_prints_it() {
    let games = stdout("--user --seed 7 --tick-ms 0 --games 5");
    assert_eq!(games, stdout("history --user --seed 7 --games 5"));
    assert_eq!(games, stdout("--user history --seed 7 --games 5"));
    assert_eq!(games.matches("\nMoves: ").count(), 5);
    assert!(!games.contains('\x1b'));
}

#[test]
fn the_seed_decides_the_games_and_the_speed_does_not() {
    let games = |more| stdout(&format!("--user --games 4 {more}"));
    assert_eq!(
        games("--seed 16 --tick-ms 0"),
        games("--seed 0x10 --tick-ms 2")
    );
    assert_ne!(
        games("--seed 16 --tick-ms 0"),
        games("--seed 17 --tick-ms 0")
    );
    assert_ne!(games("--seed 0 --tick-ms 0"), games("--seed 0 --tick-ms 0"));
}

#[test]
fn the_events_replay_by_the_rules() {
    let events = objects("--user --json --seed 3 --tables 3 --tick-ms 0 --games 30 --goal 4 --player-o random --player-x RANDOM");
    let config = json!({"event": "config", "display": true, "resume": true, "end": false});
    assert_eq!(events[0], config);

    let mut tables = [None; 3];
    let mut outcomes = Vec::new();
    for event in &events[1..] {
        let table = &mut tables[event["table"].as_u64().unwrap() as usize];
        match event["event"].as_str().unwrap() {
            "sync" if event["to_move"].is_null() => continue,
            "sync" => *table = Some(Position::new(Rules::FOUR_BY_FOUR, side(&event["to_move"]))),
            "move" => {
                assert_eq!(table.unwrap().to_move(), side(&event["side"]));
                *table = Some(table.unwrap().play(cell(&event["cell"])).unwrap());
            }
            kind => {
                outcomes.push(match kind {
                    "draw" => Outcome::Draw,
                    _ => Outcome::Win(side(&event["side"])),
                });
                assert_eq!(table.unwrap().outcome().as_ref(), outcomes.last());
            }
        }
        let stone = |n| table.unwrap().stone_at(Cell::from_nibble(n));
        let board = (0..16).map(|n| stone(n).map_or(".".into(), |side| side.to_string()));
        assert_eq!(event["board"], board.collect::<String>());
    }
    assert_eq!(outcomes.len(), 30);
    assert!(outcomes.contains(&Outcome::Draw) && outcomes.contains(&Outcome::Win(Side::X)));
}

#[test]
fn json_and_sgf_hold_the_same_games() {
    let args = "history --user --seed 5 --games 12 --goal 4 --opening 2 --player-o random";
    let sgf = kxo_sgf::parse(stdout(&format!("{args} --sgf")).as_bytes()).unwrap();
    let games = objects(&format!("{args} --json"));
    assert_eq!((sgf.len(), games.len()), (12, 12));
    for (id, (sgf, game)) in (1..).zip(sgf.iter().zip(&games)) {
        assert_eq!([&game["id"], &game["goal"], &game["opening"]], [id, 4, 2]);
        assert_eq!(sgf.info.players, ["random", "negamax"]);
        assert_eq!(
            [&game["o"]["player"], &game["x"]["player"]],
            ["random", "negamax"]
        );
        assert_eq!(sgf.start().to_move(), side(&game["first"]));
        let moves = game["moves"].as_array().unwrap().iter().map(cell);
        assert!(moves.eq(sgf.moves().iter().flat_map(|played| played.cell)));
        let winner = sgf.info.ending.unwrap().winner();
        assert_eq!(json!(winner.map(|side| side.to_string())), game["winner"]);
    }
    assert!(sgf.iter().any(|game| game.moves().len() == 16));
    assert!(!stdout(&format!("{args} --sgf --gogui")).contains("GM["));
}

#[test]
fn games_stay_in_order_when_the_history_wraps() {
    let games =
        stdout("history --user --games 4200 --tables 8 --player-o random --player-x random");
    let ids = games
        .lines()
        .step_by(2)
        .map(|line| line.split([' ', ',']).nth(1).unwrap());
    assert!(ids.eq((1..=4200).map(|id| id.to_string())));
}

#[test]
fn a_closed_pipe_ends_it_quietly_even_while_nothing_happens() {
    for args in [
        "--user --tick-ms 0",
        "--user --json --tick-ms 10000",
        "history --user --sgf --games 999999",
    ] {
        let mut command = XO_USER.command(args);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
        assert!(first.is_some());
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{args}: {output:?}"
        );
    }
}

#[test]
fn mistakes_name_their_cause_and_have_their_status() {
    for (args, status, cause) in [
        ("--user --tables 257", 2, "it must be 1 to 256"),
        ("--user --tick-ms=-1", 2, "it must be 0 to 10000"),
        ("--user --tick-ms -1", 2, "it must be 0 to 10000"),
        ("--user --goal three", 2, "not a whole number"),
        ("--user --player-o me", 2, "mcts, negamax, random"),
        ("--user --games 0", 2, "--games"),
        ("--seed 1", 2, "--user"),
        ("history --json --sgf", 2, "cannot be used with"),
        ("play --size 5", 2, "--user"),
        ("play --user --size 9", 2, "it must be 3 to 8"),
        ("play --user --goal 5", 2, "on 4x4 it must be 3 to 4"),
        ("play --user", 1, "needs a terminal"),
        (
            "replay /no/such\x1b.sgf",
            1,
            r"xo-user: /no/such\u{1b}.sgf: ",
        ),
    ] {
        let output = XO_USER.command(args).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{args}: {message}");
        assert!(
            message.contains(cause) && output.stdout.is_empty(),
            "{args}: {message}"
        );
    }
}

#[test]
fn history_saves_a_file_for_each_game_in_a_folder() {
    let folder = crate::folder::Folder::new();
    let history = "history --user --seed 1 --games 2 --gogui --sgf";
    assert_eq!(folder.run(&[], &format!("{history} games")).stdout, "");
    assert_eq!(folder.list("games"), ["game-0001.sgf", "game-0002.sgf"]);
    let saved = folder.read("games/game-0001.sgf") + &folder.read("games/game-0002.sgf");
    assert_eq!(saved, XO_USER.stdout(history));
}
