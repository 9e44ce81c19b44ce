// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 6.

use std::ops::Range;

use libc::{O_NONBLOCK, O_RDONLY, O_RDWR};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("O_NONBLOCK never waits", never_waits),
    ("read waits for each move", waits_for_moves),
    ("read gives whole events, and loses none", loses_nothing),
    ("a signal ends the wait", takes_signals),
    ("poll waits for a move", polls),
    ("two readers get each event once", shares_the_events),
    ("an open file holds the module", holds_the_module),
];

/// No move is played while a check lasts.
const NO_MOVES: &str = "tick_ms=60000";
const WAKING: &str = "whether the work puts the event into the fifo, and then wakes the readers";

/// The numbers of the events in what `read` gave.
fn numbers(read: Result<Bytes, Errno>) -> Outcome<Vec<u16>> {
    match read {
        Ok(Bytes(data)) if !data.is_empty() && data.len() % 8 == 0 => {
            let number = |event: &[u8]| u16::from_ne_bytes([event[4], event[5]]);
            Ok(data.chunks(8).map(number).collect())
        }
        other => Err(Failure::new(
            "one or more events of 8 bytes",
            format!("{other:?}"),
            "what `read` returns: the count of bytes in whole events, and never 0",
        )),
    }
}

fn expect_moves(read: Result<Bytes, Errno>, moves: Range<u16>, advice: &str) -> Outcome {
    let got = numbers(read)?;
    let expected = Vec::from_iter(moves);
    let describe = |numbers| format!("the moves {numbers:?}");
    ensure(got == expected, describe(&expected), describe(&got), advice)
}

fn never_waits() -> Outcome {
    load(NO_MOVES)?;
    let file = Device::open(O_RDONLY | O_NONBLOCK)?;
    let advice = "whether `read` tests `file.flags()` before it sleeps";
    if_it_hangs(advice);
    expect(file.read(8), Err(Errno::EAGAIN), advice)?;
    expect(file.poll(0), Ok(false), "`poll`, while the fifo is empty")
}

fn waits_for_moves() -> Outcome {
    load("tick_ms=20")?;
    let file = Device::open(O_RDONLY)?;
    if_it_hangs(WAKING);
    let first = [&0xaaaa_aaa8_u32.to_ne_bytes()[..], &[0; 4]].concat();
    expect(file.read(8), Ok(Bytes(first)), "what `read` copies out")?;
    for number in 1..8 {
        let advice = "whether `read` removes what it has copied, and no more";
        expect_moves(file.read(8), number..number + 1, advice)?;
    }
    Ok(())
}

fn loses_nothing() -> Outcome {
    load("tick_ms=1")?;
    eventually(|| show("unread"), Ok(bytes("64\n")), "the work")?;
    let file = Device::open(O_RDONLY)?;
    let advice = "a buffer too small for one event is an error";
    expect(file.read(7), Err(Errno::EINVAL), advice)?;
    let advice = "whether `read` passes on the copy's error";
    expect(file.read_to_bad_pointer(16), Err(Errno::EFAULT), advice)?;
    let advice = "whether events leave the fifo only once they are copied, and as many as fit are";
    expect_moves(file.read(20), 0..2, advice)?;
    expect_moves(file.read(62 * 8), 2..64, advice)?;
    let advice = "what the work does when `put` finds the fifo full";
    expect_moves(file.read(8), 64..65, advice)
}

fn takes_signals() -> Outcome {
    load(NO_MOVES)?;
    let file = Device::open(O_RDONLY)?;
    let reader = Background::start(move || file.read(8));
    reader.wait_until_asleep()?;
    reader.interrupt_and_restart()?;
    reader.wait_until_asleep()?;
    let advice = "the error for a signal: only ERESTARTSYS lets the kernel start the call again";
    if reader.has_returned() {
        let got = format!("{:?}", reader.finish());
        return Err(Failure::new("that the read goes on waiting", got, advice));
    }
    reader.interrupt()?;
    expect(reader.finish(), Err(Errno::EINTR), advice)
}

fn polls() -> Outcome {
    load("tick_ms=50")?;
    let file = Device::open(O_RDONLY | O_NONBLOCK)?;
    if_it_hangs(
        "whether `poll` calls `register_wait`, and returns READABLE when there is an event",
    );
    for _ in 0..4 {
        expect(file.poll(-1), Ok(true), "what `poll` returns")?;
        numbers(file.read(512))?;
    }
    Ok(())
}

fn shares_the_events() -> Outcome {
    load("tick_ms=2")?;
    if_it_hangs(WAKING);
    let mut readers = Vec::new();
    for _ in 0..2 {
        let file = Device::open(O_RDONLY)?;
        let read_50 =
            move || -> Outcome<Vec<_>> { (0..50).map(|_| numbers(file.read(8))).collect() };
        readers.push(Background::start(read_50));
    }
    let mut got = Vec::new();
    for reader in readers {
        got.extend(reader.finish()?.concat());
    }
    got.sort_unstable();
    ensure(
        got.iter().copied().eq(0..100),
        "each of the moves 0 to 99, once",
        format!("{got:?}"),
        "what keeps a second reader out between `peek` and `skip`",
    )
}

/// `sys/` and the VFS do these two things for every driver.
fn holds_the_module() -> Outcome {
    load(NO_MOVES)?;
    let file = Device::open(O_RDWR)?;
    let advice = "a method that is left out is answered by the VFS";
    expect(file.write(b"."), Err(Errno::EINVAL), advice)?;
    expect(
        try_unload(),
        Err(Errno::EWOULDBLOCK),
        "`owner` in sys/fops.rs",
    )
}
