// SPDX-License-Identifier: GPL-2.0 OR MIT

//! However the full screen ends, the terminal is as it was.

use std::process::Command;
use std::{env, fs};

use kxo_terminal::{Mouse, Screen};
use kxo_testing::pty::*;
use nix::sys::signal::Signal;

use crate::XO_USER;

fn shell(options: &str, script: &str) -> Pty {
    let mut command = Command::new("bash");
    command.args([options, script]);
    command.env("PATH", XO_USER.search_path());
    let mut pty = Pty::spawn(command, 80, 24);
    pty.wait_for("q quit");
    assert!(!pty.is_restored());
    pty
}

#[test]
fn quitting_restores_it() {
    for (args, key) in [("--user", "q"), ("--user", CTRL_C), ("play --user", CTRL_Q)] {
        let mut pty = shell("-c", &format!("exec xo-user {args}"));
        pty.send(key);
        assert_eq!(pty.wait_exit().code(), Some(0));
        assert!(pty.is_restored());
    }
}

#[test]
fn a_signal_restores_it() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT] {
        let mut pty = shell("-c", "exec xo-user play --user");
        pty.signal(signal);
        assert_eq!(pty.wait_exit().code(), Some(128 + signal as i32));
        assert!(pty.is_restored());
    }
}

/// The test runs itself on a pty, as the program that panics.
#[test]
fn a_panic_restores_it_and_can_be_read() {
    if env::var_os("KXO_TEST_PANIC").is_some() {
        let _screen = Screen::enter(Mouse::On).unwrap();
        panic!("on purpose");
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--nocapture", "a_panic_restores_it"]);
    command
        .env("KXO_TEST_PANIC", "1")
        .env("RUST_BACKTRACE", "0");
    let mut pty = Pty::spawn(command, 80, 50);
    assert!(!pty.wait_exit().success());
    assert!(pty.is_restored() && pty.text().contains("on purpose"));
}

#[test]
fn ctrl_z_gives_it_to_the_shell_until_fg() {
    let mut pty = shell("-mc", "xo-user --user; echo back in the shell; read; fg");
    pty.send(CTRL_Z);
    pty.wait_for("back in the shell");
    assert!(pty.is_restored());
    pty.send("\n");
    pty.wait_for("q quit");
    pty.send("q");
    assert!(pty.wait_exit().success() && pty.is_restored());
}

#[test]
fn ctrl_z_without_a_shell_to_return_to_goes_on() {
    let mut pty = shell("-c", "exec xo-user --user");
    pty.send(&format!("{CTRL_Z} "));
    pty.wait_for("frozen");
}

#[test]
fn it_ends_when_the_terminal_goes_away_without_a_signal() {
    let folder = tempfile::tempdir().unwrap();
    let status = folder.path().join("status");
    // Only the session's leader gets SIGHUP, and it outlives the client.
    let script = format!(
        "trap '' HUP; xo-user --user; echo $? > '{}'",
        status.display()
    );
    let mut pty = shell("-c", &script);
    pty.hang_up();
    pty.wait_exit();
    assert_eq!(fs::read_to_string(status).unwrap(), "129\n");
}

#[test]
fn it_follows_the_size_of_the_window() {
    let mut pty = shell("-c", "exec xo-user --user --tables 256");
    pty.wait_for("page 1 of 18");
    pty.resize(39, 12);
    pty.wait_for("Too small: 39x12");
    pty.resize(200, 60);
    pty.wait_for("page 1 of 3");
}

#[test]
fn colour_and_unicode_are_used_only_where_they_are_wanted() {
    for (variables, color, unicode) in [
        ("", true, true),
        ("NO_COLOR=1", false, true),
        ("LC_ALL=C", true, false),
    ] {
        let mut pty = shell(
            "-c",
            &format!("{variables} exec xo-user --user --tick-ms 0"),
        );
        for (key, text) in [
            ("c", "/s "),
            ("?", "Esc closes"),
            (" h", "History"),
        ] {
            pty.send(key);
            pty.wait_for(text);
        }
        assert_eq!(
            String::from_utf8_lossy(&pty.output).contains("38;5;"),
            color
        );
        assert_eq!(!pty.output.is_ascii(), unicode);
    }
}
