// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 9: that each driver's bug is gone, and that it still does its job.

use std::sync::{mpsc, Arc};
use std::thread;
use std::time::Duration;

use libc::{O_RDONLY, O_RDWR, O_WRONLY};
use nix::unistd::{gettid, Pid};

use crate::locks::Words;
use crate::perf::{require_watchpoints, Point, WATCHPOINTS};
use crate::prelude::*;
use crate::stepper::{outrank_the_call, Stepper};

pub(crate) const CHECKS: &[Check] = &[
    ("score: three games win a match", counts_a_match),
    ("score: two writers lose no game", counts_every_game),
    ("table: closing a file frees its table", frees_its_tables),
    ("clock: eight ticks are noted", notes_its_ticks),
    ("turn: a reader gets every move", passes_each_move),
    (
        "turn: a reader ponders, and then sleeps until a move or a signal",
        waits,
    ),
    (
        "turn: a move may come at any moment of a read",
        misses_no_move,
    ),
];

fn counts_a_match() -> Outcome {
    load("driver=1")?;
    let file = Device::open(O_WRONLY)?;
    if_it_hangs("the stack below: which lock the writer waits for, and who holds it");
    for side in b"OXOOX".chunks(1) {
        expect(file.write(side), Ok(1), "`write`")?;
    }
    let advice = "whether the third game still ends the match";
    expect(show("score"), Ok(bytes("0-1 1-0\n")), advice)?;
    for side in b"OXXX".chunks(1) {
        expect(file.write(side), Ok(1), "`write`")?;
    }
    expect(show("score"), Ok(bytes("0-1 1-1\n")), advice)
}

fn counts_every_game() -> Outcome {
    let mut gaps = Gaps::new();
    gaps.watch(|| load("driver=1"))?;
    let (first, second) = (Device::open(O_WRONLY)?, Device::open(O_WRONLY)?);
    expect(first.write(b"O"), Ok(1), "`write`")?;
    let mut matches = 0;
    while gaps.remain() {
        expect(first.write(b"O"), Ok(1), "`write`")?;
        // One of these wins the match, and the other is the first game of the next.
        let results = gaps.run(|| first.write(b"O"), || second.write(b"O"));
        expect(results, (Ok(1), Ok(1)), "`write`")?;
        matches += 1;
        let advice = "what another writer can do between the third game and the end of the match";
        expect(
            show("score"),
            Ok(bytes(format!("1-0 {matches}-0\n"))),
            advice,
        )?;
    }
    Ok(())
}

fn frees_its_tables() -> Outcome {
    const FILES: i64 = 16;
    load("driver=2")?;
    let (allocations, before) = (Allocations::record(), kernel_bytes());
    let kib_each = || (kernel_bytes() - before) / FILES / 1024;

    let mut files = Vec::new();
    for number in 0..FILES {
        let file = Device::open(O_RDWR)?;
        let advice = "whether each file has a table of its own, with an empty seat";
        expect(file.read(1), Err(Errno::ENODATA), advice)?;
        // Some files get no player, some one, and some a second. Some are never read again.
        for name in b"AB".chunks(1).take(number as usize % 3) {
            expect(file.write(name), Ok(1), "`write`")?;
            for _ in 0..number % 2 * 2 {
                let advice = "whether the player stays seated while the file is open";
                expect(file.read(1), Ok(bytes(name)), advice)?;
            }
        }
        files.push(file);
    }
    step("look at /proc/meminfo");
    let (kib, advice) = (kib_each(), "whether each table still has its memory");
    let got = format!("{kib} KiB more for each file");
    ensure(kib >= 96, "128 KiB more for each open file", got, advice)?;

    step("close them all, and look again");
    drop(files);
    let advice = "who still holds an `Arc` of the table when its file is closed";
    let kib = kib_each();
    let got = format!("{kib} KiB more for each file");
    ensure(
        kib < 32,
        "about as much memory in use as before",
        got,
        advice,
    )?;
    step("compare each kmalloc with the kfrees");
    let left = allocations.live().len();
    let got = format!("{left} allocations are left");
    ensure(left == 0, "that all is freed", got, advice)
}

fn notes_its_ticks() -> Outcome {
    load("driver=3")?;
    let notes = || {
        let text = show("lateness").map_or(Vec::new(), |text| text.0);
        let text = String::from_utf8_lossy(&text);
        text.lines()
            .map(str::parse)
            .collect::<Vec<Result<u64, _>>>()
    };
    let advice = "the count of lines in that file: whether each tick leaves one note";
    eventually(|| notes().len(), 8, advice)?;
    // A right answer passes however long this takes.
    thread::sleep(Duration::from_millis(50));
    let notes = notes();
    expect(notes.len(), 8, advice)?;
    // An interrupt always takes some time to arrive, and the notes are rounded up.
    let are_late = notes.iter().all(|note| matches!(note, Ok(1..)));
    let advice = "whether each note is still the lateness of its tick";
    ensure(
        are_late,
        "eight times above 0",
        format!("{notes:?}"),
        advice,
    )
}

/// How often the thread with this id has gone to sleep, or 0 if it has ended.
fn sleeps_of(thread: Pid) -> u64 {
    let status = read(format!("/proc/self/task/{thread}/status"));
    let mut lines = status.lines();
    let count = lines.find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count
        .and_then(|count| count.trim().parse().ok())
        .unwrap_or(0)
}

