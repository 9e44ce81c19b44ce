// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user match` against the loaded module.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Output, Stdio};
use std::time::Duration;

use kxo_core::engine::{MoveList, Player, Side};
use kxo_core::uapi::{self, FROM_USER, PLAYER_OTHER};
use kxo_device::Device;
use kxo_testing::module::Loaded;
use nix::sys::signal::{kill, Signal};
use nix::unistd::Pid;
use serde_json::Value;

use crate::XO_USER;

/// The device is closed before the module is unloaded.
struct Module {
    device: Device,
    _loaded: Loaded,
}

impl Module {
    fn load(parameters: &str) -> Self {
        let _loaded = Loaded::new(&format!(
            "seed=1 mcts_iterations=5000 negamax_depth=4 {parameters}"
        ));
        Self {
            device: Device::open().unwrap(),
            _loaded,
        }
    }

    fn controls(&self) -> (uapi::Settings, u32) {
        (
            self.device.settings().unwrap(),
            self.device.stats().unwrap().flags,
        )
    }
}

fn command(a: &str, b: &str, options: &str) -> Command {
    let mut command = XO_USER.command("match");
    command.args([a, b]).args(options.split(' '));
    command.args("--json --no-sgf --seed 1".split(' '));
    if !options.contains("--timeout-ms") {
        command.args(["--timeout-ms", "120000"]);
    }
    command
}

