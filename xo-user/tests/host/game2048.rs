// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user 2048`, as scripts and people use it.

use std::process::Command;
use std::thread;

use kxo_testing::pty::{self, Pty};
use nix::sched::{sched_getcpu, sched_setaffinity, CpuSet};
use nix::sys::signal::Signal;
use nix::unistd::{pipe, Pid};
use serde_json::Value;

use crate::XO_USER;

fn command(options: &str) -> Command {
    XO_USER.command(&format!("2048 {options}"))
}

/// Each game's `seed`, `moves`, `score` and `max_tile`: all that doesn't depend on a clock.
fn games(options: &str) -> Vec<[u64; 4]> {
    let parse = |line: &str| {
        let game: Value = serde_json::from_str(line).unwrap();
        assert_eq!(game.as_object().unwrap().len(), 5, "{line}");
        assert!(game["think_ms"].is_f64(), "{line}");
        ["seed", "moves", "score", "max_tile"].map(|field| game[field].as_u64().unwrap())
    };
    let lines = XO_USER.stdout(&format!("2048 --json {options}"));
    lines.lines().map(parse).collect()
}

/// Runs `work` on a thread whose child processes see a single core.
fn on_one_core<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let pinned = thread::spawn(|| {
        let mut core = CpuSet::new();
        core.set(sched_getcpu().unwrap()).unwrap();
        sched_setaffinity(Pid::from_raw(0), &core).unwrap();
        work()
    });
    pinned.join().unwrap()
}

#[test]
fn a_seed_and_an_iteration_count_fix_a_game_on_any_number_of_cores() {
    for player in ["uct", "flat", "random", "expectimax"] {
        let options = format!("--player {player} --iterations 8");
        let batch = format!("{options} --seed 10 --games 3");
        let all = games(&batch);
        assert_eq!(
            all.iter().map(|game| game[0]).collect::<Vec<_>>(),
            [10, 11, 12]
        );
        assert_eq!(on_one_core(move || games(&batch)), all, "{player}");
        assert_eq!(games(&format!("{options} --seed 12")), all[2..], "{player}");
    }
}

#[test]
fn searching_scores_far_more_than_chance() {
    let score = |player: &str| -> u64 {
        let games = games(&format!(
            "--player {player} --iterations 20 --seed 1 --games 2"
        ));
        games.iter().map(|game| game[2]).sum()
    };
    let chance = score("random");
    for player in ["uct", "flat", "expectimax"] {
        assert!(score(player) > 4 * chance, "{player}");
    }
}

#[test]
fn the_summary_counts_the_same_games_as_json() {
    let options = "--player RANDOM --seed 1 --games 50";
    let reached = games(options).iter().filter(|game| game[3] >= 128).count();
    let line = format!("  128  {reached:>7}  {:>4}.0%\n", 2 * reached);
    let summary = XO_USER.stdout(&format!("2048 {options}"));
    assert!(summary.contains(&line), "{summary}");
}

#[test]
fn without_a_terminal_one_game_is_summed_up() {
    assert!(XO_USER
        .stdout("2048 --player random --seed 4")
        .contains("games   1, seed 4\n"));
}

#[test]
fn the_seed_after_the_largest_is_zero() {
    let games = games(&format!("--player random --games 2 --seed {}", u64::MAX));
    assert_eq!([games[0][0], games[1][0]], [u64::MAX, 0]);
}

#[test]
fn a_bad_option_is_named() {
    for options in [
        "--player mcts",
        "--time-ms 0",
        "--time-ms 60001",
        "--time-ms 1.5",
        "--time-ms 5 --iterations 5",
        "--iterations 0",
        "--iterations -1",
        "--games 0",
        "--games 99999999999999999999",
        "--seed -1",
        "--seed x",
        "--depth 3",
    ] {
        let output = command(options).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        let first_line = error.lines().next().unwrap_or_default();
        assert_eq!(output.status.code(), Some(2), "{options}");
        assert!(
            first_line.contains(options.split(' ').next().unwrap()),
            "{error}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_a_long_batch_quietly() {
    let (_, closed) = pipe().unwrap();
    let mut command = command("--player flat --iterations 4 --json --games 1000000");
    let output = command.stdout(closed).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn a_batch_shows_its_progress_on_a_terminal() {
    Pty::spawn(command("--games 7 --time-ms 60000"), 80, 24).wait_for(" s: 0/7 games");
}

#[test]
fn the_screen_plays_the_same_game_as_a_batch() {
    let options = "--player random --seed 2";
    let [_, moves, score, tile] = games(options)[0];
    let mut pty = Pty::spawn(command(options), 80, 24);
    pty.wait_for("random is playing");
    pty.send("++++");
    pty.wait_for("Game over");
    pty.send("q");
    assert!(pty.wait_exit().success() && pty.is_restored());
    let result = format!("Seed 2: score {score}, moves {moves}, largest tile {tile}");
    assert!(pty.text().contains(&result), "{}", pty.text());
}

#[test]
fn a_person_can_take_over_in_the_middle_of_a_long_search() {
    let mut pty = Pty::spawn(command("--seed 7 --iterations 100000000"), 80, 24);
    pty.wait_for("thinking");
    pty.send(pty::LEFT);
    pty.wait_for("Your move");
    pty.wait_for("moves  1");
    pty.send(" ");
    pty.wait_for("uct is playing");
    pty.signal(Signal::SIGTERM);
    assert_eq!(pty.wait_exit().code(), Some(143));
    assert!(pty.is_restored());
}
