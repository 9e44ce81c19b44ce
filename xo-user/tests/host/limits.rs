// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Long runs in a tight spot: little memory, a full disk, a stalled reader, an ignored signal.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use kxo_testing::wait_until;
use nix::fcntl::{fcntl, FcntlArg, OFlag};
use nix::sys::signal::{kill, Signal};
use nix::unistd::{pipe2, Pid};
use serde_json::Value;

use crate::folder::Folder;
use crate::XO_USER;

#[test]
fn a_full_disk_leaves_no_partial_file_and_loses_no_game() {
    let folder = Folder::new();
    folder.write("old.sgf", "(;SZ[4])");
    // With SIGXFSZ ignored, a write past the limit fails as it does on a full disk.
    let full = |command: &str| folder.shell(&format!("trap '' XFSZ; ulimit -f 0; {command}"));
    for command in ["match random random", "history --user"] {
        full(&format!("xo-user {command} --sgf games")).failed_with(1, "cannot save (;FF[4]");
        assert_eq!(folder.list("games"), [""; 0]);
    }
    let run = full("echo printsgf old.sgf | xo-user gtp");
    assert_eq!(run.stdout, "? cannot save file\n\n");
    assert_eq!(folder.list("."), ["games", "old.sgf"]);
    assert_eq!(folder.read("old.sgf"), "(;SZ[4])");
}

#[test]
fn running_out_of_memory_is_an_error() {
    for command in [
        "match uct uct --size 8 --parallel 64 --games 64 --no-sgf",
        "match random random --parallel 64 --games 1000000 --no-sgf",
        "solve --size 8",
        "gtp --engine uct --size 8 --time-ms 5 </dev/null",
    ] {
        let run = Folder::new().shell(&format!("ulimit -d 50000; xo-user {command}"));
        run.failed_with(1, "out of memory");
    }
}

#[test]
fn a_long_match_fits_in_little_memory_and_lists_its_games_in_order() {
    // These games would take over 30 MiB if they were kept.
    let script = "ulimit -d 24000
        xo-user match random random --size 3 --games 50000 --parallel 2 --no-sgf --json 2>/dev/null";
    let report: Value = serde_json::from_str(&Folder::new().shell(script).stdout).unwrap();
    let numbers = report["games"]
        .as_array()
        .unwrap()
        .iter()
        .map(|game| game["number"].as_u64());
    assert!(numbers.eq((1..=50_000).map(Some)));
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = Folder::new();
    let engine = folder.engine("kill -HUP $PPID; say resign");
    let command = format!("xo-user match '{engine}' random --opening 0 --games 3 --no-sgf");
    let run = folder.shell(&format!("exec nohup {command} </dev/null"));
    assert_eq!(run.status, Some(0));
    assert!(run.stdout.contains("losses 3"), "{}", run.stdout);
    assert_eq!(folder.shell(&format!("exec {command}")).status, Some(129));
}

#[test]
fn a_signal_ends_a_match_whose_output_nobody_reads() {
    for (signal, stdout_is_full) in [(Signal::SIGINT, false), (Signal::SIGTERM, true)] {
        let (_reader, writer) = pipe2(OFlag::O_CLOEXEC | OFlag::O_NONBLOCK).unwrap();
        let mut full = File::from(writer);
        while full.write(&[0; 4096]).is_ok() {}
        fcntl(&full, FcntlArg::F_SETFL(OFlag::empty())).unwrap();

        let folder = Folder::new();
        let engine = folder.engine("[ -e once ] && touch twice; touch once; say resign");
        let results = folder.path().join("results");
        let stdout = match stdout_is_full {
            true => full.try_clone(),
            false => File::create(&results),
        };
        let mut command = XO_USER.command("match --opening 0 --no-sgf");
        command
            .args([engine, "random"])
            .current_dir(folder.path())
            .stdin(Stdio::null());
        let mut child = command
            .stdout(stdout.unwrap())
            .stderr(full)
            .spawn()
            .unwrap();
        // The second game has begun, so the first one's line of progress is due.
        wait_until(|| folder.path().join("twice").exists());
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        wait_until(|| child.try_wait().unwrap().is_some());
        assert_eq!(child.wait().unwrap().code(), Some(128 + signal as i32));
        assert!(
            stdout_is_full
                || fs::read_to_string(results)
                    .unwrap()
                    .contains("stopped early")
        );
    }
}
