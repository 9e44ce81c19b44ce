// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user match`, with good players and with bad ones.

use std::fs;

use kxo_testing::wait_until;
use serde_json::{json, Value};

use crate::folder::{finish, press_ctrl_c, Folder};
use crate::XO_USER;

fn play(folder: &Folder, a: &str, b: &str, options: &str) -> Value {
    let run = folder.run(&["match", a, b, "--json", "--seed", "7"], options);
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn openings_come_in_pairs_and_each_game_is_saved() {
    let folder = Folder::new();
    let report = play(&folder, "negamax:depth=2", "random", "--games 6 --size 5");
    let games = report["games"].as_array().unwrap();
    let opening = |game: usize| &games[game]["moves"].as_array().unwrap()[..3];
    assert_eq!((opening(0), opening(2)), (opening(1), opening(3)));
    assert_ne!(opening(0), opening(2));

    for (index, game) in games.iter().enumerate() {
        assert_eq!(game["black"], ["a", "b"][index % 2]);
        assert_eq!(game["sgf"], format!("match-1/game-000{}.sgf", index + 1));
        let saved = kxo_sgf::read(&folder.path().join(game["sgf"].as_str().unwrap()))
            .unwrap()
            .remove(0);
        let moves = saved.moves().iter().map(|m| m.cell.unwrap().to_string());
        assert_eq!(game["moves"], Value::from_iter(moves));
        assert_eq!(saved.info.players[index % 2], "negamax:depth=2");
        assert_eq!(
            saved.info.ending,
            saved.position().outcome().map(Into::into)
        );
        assert_eq!(game["result"], saved.info.ending.unwrap().to_string());
    }
    let wins = games.iter().filter(|game| game["winner"] == "a").count();
    assert!(wins >= 5 && report["wins"] == wins, "{report}");
}

#[test]
fn the_seed_decides_a_match_however_many_games_run_at_once() {
    let [alone, together] = ["1", "3"].map(|n| {
        play(
            &Folder::new(),
            "mcts:iterations=30",
            "uct:iterations=30",
            &format!("--parallel {n}"),
        )
    });
    assert_eq!(alone, together);
    assert!(alone["elo"]["low"].as_f64().unwrap() < alone["elo"]["difference"].as_f64().unwrap());
}

#[test]
fn the_summary_is_for_people_and_no_game_is_overwritten() {
    let folder = Folder::new();
    let options = "--size 3 --opening 0 --games 10 --seed 1 --sgf games";
    let run = folder.run(&["match", "negamax", "negamax"], options);
    assert_eq!(
        run.stderr.lines().last(),
        Some("[10/10] +0 =10 -0  game 10: a draw")
    );
    let summary = "\
A         negamax
B         negamax
Games     10 on 3x3, goal 3, seed 1
For A     wins 0, draws 10, losses 0
Points    50.0%
Elo       +0 (95% interval -99 to +99)
Saved in  games
";
    assert_eq!(run.stdout, summary);
    folder.run(&["match", "random", "random", "--gogui"], options);
    assert!(folder.read("games/game-0001.sgf").contains("GM[4]"));
    assert!(folder
        .read("games/game-0001-2.sgf")
        .starts_with("(;FF[4]CA["));
}

#[test]
fn a_gtp_engine_is_told_the_goal_the_time_and_every_move() {
    let folder = Folder::new();
    let ours = format!("'{XO_USER}' gtp --engine negamax");
    // With the default goal of 3 it would think some of these games over too soon.
    let report = play(
        &folder,
        &ours,
        "random",
        "--goal 4 --games 4 --parallel 2 --no-sgf",
    );
    assert!(
        report["games"]
            .as_array()
            .unwrap()
            .iter()
            .all(|game| game["forfeit"].is_null()),
        "{report}"
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let report = play(
        &folder,
        folder.engine("say resign"),
        "random",
        "--games 1 --opening 2 --time-ms 1500",
    );
    let game = &report["games"][0];
    assert_eq!(
        (&game["result"], &game["forfeit"]),
        (&json!("W+R"), &json!(null))
    );
    let [first, second] = [0, 1].map(|index| game["moves"][index].as_str().unwrap());
    let told = format!(
        "boardsize 4\nknown_command kxo-goal\nclear_board\ntime_settings 0 2 1\n\
         play black {first}\nplay white {second}\ngenmove black\nquit\n"
    );
    assert_eq!(folder.read("engine.log"), told);
}

#[test]
fn a_bad_engine_forfeits_with_the_reason_and_the_match_goes_on() {
    for (deed, reason) in [
        (
            "echo oops >&2; exit 3",
            "exited with status 3 after saying \"oops\"",
        ),
        ("sleep 999 & kill -KILL $$", "was killed by SIGKILL"),
        (
            r"printf '\033[2Jhello\n'",
            r#"broke the protocol with "\u{1b}[2Jhello""#,
        ),
        ("yes = | tr -d '\\n'", "broke the protocol with \"====="),
        ("say perhaps", "broke the protocol with \"perhaps\""),
        (r"printf '? no\n\n'", "refused \"genmove black\": \"no\""),
        ("say A1", "made an illegal move: A1 is taken"),
        ("say E1", "made an illegal move: E1 is not on the board"),
        ("say T19", "made an illegal move: T19 is not on the board"),
        ("say pass", "made an illegal move: it passed"),
    ] {
        let folder = Folder::new();
        let report = play(
            &folder,
            folder.engine(deed),
            "random",
            "--games 3 --opening 0",
        );
        assert_eq!(report["losses"], 3, "{deed}");
        assert_eq!(report["elo"]["difference"], json!(null));
        let forfeit = report["games"][2]["forfeit"].as_str().unwrap();
        assert!(
            forfeit.starts_with(&format!("black {reason}")),
            "{deed}: {forfeit}"
        );
        assert!(folder
            .read("match-1/game-0003.sgf")
            .contains("RE[W+F]GC[black "));
    }
}

/// Whether the process whose id is in this file has gone, or only waits to be reaped.
fn is_dead(folder: &Folder, file: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", folder.read(file).trim()));
    stat.map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn an_engine_that_hangs_forfeits() {
    let run = Folder::new().run(
        &["match", "random", "sleep 999"],
        "--games 2 --timeout-ms 50",
    );
    run.failed_with(
        0,
        "game 2: A wins as white by forfeit: black did not answer \"boardsize 4\" within 50ms",
    );
    assert!(
        run.stdout.contains("Forfeits  0 by A, 2 by B"),
        "{}",
        run.stdout
    );
}

#[test]
fn ctrl_c_prints_the_results_so_far_and_leaves_no_process() {
    let folder = Folder::new();
    let engine = folder.engine(
        "if mkdir once; then say resign; else
             trap '' INT TERM HUP; sleep 999 & echo $! >grandchild; echo $$ >child; touch hung; wait
         fi",
    );
    let child = folder.start(&["match", engine, "random"], "--timeout-ms 999000");
    wait_until(|| folder.path().join("hung").exists());
    press_ctrl_c(&child);
    let run = finish(child);
    assert_eq!(run.status, Some(130));
    assert!(
        run.stdout.contains("1 of 20 (stopped early)"),
        "{}",
        run.stdout
    );
    assert!(run.stdout.contains("wins 0, draws 0, losses 1"));
    assert!(folder.read("match-1/game-0001.sgf").contains("RE[W+R]"));
    wait_until(|| is_dead(&folder, "child") && is_dead(&folder, "grandchild"));
}

#[test]
fn a_match_that_cannot_be_played_says_why_and_leaves_nothing() {
    let folder = Folder::new();
    for (a, options, status, cause) in [
        ("mctz", "", 1, "cannot start \"mctz\""),
        ("mcts:depth=3", "", 2, "mcts has no limit \"depth\""),
        ("kernel", "--size 5", 1, "4x4 only"),
        ("mcts", "--goal 5", 2, "goal 5 is out of range"),
        ("mcts", "--opening 5", 2, "must be 0 to 4"),
        ("mcts", "--games 0", 2, "--games"),
        ("mcts", "--sgf /dev/null/games", 1, "cannot make the folder"),
    ] {
        folder
            .run(&["match", a, "random"], options)
            .failed_with(status, cause);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
