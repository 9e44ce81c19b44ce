// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Our GTP and SGF against programs that others wrote: GNU Go, sgfmill and OpenSpiel.

use std::env;
use std::path::Path;
use std::process::Command;

use kxo_gtp::{Client, ClientError, Color, Move};
use kxo_testing::PATIENCE;
use serde_json::{json, Value};

use crate::folder::{finish, Folder, GNU_GO};
use crate::nngs_server::{relay, Peer};
use crate::XO_USER;

/// Runs a script of `peers/` in `folder`, and returns the JSON that it prints.
fn python(folder: &Folder, script: &str, arguments: &[&str]) -> Value {
    let venv = || Path::new(&env::var_os("HOME").unwrap()).join(".cache/kxo/tools/venv/bin/python");
    let python = env::var_os("KXO_PYTHON").map_or_else(venv, Into::into);
    let script = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/peers")
        .join(script);
    let output = Command::new(python)
        .arg(script)
        .args(arguments)
        .current_dir(folder.path())
        .output();
    let output = output.expect("`make test` installs the Python tools");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn our_client_drives_gnu_go() {
    let words: Vec<_> = GNU_GO.split(' ').collect();
    let mut gnu_go =
        Client::spawn(Command::new(words[0]).args(&words[1..]), Default::default()).unwrap();
    assert_eq!(gnu_go.ask("name", PATIENCE).unwrap(), "GNU Go");
    assert!(gnu_go.knows("genmove", PATIENCE).unwrap());
    assert!(!gnu_go.knows("kxo-goal", PATIENCE).unwrap());
    gnu_go.ask("boardsize 9", PATIENCE).unwrap();
    let Move::Stone(at) = gnu_go.genmove(Color::Black, PATIENCE).unwrap() else {
        panic!("GNU Go placed no stone");
    };
    let again = gnu_go.ask(&format!("play white {at}"), PATIENCE);
    assert!(matches!(again, Err(ClientError::Refused { reason, .. }) if reason == "illegal move"));
    assert!(gnu_go.ask("name\nquit", PATIENCE).is_err());
    assert!(gnu_go.ask("showboard", PATIENCE).unwrap().lines().count() > 9);

    // It also reads our SGF, and sees the same point in it.
    let folder = Folder::new();
    folder.write("game.sgf", "(;SZ[5];B[be];W[ea])");
    folder.gtp("", "loadsgf game.sgf\nprintsgf ours.sgf");
    folder.write("ours.sgf", &folder.read("ours.sgf").replace("GM[4]", ""));
    gnu_go
        .ask(
            &format!("loadsgf {}/ours.sgf", folder.path().display()),
            PATIENCE,
        )
        .unwrap();
    assert_eq!(gnu_go.ask("list_stones black", PATIENCE).unwrap(), "B1");
}

#[test]
fn gnu_go_plays_gnu_go_through_two_bridges() {
    let folders = [Folder::new(), Folder::new()];
    let go = "game = 'go'\nsize = 5\ntimeout = 120\n";
    let (mut black, alice) = Peer::start(
        &folders[0],
        "alice",
        GNU_GO,
        &format!("{go}opponent = 'bob'"),
    );
    let (mut white, bob) = Peer::start(&folders[1], "bob", GNU_GO, go);
    black.welcome("alice");
    white.welcome("bob");
    black.follow("> tell bob\n9 Setting your . to bob");
    relay([black, white], 5);
    assert_eq!([alice, bob].map(|child| finish(child).status), [Some(0); 2]);
    assert_eq!(
        folders[0].read("alice-vs-bob.sgf"),
        folders[1].read("alice-vs-bob.sgf")
    );

    let game = &python(&folders[0], "read_sgf.py", &["alice-vs-bob.sgf"])[0];
    assert_eq!(
        (&game["size"], &game["result"]),
        (&json!(5), &json!("W+2.5"))
    );
    let moves = game["moves"].as_array().unwrap();
    assert!(
        moves.len() > 2 && moves.ends_with(&[json!("pass"), json!("pass")]),
        "{game}"
    );
}

#[test]
fn sgfmill_reads_the_games_of_a_match() {
    let folder = Folder::new();
    let awkward = format!(r"'{XO_USER}' gtp --engine random --seed 1 # é [a\b]:");
    let run = folder.run(
        &["match", &awkward, "random"],
        "--size 6 --games 4 --seed 1 --json",
    );
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let games = report["games"].as_array().unwrap();
    let files: Vec<_> = games
        .iter()
        .map(|game| game["sgf"].as_str().unwrap())
        .collect();
    let read = python(&folder, "read_sgf.py", &files);
    assert_eq!(games.len(), 4);
    for (index, game) in games.iter().enumerate() {
        let black = [&*awkward, "random"][index % 2];
        let expected =
            json!({"size": 6, "black": black, "result": game["result"], "moves": game["moves"]});
        assert_eq!(read[index], expected);
    }
}

#[test]
fn open_spiel_agrees_with_our_engine_on_every_move_and_result() {
    let results = python(&Folder::new(), "referee.py", &[XO_USER.0]);
    // Agreement counts only if each kind of ending came up.
    for score in ["B+1", "W+1", "0"] {
        assert!(results[score].as_u64().unwrap() > 0, "{results}");
    }
}