/// The result of `call`, and how often it slept.
fn counting_sleeps<T>(call: impl FnOnce() -> T) -> (T, u64) {
    let before = sleeps_of(gettid());
    let result = quietly(call);
    (result, sleeps_of(gettid()) - before)
}

fn passes_each_move() -> Outcome {
    load("driver=4")?;
    let writer = Device::open(O_WRONLY)?;
    let lost = "what the reader misses if the move comes after its test and before its wait";
    if_it_hangs(lost);
    // The reader outranks this thread on its CPU. So the move comes as soon as the reader sleeps.
    pin_to(0);
    let (mut readers_sleeps, mut writers_sleeps) = (u64::MAX, u64::MAX);
    // A page fault can add a sleep, so the fewest of several rounds count.
    for cell in b"123".chunks(1) {
        let file = Device::open(O_RDONLY)?;
        let reader = Background::start(move || {
            outrank_others();
            step("read a move, of which there is none yet");
            counting_sleeps(|| file.read(1))
        });
        reader.wait_until_asleep()?;
        step("write a move, while that thread ponders");
        let (written, sleeps) = counting_sleeps(|| writer.write(cell));
        expect(written, Ok(1), "`write`")?;
        writers_sleeps = writers_sleeps.min(sleeps);
        let (read, sleeps) = reader.finish();
        expect(read, Ok(bytes(cell)), "`take_move`")?;
        readers_sleeps = readers_sleeps.min(sleeps);
    }
    let advice = "which lock the reader holds while it ponders, and what the writer waits for";
    let expected = "that the writer doesn't wait";
    ensure(writers_sleeps == 0, expected, "it sleeps", advice)?;
    let expected = "that the reader takes the move once it has pondered";
    ensure(readers_sleeps <= 1, expected, "it sleeps again first", lost)
}

fn misses_no_move() -> Outcome {
    require_watchpoints("a move that is lost between two holds of the lock");
    let words = Words::load("driver=4")?;
    let file = Arc::new(Device::open(O_RDWR)?);
    let lock = words.stored_by(|| assert_eq!(file.write(b"0"), Ok(1)));
    let lock: Vec<_> = lock
        .into_iter()
        .take(WATCHPOINTS)
        .map(Point::Store)
        .collect();
    expect(file.read(1), Ok(bytes("0")), "`take_move`")?;

    if_it_hangs("whether the reader holds the lock all the way from its last test into its wait");
    for stop in 1.. {
        step("read a move, and stop whenever that changes the slot or its lock");
        let (readers_file, writers_file) = (file.clone(), file.clone());
        let reader = Stepper::start(&lock, move || quietly(|| readers_file.read(1)));
        let is_held = reader.advance_to(stop);
        let writer = Background::start(move || {
            outrank_the_call();
            writers_file.write(b"5")
        });
        // It sleeps if the reader has the lock.
        writer.wait_until_asleep()?;
        expect(reader.finish(), Ok(bytes("5")), "`take_move`")?;
        expect(writer.finish(), Ok(1), "`write`")?;
        if !is_held {
            break;
        }
    }
    Ok(())
}

fn waits() -> Outcome {
    load("driver=4")?;
    let writer = Device::open(O_WRONLY)?;
    let start_reader = || {
        let file = Device::open(O_RDONLY)?;
        let (tell, told) = mpsc::channel();
        let reader = Background::start(move || {
            step("read a move, of which there is none yet");
            tell.send((gettid(), sleeps_of(gettid()))).unwrap();
            quietly(|| file.read(1))
        });
        let (id, before) = told.recv().unwrap();
        wait_until(
            "that thread has slept twice: to ponder, and to wait",
            || reader.has_returned() || sleeps_of(id) >= before + 2,
            "whether a reader that finds no move still ponders, and then waits",
        )?;
        Ok((reader, id))
    };
    let ((first, _), (second, id)) = (start_reader()?, start_reader()?);
    let advice = "whether a reader waits until there is a move";
    expect(first.has_returned() || second.has_returned(), false, advice)?;

    let is_left_alone = |_| {
        let before = sleeps_of(id);
        thread::sleep(Duration::from_millis(300));
        sleeps_of(id) == before
    };
    ensure(
        (0..3).any(is_left_alone),
        "a reader that sleeps until it is woken",
        "it keeps waking up to look",
        "how the reader waits: a timeout only hides a lost wake-up",
    )?;

    expect(writer.write(b"7"), Ok(1), "`write`")?;
    let one_has_returned = || first.has_returned() || second.has_returned();
    wait_until("a reader returns", one_has_returned, "whom `write` wakes")?;
    let (winner, loser) = match first.has_returned() {
        true => (first, second),
        false => (second, first),
    };
    let advice = "what a reader does if it is woken, and the other one has taken the move";
    expect(winner.finish(), Ok(bytes("7")), advice)?;
    loser.wait_until_asleep()?;
    expect(loser.has_returned(), false, advice)?;
    loser.interrupt()?;
    expect(
        loser.finish(),
        Err(Errno::EINTR),
        "what a signal does to the wait",
    )
}
