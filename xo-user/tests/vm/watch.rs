// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The watch screen.

use std::os::unix::fs::{chown, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs};

use kxo_core::uapi::{TableState, FIFO_EVENTS, NOBODY};
use kxo_device::PATH;
use kxo_testing::module::{unload, Loaded};
use kxo_testing::pty::*;
use nix::sys::signal::Signal;
use nix::sys::termios::{tcflow, FlowArg};

use crate::{read, stats, table, wait_for_games, write, XO_USER};

const FREE: [u8; 2] = [TableState::SEAT_FREE; 2];
const TAKEN: [u8; 2] = [TableState::SEAT_TAKEN; 2];

#[test]
fn ctrl_p_ctrl_r_ctrl_q_and_a_second_run() {
    let _module = Loaded::new("seed=1 tick_ms=2");
    let mut pty = XO_USER.screen("");
    pty.wait_for("AIs in the kernel");

    pty.send(CTRL_P);
    pty.wait_for("Games go on unseen");
    assert_eq!(read("display"), "0");
    wait_for_games(&mut pty, 9);
    pty.send(CTRL_P);
    pty.wait_for("Table 0");

    pty.send(CTRL_R);
    pty.wait_for("AIs in the client");
    let searches = stats().searches;
    wait_for_games(&mut pty, 9);
    assert_eq!(stats().searches, searches);
    pty.wait_for("client     5 s");
    pty.send(CTRL_R);
    pty.wait_for("AIs in the kernel");
    pty.wait_until("the kernel to search", |_| stats().searches != searches);

    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success() && pty.is_restored());
    assert_eq!(read("end"), "1");
    // Unlike `text`, this joins the rows of a long game's line.
    let printed = pty.screen().contents();
    assert_eq!(printed.matches("Moves: ").count(), 16);
    assert!(XO_USER.stdout("history").contains(printed.trim_end()));

    let mut pty = XO_USER.screen("");
    pty.wait_for("running");
    wait_for_games(&mut pty, 2);
}

#[test]
fn quitting_leaves_the_module_as_it_is_and_a_second_run_shows_games_again() {
    let _module = Loaded::new("tick_ms=2");
    for key in ["q", CTRL_C] {
        let mut pty = XO_USER.screen("");
        pty.wait_for("Table 0");
        assert_eq!(read("flags"), "0x3");
        assert!(unload().is_err());
        pty.send(&format!("{CTRL_P} {key}"));
        assert!(pty.wait_exit().success());
        assert_eq!(read("flags"), "0x0");
    }
}