fn report(output: &Output, status: i32) -> Value {
    assert_eq!(
        output.status.code(),
        Some(status),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_modules_history_has_the_very_games_of_the_match() {
    let module = Module::load("flags=7");
    let before = module.controls();
    let output = command(
        "kernel:negamax",
        "random",
        "--games 4 --goal 4 --parallel 2",
    )
    .output();
    let report = report(&output.unwrap(), 0);
    assert_eq!(module.controls(), before);

    let history = module.device.history(0, 10).unwrap();
    assert_eq!(history.len(), 4);
    for (kept, game) in history.iter().zip(report["games"].as_array().unwrap()) {
        let moves = MoveList::from_bits(kept.moves, kept.n_moves).iter();
        assert_eq!(
            game["moves"],
            Value::from_iter(moves.map(|cell| cell.to_string()))
        );
        let side_of_a = usize::from(kept.first) ^ usize::from(game["black"] == "b");
        assert_eq!(kept.player[side_of_a], Player::Negamax as u8 | FROM_USER);
        assert_eq!(kept.player[1 - side_of_a], PLAYER_OTHER | FROM_USER);
        assert_eq!(kept.goal, 4);
    }
    // Each of A's moves after the opening was searched for in the kernel.
    let moves_of_a = history.iter().enumerate().map(|(index, kept)| {
        (3..kept.n_moves)
            .filter(|&ply| usize::from(ply) % 2 == index % 2)
            .count() as u64
    });
    assert_eq!(
        module.device.stats().unwrap().searches,
        [0, moves_of_a.sum()]
    );
}

#[test]
fn the_module_plays_itself_at_a_free_table_while_other_games_run() {
    let module = Module::load("tables=2");
    module.device.sit(0, Side::X, PLAYER_OTHER).unwrap();
    let before = module.controls();
    let report = report(
        &command("kernel", "kernel:random", "--games 4 --opening 0")
            .output()
            .unwrap(),
        0,
    );
    assert_eq!(report["a"], "kernel:mcts");
    assert_eq!(report["games"][0]["winner"], "a");
    assert_eq!(report["games"][2]["winner"], "a");
    assert_eq!(module.controls(), before);

    module.device.sit(1, Side::X, PLAYER_OTHER).unwrap();
    let refused = command("kernel", "random", "--games 1").output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("no table with both seats free"));
    assert_eq!(module.controls(), before);
}

#[test]
fn a_forfeit_in_mid_game_does_not_stop_the_match() {
    let _module = Module::load("flags=7");
    let passer = r#"sh -c 'while read -r line; do printf "= pass\n\n"; done'"#;
    let report = report(
        &command("kernel", passer, "--games 3 --opening 2")
            .output()
            .unwrap(),
        0,
    );
    assert_eq!(report["wins"], 3);
    assert_eq!(
        report["games"][2]["forfeit"],
        "white made an illegal move: it passed"
    );
}

#[test]
fn a_busy_module_gets_its_true_result() {
    let play = |parameters| {
        let _module = Module::load(parameters);
        let output = command("kernel:negamax", "random", "--games 2 --timeout-ms 2000").output();
        report(&output.unwrap(), 0)["games"].take()
    };
    let busy = play("tables=256 tick_ms=0 player_o=uct player_x=uct mcts_iterations=100000");
    assert!(busy[0]["forfeit"].is_null() && busy[1]["forfeit"].is_null());
    let winners = |games: &Value| [0, 1].map(|game| games[game]["winner"].clone());
    assert_eq!(winners(&busy), winners(&play("flags=7")));
}

#[test]
fn a_search_that_is_longer_than_the_timeout_forfeits() {
    let _module = Module::load("flags=7 mcts_iterations=100000");
    let output = command("kernel:uct", "random", "--games 1 --goal 4 --timeout-ms 1").output();
    let report = report(&output.unwrap(), 0);
    assert_eq!(
        report["games"][0]["forfeit"],
        "black searched for more than 1ms"
    );
}

/// A match that goes on until it is interrupted.
struct Endless {
    child: Child,
    progress: Lines<BufReader<ChildStderr>>,
}

impl Endless {
    /// Returns after the first game.
    fn start(options: &str) -> Self {
        let mut endless = Self::spawn(options);
        endless.wait_for("[1/");
        endless
    }

    fn spawn(options: &str) -> Self {
        let mut command = XO_USER.command("match kernel:random random --json --no-sgf");
        command
            .args(["--games", "1000000"])
            .args(options.split(' '));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let progress = BufReader::new(child.stderr.take().unwrap()).lines();
        Self { child, progress }
    }

    fn wait_for(&mut self, text: &str) {
        assert!(self.progress.any(|line| line.unwrap().contains(text)));
    }

    fn interrupt(self) -> Value {
        kill(Pid::from_raw(self.child.id() as i32), Signal::SIGINT).unwrap();
        report(&self.child.wait_with_output().unwrap(), 130)
    }
}

#[test]
fn two_matches_at_once_leave_the_settings_and_the_other_table_alone() {
    let module = Module::load("tables=3 tick_ms=10000 flags=7");
    let before = module.controls();
    let matches = ["--goal 4", "--goal 3"].map(Endless::start);
    assert_eq!(module.controls(), before);
    for endless in matches {
        assert_eq!(endless.interrupt()["games"][0]["number"], 1);
    }
    assert_eq!(module.controls(), before);
    assert_eq!(module.device.table(2).unwrap().number, 0);
    for game in module.device.history(0, uapi::HISTORY_GAMES).unwrap() {
        assert_eq!(game.goal, [4, 3][usize::from(game.table)]);
    }
}

#[test]
fn a_frozen_module_makes_a_match_wait() {
    let module = Module::load("flags=7");
    let mut endless = Endless::start("--timeout-ms 3000");
    module.device.change_flags(0, uapi::RESUME).unwrap();
    endless.wait_for("the match waits");
    // Only the passing of time can show that the timeout doesn't run.
    std::thread::sleep(Duration::from_millis(3200));
    let games = module.device.stats().unwrap().games;
    module.device.change_flags(uapi::RESUME, 0).unwrap();
    endless.wait_for(&format!("[{}/", games + 2));
    let report = endless.interrupt();
    let games = report["games"].as_array().unwrap();
    assert!(games.iter().all(|game| game["forfeit"].is_null()));
}

#[test]
fn a_match_leaves_a_frozen_module_frozen_and_a_resumed_one_running() {
    let module = Module::load("flags=1 tables=2 tick_ms=0");
    let mut endless = Endless::spawn("--goal 4");
    endless.wait_for("The module is frozen: the match waits");
    let stats = module.device.stats().unwrap();
    assert_eq!((stats.flags, stats.moves), (1, 0));

    module.device.change_flags(uapi::RESUME, 0).unwrap();
    endless.wait_for("[1/");
    endless.interrupt();
    assert_eq!(module.device.stats().unwrap().flags, 3);
}
