// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 4.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("the files show a new game", shows_a_new_game),
    ("a move sets its cell's two bits", packs_the_moves),
    ("a bad move is refused", refuses_bad_moves),
    ("display and resume are bits of flags", shares_the_flags),
    ("bad flags are refused", refuses_bad_flags),
    (
        "a write to one flag never undoes the other's",
        writes_at_once,
    ),
];

fn expect_file(file: &str, line: &str, advice: &str) -> Outcome {
    expect(show(file), Ok(bytes(format!("{line}\n"))), advice)
}

fn shows_a_new_game() -> Outcome {
    load("")?;
    let advice = "the list `FILES`, and the format in that file's `show` function";
    expect_file("board", "0xaaaaaaaa", advice)?;
    expect_file("move", "O", advice)?;
    expect_file("flags", "0x3", advice)?;
    expect_file("display", "1", advice)?;
    expect_file("resume", "1", advice)?;
    let advice = "whether `board` is read-only";
    expect(store("board", "0\n"), Err(Errno::EACCES), advice)
}

fn packs_the_moves() -> Outcome {
    load("")?;
    for (cell, board) in [
        ("0\n", "0xaaaaaaa8"),
        ("5", "0xaaaaa6a8"),
        ("0xf\n", "0x2aaaa6a8"),
        ("13\n", "0x26aaa6a8"),
        ("14\n", "0x06aaa6a8"),
    ] {
        let advice = "`parse_number`, with a newline and without; then `play` and `update`";
        expect(store("move", cell), Ok(()), advice)?;
        let advice = "whether `play` clears the cell's bits first, and `board` has all 8 digits";
        expect_file("board", board, advice)?;
    }
    Ok(())
}

fn refuses_bad_moves() -> Outcome {
    load("")?;
    for cell in ["0\n", "1\n"] {
        expect(store("move", cell), Ok(()), "`play`")?;
        let advice = "how `play` finds that a cell is taken, and whether `update` passes that on";
        expect(store("move", cell), Err(Errno::EBUSY), advice)?;
    }
    for text in [
        &b"16\n"[..],
        b"-1\n",
        b"4294967298\n",
        b"2x\n",
        b"\n",
        b"\xff",
    ] {
        let advice = "the range in `play`, and the errors of `parse_number`";
        expect(store("move", text), Err(Errno::EINVAL), advice)?;
    }
    expect_file("board", "0xaaaaaaa4", "a refused move changes nothing")
}

fn shares_the_flags() -> Outcome {
    load("")?;
    for (file, text, flags) in [
        ("display", "0\n", 2),
        ("display", "n", 2),
        ("resume", "off\n", 0),
        ("display", "on\n", 1),
        ("flags", "0x2\n", 2),
        ("display", "Y\n", 3),
    ] {
        expect(store(file, text), Ok(()), "how that file parses its text")?;
        let advice = "whether that file's functions use its own bit, and leave the other alone";
        expect_file("flags", &format!("{flags:#x}"), advice)?;
        expect_file("display", &(flags & 1).to_string(), advice)?;
        expect_file("resume", &(flags >> 1).to_string(), advice)?;
    }
    Ok(())
}

fn refuses_bad_flags() -> Outcome {
    load("")?;
    for (file, text) in [
        ("flags", "4\n"),
        ("flags", "0x80000001\n"),
        ("flags", "on\n"),
        ("display", "maybe\n"),
        ("resume", "\n"),
    ] {
        let advice = "what that file does with text that it doesn't know";
        expect(store(file, text), Err(Errno::EINVAL), advice)?;
    }
    expect_file("flags", "0x3", "a refused write changes nothing")
}

/// Switches the flag `name`, while another thread writes to the flag `other` without a pause.
fn switch_beside(name: &str, other: &str) -> Outcome {
    step(format!("another thread writes to {other} again and again"));
    let other = File::options().write(true).open(format!("{SYSFS}/{other}"));
    let other = other.expect("an earlier check has written to it");
    let (writes, done) = (AtomicU32::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                let _ = other.write_at(b"1", 0);
                writes.fetch_add(1, Relaxed);
            }
        });
        let outcome = ["0", "1"].iter().cycle().take(60).try_for_each(|value| {
            expect(store(name, value), Ok(()), "whether `update` tries again")?;
            // The write that is under way may be about to store a stale word. Let it end.
            let before = writes.load(Relaxed);
            while writes.load(Relaxed) == before {
                thread::sleep(Duration::from_micros(100));
            }
            let advice = "`update`: between a load and a store, another CPU can change the word";
            expect_file(name, value, advice)
        });
        done.store(true, Relaxed);
        outcome
    })
}

fn writes_at_once() -> Outcome {
    load("")?;
    switch_beside("display", "resume")?;
    switch_beside("resume", "display")
}
