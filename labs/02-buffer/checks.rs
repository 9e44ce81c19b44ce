// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 2.

use libc::{O_APPEND, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("one file reads what another wrote", shares_the_buffer),
    ("read and write move the position", moves_the_position),
    ("pread and pwrite work at any offset", works_at_offsets),
    ("O_TRUNC empties, O_APPEND appends", truncates_and_appends),
    ("the buffer holds 4096 bytes", is_bounded),
    ("a bad pointer gives EFAULT", refuses_bad_pointers),
    ("two appenders lose nothing", appends_at_once),
    ("echo, cat and dd work", serves_the_tools),
];

const COUNT: &str = "`write_iter` returns the number of bytes that it took";

/// Loads the module, and returns a file through which `text` has been written.
fn load_with(text: &str) -> Outcome<Device> {
    load("")?;
    let file = Device::open(O_RDWR)?;
    expect(file.write(text.as_bytes()), Ok(text.len()), COUNT)?;
    Ok(file)
}

fn expect_contents(text: &str, advice: &str) -> Outcome {
    expect(Device::open(O_RDONLY)?.read(100), Ok(bytes(text)), advice)
}

fn shares_the_buffer() -> Outcome {
    let _file = load_with("hello")?;
    let advice = "`read_iter`, and that `open` empties the buffer only for O_TRUNC";
    expect_contents("hello", advice)
}

fn moves_the_position() -> Outcome {
    let writer = load_with("abc")?;
    expect(writer.write(b"def"), Ok(3), COUNT)?;
    expect_contents("abcdef", "whether `write_iter` sets `ki_pos_mut()`")?;
    let reader = Device::open(O_RDONLY)?;
    for part in ["abcd", "ef", ""] {
        let advice = "whether `read_iter` starts at `ki_pos()`, and moves it on";
        expect(reader.read(4), Ok(bytes(part)), advice)?;
    }
    Ok(())
}

fn works_at_offsets() -> Outcome {
    let file = load_with("abcdef")?;
    expect(file.write_at(b"XY", 1), Ok(2), COUNT)?;
    expect_contents("aXYdef", "a write in the middle keeps the bytes after it")?;
    expect(file.write_at(b"Z", 8), Ok(1), COUNT)?;
    expect_contents(
        "aXYdef\0\0Z",
        "a write beyond the end leaves a gap of zeros",
    )?;
    let advice = "where `read_iter` starts";
    expect(file.read_at(3, 2), Ok(bytes("Yde")), advice)?;
    let advice = "beyond the end there is nothing to read, and that is no error";
    expect(file.read_at(3, 1 << 40), Ok(bytes("")), advice)
}

fn truncates_and_appends() -> Outcome {
    let _file = load_with("a long line")?;
    let file = Device::open(O_WRONLY | O_TRUNC)?;
    expect(file.write(b"one"), Ok(3), COUNT)?;
    expect_contents("one", "whether `open` empties the buffer for O_TRUNC")?;
    let appender = Device::open(O_WRONLY | O_APPEND)?;
    expect(file.write(b" two"), Ok(4), COUNT)?;
    expect(appender.write(b" three"), Ok(6), COUNT)?;
    expect_contents(
        "one two three",
        "with O_APPEND, each write starts at the end",
    )
}

fn is_bounded() -> Outcome {
    let file = load_with("abcdef")?;
    let advice = "a write that doesn't fit takes as much as does, and returns that count";
    expect(file.write(&[b'x'; 5000]), Ok(4090), advice)?;
    let advice = "a write with no room at all fails; given 0, a program would try for ever";
    expect(file.write(b"y"), Err(Errno::ENOSPC), advice)?;
    expect(file.write_at(b"y", 1 << 40), Err(Errno::ENOSPC), advice)?;
    let len = file.read_at(5000, 0).map(|all| all.0.len());
    expect(len, Ok(4096), "how far the buffer has grown")
}

fn refuses_bad_pointers() -> Outcome {
    let file = load_with("abc")?;
    let advice = "the count that `copy_from_iter` returns";
    expect(file.write_from_bad_pointer(4), Err(Errno::EFAULT), advice)?;
    expect_contents("abc", "a write that fails must not grow the buffer")?;
    let file = Device::open(O_RDONLY)?;
    let advice = "the count that `copy_to_iter` returns: 0 would mean the end of the file";
    expect(file.read_to_bad_pointer(2), Err(Errno::EFAULT), advice)?;
    let advice = "asking for no bytes is no error";
    expect(file.read(0), Ok(bytes("")), advice)?;
    let advice = "a read that fails must not move the position";
    expect(file.read(2), Ok(bytes("ab")), advice)
}

fn appends_at_once() -> Outcome {
    load("")?;
    let mut threads = Vec::new();
    for letter in [b"o", b"x"] {
        let file = Device::open(O_WRONLY | O_APPEND)?;
        let append =
            move || (0..2000).try_for_each(|_| nix::unistd::write(&file, letter).map(drop));
        threads.push(Background::start(append));
    }
    step("each thread appends one byte 2000 times");
    for thread in threads {
        expect(thread.finish(), Ok(()), COUNT)?;
    }
    let len = Device::open(O_RDONLY)?.read(5000).map(|all| all.0.len());
    let advice = "whether the lock is held from finding the end until the bytes are there";
    expect(len, Ok(4000), advice)
}

fn serves_the_tools() -> Outcome {
    load("")?;
    let advice = "try the same commands by hand, as labs/README.md shows";
    let command = "echo hello >/dev/kxolab; echo world >>/dev/kxolab; cat /dev/kxolab";
    expect(shell(command), bytes("hello\nworld\n"), advice)?;
    let command = "dd if=/dev/kxolab bs=2 skip=3 count=2 status=none";
    expect(shell(command), bytes("worl"), advice)
}
