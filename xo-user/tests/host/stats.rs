// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user stats` over time, for games in the client.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::folder::Folder;
use crate::XO_USER;

fn json_lines(args: &str) -> Vec<Value> {
    let text = XO_USER.stdout(args);
    Vec::from_iter(text.lines().map(|line| serde_json::from_str(line).unwrap()))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_figures_are_those_of_the_games_that_the_seed_gives() {
    let options =
        "--user --seed 3 --tables 3 --player-o uct --mcts-iterations 300 --games 20 --json";
    let games = json_lines(&format!("history {options}"));
    let [report] = &json_lines(&format!("stats {options}"))[..] else {
        panic!("there is not exactly one sample");
    };
    let count = |winner| games.iter().filter(|game| game["winner"] == winner).count();
    let [uct, negamax] = ["uct", "negamax"].map(|name| &report["players"][name]);
    assert_eq!(
        [&uct["games"], &uct["wins"], &negamax["wins"]],
        [20, count("O"), count("X")]
    );
    assert!(
        number(&uct["search_ns"]) > 0.0 && uct["cpu"]["o"].is_u64() && uct["cpu"]["x"].is_null()
    );
    assert_eq!(uct["move_ns"], uct["search_ns"]);
    assert_eq!(report["players"]["mcts"]["searches"], 0);

    // Flat out there is no timer, and three tables wait for each other.
    let (timer, queue) = (&report["latency"]["timer"], &report["latency"]["queue"]);
    assert_eq!(timer["count"], 0);
    assert_eq!(
        number(&queue["count"]),
        number(&uct["searches"]) + number(&negamax["searches"])
    );
    assert!(number(&queue["median_ns"]) > 0.0);
    let moves = games
        .iter()
        .map(|game| game["moves"].as_array().unwrap().len());
    assert!(number(&report["traffic"]["moves"]) >= moves.sum::<usize>() as f64);
}

#[test]
fn samples_have_their_times_and_each_players_share_of_a_cpu() {
    let now = || {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap()
            .as_secs_f64()
    };
    let began = now();
    let samples =
        json_lines("stats --user --tick-ms 0 --player-o uct --interval 0.05 --count 4 --json");
    assert_eq!(samples.len(), 4);
    assert!(samples[0]["players"]["uct"]["share"].is_null());
    for (index, pair) in (1..).zip(samples.windows(2)) {
        let change = |pointer| {
            number(pair[1].pointer(pointer).unwrap()) - number(pair[0].pointer(pointer).unwrap())
        };
        assert!((began..now()).contains(&number(&pair[1]["time"])));
        assert!(number(&pair[1]["elapsed"]) >= 0.0499 * f64::from(index));
        // `elapsed` is cut to milliseconds.
        let share = number(&pair[1]["players"]["uct"]["share"]);
        let error = share * change("/elapsed") - change("/players/uct/search_ns") / 1e9;
        assert!(error.abs() < 0.002, "{pair:?}");
    }
    assert!(number(&samples[3]["players"]["uct"]["search_ns"]) > 0.0);
}

#[test]
fn csv_has_the_fields_of_the_json_and_ends_with_the_last_game() {
    let options = "stats --user --seed 1 --tick-ms 5 --games 3 --interval 1000";
    let json = json_lines(&format!("{options} --json")).remove(1);
    let csv = XO_USER.stdout(&format!("{options} --csv"));
    let [names, _first, last] = &Vec::from_iter(csv.lines())[..] else {
        panic!("{csv}");
    };
    assert!(names.starts_with("elapsed,time,"));
    assert_eq!(names.split(',').count(), last.split(',').count());
    let row = BTreeMap::from_iter(names.split(',').zip(last.split(',')));
    for (name, text) in &row {
        let field = json
            .pointer(&format!("/{}", name.replace('.', "/")))
            .unwrap();
        assert_eq!(text.parse::<f64>().is_ok(), field.is_number(), "{name}");
    }
    assert_eq!(
        [row["players.mcts.games"], row["players.rl.cpu.o"]],
        ["3", ""]
    );
    assert_eq!(row["traffic.moves"], json["traffic"]["moves"].to_string());
    assert!(row.contains_key("players.uct.load.2") && row["latency.timer.count"] != "0");
}

#[test]
fn a_closed_pipe_ends_it_between_samples() {
    let sampler = "timeout 120 xo-user stats --user --interval 86400; echo status $? >&2";
    let run = Folder::new().shell(&format!("({sampler}) | head -2"));
    assert!(run.stdout.contains(", after ") && run.stdout.contains("\nplayer "));
    assert_eq!(run.stderr, "status 0\n");
}

#[test]
fn a_mistake_is_named() {
    for (options, cause) in [
        ("--user", "give --interval or --games"),
        ("--count 3", "--interval"),
        ("--games 3", "--user"),
        ("--tables 3", "--user"),
        ("--csv --json", "cannot be used with"),
        ("--interval 1 --count 0", "it must be 1 to"),
        ("--interval 0", "it must be 0.01 to 86400"),
        ("--interval -1", "it must be 0.01 to 86400"),
        ("--interval nan", "it must be 0.01 to 86400"),
        ("--interval 1s", "it is not a number"),
    ] {
        Folder::new().run(&["stats"], options).failed_with(2, cause);
    }
}
