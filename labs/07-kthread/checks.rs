// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 7. They reach the wrapper through the driver's sysfs files.

use std::time::Duration;
use std::{fs, thread};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("a thread starts, and plays", plays),
    ("the thread has the name that it was given", has_its_name),
    ("dropping a Thread stops it, and waits", stops),
    ("a sleep lasts, until the thread is stopped", sleeps),
    ("a thread that is dropped at once leaks nothing", cancels),
    (
        "when there can be no thread, spawn fails and leaks nothing",
        fails_cleanly,
    ),
    ("a thread may end before it is dropped", ends_by_itself),
    ("rmmod ends the thread", unloads),
];

const NAME: &str = "kxolab%d";

fn control(command: &str) -> Outcome {
    expect(store("control", command), Ok(()), "what `spawn` returns")
}

fn number(file: &str) -> i64 {
    let text = show(file).map_or(Vec::new(), |text| text.0);
    let number = String::from_utf8_lossy(&text).trim().parse();
    number.unwrap_or_else(|_| panic!("the driver's file `{file}` must hold a number"))
}

/// The names of the threads that begin with `kxolab`.
fn threads() -> Vec<String> {
    step("look for the thread in /proc");
    let tasks = fs::read_dir("/proc").unwrap().flatten();
    tasks
        .filter_map(|task| fs::read_to_string(task.path().join("comm")).ok())
        .filter(|name| name.starts_with("kxolab"))
        .map(|name| name.trim_end().to_owned())
        .collect()
}

fn start_and_wait_for(moves: i64, parameters: &str) -> Outcome {
    load(parameters)?;
    control("start")?;
    wait_until(
        &format!("`moves` reaches {moves}"),
        || number("moves") >= moves,
        "whether `spawn` wakes the new thread, and what `should_stop` returns",
    )
}

fn expect_no_players(advice: &str) -> Outcome {
    let players = number("players");
    let advice = match players {
        ..0 => "who drops the closure: it was dropped twice",
        _ => advice,
    };
    let got = format!("{players} players");
    ensure(players == 0, "0 players", got, advice)
}

fn plays() -> Outcome {
    start_and_wait_for(5, "tick_ms=1")?;
    let advice = "who owns the closure: it must live for as long as it runs";
    expect(number("players"), 1, advice)
}

fn has_its_name() -> Outcome {
    start_and_wait_for(1, "")?;
    let advice = "the format that `kthread_create_on_node` gets: the name must not be it";
    expect(threads(), vec![NAME.to_owned()], advice)
}

fn stops() -> Outcome {
    start_and_wait_for(2, "tick_ms=1")?;
    if_it_hangs("what `should_stop` returns");
    control("stop")?;
    expect_no_players("whether `drop` stops the thread, and waits for it")?;
    eventually(threads, vec![], "whether `drop` stops the thread")
}

fn sleeps() -> Outcome {
    start_and_wait_for(1, "tick_ms=600000")?;
    // A right answer passes however long this takes. One that doesn't sleep plays on meanwhile.
    thread::sleep(Duration::from_millis(100));
    let advice = "whether `sleep` sleeps: the second move is due in ten minutes";
    expect(number("moves"), 1, advice)?;
    if_it_hangs("how `sleep` sleeps: `kthread_stop` can end only an interruptible sleep");
    control("stop")
}

fn cancels() -> Outcome {
    load("")?;
    // Whether the thread begins before it is stopped is a race, so try it often.
    for _ in 0..100 {
        control("cancel")?;
        expect_no_players("who drops the closure, if the thread is stopped before it begins")?;
    }
    Ok(())
}

fn fails_cleanly() -> Outcome {
    const LIMIT: &str = "/proc/sys/kernel/threads-max";
    load("")?;
    let usual = fs::read(LIMIT).unwrap();
    step(format!("echo 1 >{LIMIT}"));
    fs::write(LIMIT, "1").unwrap();
    let result = store("control", "start");
    fs::write(LIMIT, usual).unwrap();

    let advice = "how `spawn` tests the pointer: a failure is an `ERR_PTR`, and never null";
    expect(result, Err(Errno::EAGAIN), advice)?;
    expect_no_players("who drops the closure, if no thread was created")
}

fn ends_by_itself() -> Outcome {
    load("tick_ms=1")?;
    control("game")?;
    let advice = "whether the thread returns when its closure does";
    eventually(|| number("moves"), 16, advice)?;
    eventually(threads, vec![], advice)?;
    // The task is freed an RCU grace period later. A right answer passes with or without this wait.
    thread::sleep(Duration::from_millis(300));
    if_it_hangs("whether the `Thread` holds a reference to its task");
    control("stop")?;
    expect_no_players("who drops the closure, if it returns by itself")
}

fn unloads() -> Outcome {
    start_and_wait_for(2, "tick_ms=1")?;
    unload()?;
    eventually(threads, vec![], "whether `drop` stops the thread")
}