#[test]
fn moving_the_ais_in_mid_game_changes_no_move() {
    let _module =
        Loaded::new("flags=7 seed=6 tick_ms=10000 goal=4 mcts_iterations=300 negamax_depth=4");
    let mut pty = XO_USER.screen("");
    pty.wait_for("game 1");
    pty.send(" ");
    pty.wait_for("frozen");
    for played in table(0).game.n_moves + 1.. {
        if played % 3 == 0 {
            pty.send(CTRL_R);
        }
        pty.send("s");
        pty.wait_until("the step", |_| table(0).game.n_moves >= played);
        if stats().games == 1 {
            break;
        }
    }
    assert_eq!(
        XO_USER
            .stdout("history --json")
            .matches(r#""user_space":true"#)
            .count(),
        2
    );
    assert_ne!(stats().searches, [0, 0]);
    let alone =
        "history --user --games 1 --seed 6 --goal 4 --mcts-iterations 300 --negamax-depth 4";
    assert_eq!(XO_USER.stdout("history"), XO_USER.stdout(alone));
}

#[test]
fn the_seats_go_back_while_the_client_is_suspended_and_when_it_is_killed() {
    let _module = Loaded::new("tick_ms=2");
    let mut shell = Command::new("bash");
    shell.args(["-mc", "xo-user; echo back in the shell; read; fg"]);
    let mut pty = kxo_testing::screen(shell);
    pty.send(CTRL_R);
    pty.wait_for("AIs in the client");
    pty.send(CTRL_Z);
    pty.wait_for("back in the shell");
    assert_eq!(table(0).seat, FREE);
    wait_for_games(&mut pty, 2);
    pty.send("\n");
    pty.wait_for("AIs in the client");
    assert_eq!(table(0).seat, TAKEN);
    pty.send("q");
    pty.wait_exit();

    let mut pty = XO_USER.screen("");
    pty.send(CTRL_R);
    pty.wait_for("AIs in the client");
    pty.signal(Signal::SIGKILL);
    pty.wait_exit();
    wait_for_games(&mut pty, 2);
}

#[test]
fn a_stalled_terminal_holds_up_neither_the_games_nor_a_signal() {
    let _module = Loaded::new("tick_ms=2");
    let mut pty = XO_USER.screen("");
    pty.send(CTRL_R);
    pty.wait_for("AIs in the client");
    tcflow(pty.terminal(), FlowArg::TCOOFF).unwrap();
    pty.send("\x0c");
    let searches = stats().searches;
    wait_for_games(&mut pty, 20);
    assert_eq!((table(0).seat, stats().searches), (TAKEN, searches));
    pty.signal(Signal::SIGTERM);
    assert_eq!(pty.wait_exit().code(), Some(143));
}

#[test]
fn other_screens_say_whom_a_table_waits_for() {
    let _module = Loaded::new("flags=7 tables=2 tick_ms=2 opening=0");
    let mut owner = XO_USER.screen("play --table 1 --side o");
    owner.wait_for("Your move");
    owner.signal(Signal::SIGSTOP);
    let whom = format!("xo-user (pid {}, stopped)", owner.pid());

    let mut watcher = XO_USER.screen("");
    watcher.wait_for(&format!("table 1 waits for O: {whom}"));
    watcher.wait_for("waiting for O");
    let mut opponent = XO_USER.screen("play --table 1");
    opponent.wait_for(&whom);

    drop((opponent, owner));
    watcher.wait_for("running");
}

#[test]
fn the_boards_are_right_after_events_were_lost() {
    let _module = Loaded::new("tick_ms=0 player_o=random player_x=random");
    let mut pty = XO_USER.screen("");
    pty.signal(Signal::SIGSTOP);
    wait_for_games(&mut pty, FIFO_EVENTS as u64 / 4);
    write("end", "1");
    pty.wait_until("the last game", |_| table(0).to_move == NOBODY);
    pty.signal(Signal::SIGCONT);

    let history = XO_USER.stdout("history --games 1");
    let moves = history.split_once("Moves: ").unwrap().1.trim_end();
    // A long game's moves take two lines.
    pty.wait_for(&Vec::from_iter(moves.split(" -> ").take(5)).join(" "));
    pty.wait_for(&format!("Table 0 · game {} ", table(0).number));
    pty.wait_for("no new games");
}

#[test]
fn changes_from_elsewhere_are_shown() {
    let _module = Loaded::new("");
    let (mut first, mut second) = (XO_USER.screen(""), XO_USER.screen(""));
    for (file, value, shown) in [
        ("resume", "0", "frozen"),
        ("tick_ms", "77", "tick 77 ms"),
        ("player_x", "random", "O mcts vs X random"),
    ] {
        write(file, value);
        first.wait_for(shown);
    }
    second.send(&format!("g{CTRL_R}"));
    second.wait_for("AIs in the client");
    first.wait_for("goal 4");
    first.wait_for("AIs in other client");
    first.send(CTRL_R);
    first.wait_for("Other programs have 2 of 2 seats");
}

#[test]
fn keys_work_with_256_tables_flat_out() {
    let _module = Loaded::new("tables=256 tick_ms=0 mcts_iterations=200");
    let mut pty = XO_USER.screen("");
    pty.send(END);
    pty.wait_for("▶255");
    pty.send(CTRL_R);
    pty.wait_for("AIs in the client");
    wait_for_games(&mut pty, 300);
    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success());
}

#[test]
fn a_member_of_the_devices_group_can_use_every_key() {
    const USER: u32 = 65534;
    const GROUP: u32 = 4242;
    let _module = Loaded::new("tick_ms=10");
    // The checkout may be closed to other users.
    let folder = tempfile::tempdir().unwrap();
    let path = env::var_os("PATH").unwrap();
    let original = env::split_paths(&path)
        .map(|dir| dir.join("xo-user"))
        .find(|file| file.exists());
    let copy = folder.path().join("xo-user");
    fs::copy(original.unwrap(), &copy).unwrap();
    for file in [folder.path(), &copy] {
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let as_user = || {
        let mut command = Command::new(&copy);
        command.uid(USER).gid(GROUP).current_dir("/");
        command
    };

    let mut pty = Pty::spawn(as_user(), 100, 24);
    assert_eq!(pty.wait_exit().code(), Some(1));
    assert!(pty.text().contains("no permission") && pty.text().contains("sudo xo-user"));

    chown(PATH, None, Some(GROUP)).unwrap();
    fs::set_permissions(PATH, fs::Permissions::from_mode(0o660)).unwrap();
    let mut pty = kxo_testing::screen(as_user());
    wait_for_games(&mut pty, 1);
    for (key, file, value) in [
        (" ", "resume", "0"),
        (CTRL_P, "display", "0"),
        (CTRL_P, "display", "1"),
        ("-", "tick_ms", "25"),
        ("+", "tick_ms", "10"),
        ("o", "player_o", "negamax"),
        ("x", "player_x", "random"),
        ("g", "goal", "4"),
        ("e", "end", "1"),
        ("e", "end", "0"),
    ] {
        pty.send(key);
        pty.wait_until(file, |_| read(file) == value);
    }
    let board = read("board");
    pty.send(&format!("{CTRL_R}s"));
    pty.wait_until("the step", |_| read("board") != board);
    assert_eq!(table(0).seat, TAKEN);
    for (keys, shown) in [
        ("c", "AIs in ─"),
        ("h", "History"),
        ("\r", "★"),
        ("?", "Esc closes"),
    ] {
        pty.send(keys);
        pty.wait_for(shown);
    }
    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success());
    assert_eq!(read("end"), "1");
}
