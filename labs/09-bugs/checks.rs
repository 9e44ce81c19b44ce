// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 9: one for each driver.

use libc::{O_RDONLY, O_RDWR, O_WRONLY};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("score: three games win a match", counts_a_match),
    ("table: closing a file frees its table", frees_its_tables),
    ("clock: eight ticks are noted", notes_its_ticks),
    ("turn: a reader gets every move", passes_each_move),
];

fn counts_a_match() -> Outcome {
    load("driver=1")?;
    let file = Device::open(O_WRONLY)?;
    if_it_hangs("the stack below: which lock the writer waits for, and who holds it");
    for side in b"OXOOX".chunks(1) {
        expect(file.write(side), Ok(1), "`write`")?;
    }
    let advice = "whether the third game still ends the match";
    expect(show("score"), Ok(bytes("0-1 1-0\n")), advice)
}

fn frees_its_tables() -> Outcome {
    const FILES: i64 = 64;
    load("driver=2")?;
    let before = kernel_bytes();
    for _ in 0..FILES {
        let file = Device::open(O_RDWR)?;
        expect(file.write(b"A"), Ok(1), "`write`")?;
        let advice = "whether the player stays seated while the file is open";
        expect(file.read(1), Ok(bytes("A")), advice)?;
        step("close it");
    }
    step(format!("compare /proc/meminfo with {FILES} files ago"));
    let kib_each = (kernel_bytes() - before) / FILES / 1024;
    ensure(
        kib_each < 32,
        "about as much kernel memory in use as before",
        format!("{kib_each} KiB more for each file"),
        "who still holds an `Arc` of the table when its file is closed",
    )
}

fn notes_its_ticks() -> Outcome {
    load("driver=3")?;
    let lines = |text: Bytes| text.0.iter().filter(|&&byte| byte == b'\n').count();
    let advice = "the count of lines in that file: whether each tick still leaves its note";
    eventually(|| show("lateness").map(lines), Ok(8), advice)
}

fn passes_each_move() -> Outcome {
    load("driver=4")?;
    let writer = Device::open(O_WRONLY)?;
    if_it_hangs("what the reader misses if the move comes after its test and before its wait");
    // The reader's first sleep is its pondering. On a busy machine that may be over before the move
    // is written, so there are several rounds.
    for cell in b"1234".chunks(1) {
        let file = Device::open(O_RDONLY)?;
        let reader = Background::start(move || file.read(1));
        reader.wait_until_asleep()?;
        expect(writer.write(cell), Ok(1), "`write`")?;
        expect(reader.finish(), Ok(bytes(cell)), "`take_move`")?;
    }
    Ok(())
}
