// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user solve` and `xo-user bench`, run as a user runs them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use kxo_testing::stdout;

use crate::XO_USER;

#[test]
fn solve_gives_the_distance_of_every_first_move() {
    let report = XO_USER.stdout("solve");
    let lines: Vec<_> = report.lines().collect();
    assert_eq!(lines[0], "4x4, goal 3, O to move: win in 5 plies");
    assert_eq!(lines.len(), 17);
    for line in [
        "A1  win in 11 plies",
        "D3  win in 7 plies",
        "C2  win in 5 plies",
    ] {
        assert!(lines.contains(&line), "{report}");
    }
}

#[test]
fn solve_tells_wins_from_draws_and_losses() {
    let expected = "\
3x3, goal 3, O to move: win in 1 ply
C1  win in 1 ply
C2  draw
A3  loss in 2 plies
B3  loss in 2 plies
C3  loss in 2 plies
";
    assert_eq!(XO_USER.stdout("solve --size 3 A1 A2 B1 B2"), expected);
}

#[test]
fn solve_takes_moves_as_people_write_them() {
    let expected = XO_USER.stdout("solve B2 C2 C3");
    for moves in ["b2 c2 c3", "B2,C2, C3", "B2 -> C2 -> C3\r\n"] {
        assert_eq!(stdout(XO_USER.command("solve").arg(moves)), expected);
    }
}

#[test]
fn solve_says_how_a_finished_game_ended() {
    for (moves, ending, value) in [
        ("A1 A2 B1 B2 C1", "O has won", "loss\n"),
        ("A1 B2 C3 B1 B3 A3 C1 C2 A2", "draw", "draw\n"),
    ] {
        let args = format!("solve --size 3 {moves}");
        let expected = format!("3x3, goal 3, game over: {ending}\n");
        assert_eq!(XO_USER.stdout(&args), expected);
        assert_eq!(stdout(XO_USER.command(&args).arg("--value-only")), value);
    }
}

#[test]
fn solve_proves_the_published_values() {
    for (args, value) in [
        ("--size 3", "draw\n"),
        ("--goal 4", "draw\n"),
        ("B2", "loss\n"),
        ("--size 5", "draw\n"),
        ("--size 6", "win\n"),
        ("--size 6 --goal 5", "draw\n"),
        ("--size 7", "draw\n"),
    ] {
        let found = XO_USER.stdout(&format!("solve --value-only {args}"));
        assert_eq!(found, value, "{args}");
    }
}

#[test]
fn solve_names_what_is_wrong() {
    for (args, cause) in [
        ("B2 B2", "move 2: B2 is taken"),
        ("E1", "move 1: E1 is not on the board"),
        ("B2 Z9", "move 2: \"Z9\" is not a cell from A1 to D4"),
        ("A1 A2 B1 B2 C1 C2", "move 6: the game is over before C2"),
        ("--size 9", "'9' for '--size <N>': it must be 3 to 8"),
        ("--size 300", "'300' for '--size <N>'"),
        ("--size -1", "'-1' for '--size <N>'"),
        (
            "--goal 5",
            "goal 5 is out of range: on 4x4 it must be 3 to 4",
        ),
    ] {
        let output = XO_USER.command(&format!("solve {args}")).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(error.contains(cause), "{args}: {error}");
    }
}

#[test]
fn a_long_proof_shows_progress() {
    let mut command = XO_USER.command("solve --size 8 --value-only");
    let mut solver = command.stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(solver.stderr.take().unwrap()).lines().next();
    solver.kill().unwrap();
    solver.wait().unwrap();
    let line = line.unwrap().unwrap();
    assert!(line.ends_with("M positions, draw or win"), "{line}");
}

/// A change to a search changes this number, and should: put the new one here. Any other change
/// must leave it alone.
#[test]
fn bench_counts_the_same_nodes_everywhere() {
    let report = XO_USER.stdout("bench");
    assert_eq!(report.lines().last(), Some("Total nodes: 1034108"));
}
