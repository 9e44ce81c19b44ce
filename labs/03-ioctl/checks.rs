// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 3. The last one uses `history.c`, and so holds `kxolab.h` to the same numbers.

use nix::{request_code_read, request_code_write};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("a new game has an empty history", starts_empty),
    ("each move takes four bits", packs_the_moves),
    ("a bad move is refused", refuses_bad_moves),
    ("an unknown command gives ENOTTY", refuses_other_commands),
    ("a bad pointer gives EFAULT", refuses_bad_pointers),
    ("a program in C can use kxolab.h", serves_a_c_program),
];

const PLAY: libc::Ioctl = request_code_write!(b'x', 1, 4);
const HISTORY: libc::Ioctl = request_code_read!(b'x', 2, 16);

fn new_game() -> Outcome<Device> {
    load("")?;
    Device::open(libc::O_RDWR)
}

fn play(file: &Device, mut cell: u32) -> Result<i32, Errno> {
    // SAFETY: The argument is the `u32` that the command takes.
    unsafe { file.ioctl(&format!("KXOLAB_PLAY, &{cell}"), PLAY, &raw mut cell) }
}

fn expect_history(file: &Device, moves: u64, count: u8) -> Outcome {
    const UNTOUCHED: u8 = 0xee;
    let mut buffer = [UNTOUCHED; 32];
    // SAFETY: The buffer has room for the record, twice over.
    let result = unsafe { file.ioctl("KXOLAB_HISTORY, &history", HISTORY, &raw mut buffer) };
    let advice = "the command's number, which holds its direction and the size of `History`: 16";
    expect(result, Ok(0), advice)?;

    let describe = |moves, count| format!("moves = {moves:#018x}, count = {count}");
    let got = u64::from_ne_bytes(buffer[..8].try_into().unwrap());
    let (got, expected) = (describe(got, buffer[8]), describe(moves, count));
    let advice = "the order of the fields, and of the moves: the first is in the lowest bits";
    ensure(got == expected, expected, got, advice)?;
    let advice = "`reserved`, which must be a field, and be copied with the rest";
    expect(&buffer[9..16], &[0; 7], advice)?;
    let advice = "the length of the copy: these are the bytes after the struct";
    expect(&buffer[16..], &[UNTOUCHED; 16], advice)
}

fn starts_empty() -> Outcome {
    expect_history(&new_game()?, 0, 0)
}

fn packs_the_moves() -> Outcome {
    let file = new_game()?;
    let advice = "KXOLAB_PLAY's number and pointer, and which cells `play` takes to be taken";
    for cell in [5, 10, 3] {
        expect(play(&file, cell), Ok(0), advice)?;
    }
    expect_history(&file, 0x3a5, 3)?;
    for cell in [0, 1, 2, 4, 6, 7, 8, 9, 11, 12, 13, 14, 15] {
        expect(play(&file, cell), Ok(0), advice)?;
    }
    expect_history(&file, 0xfedc_b987_6421_03a5, 16)?;
    let advice = "on a full board, every cell is taken";
    expect(play(&file, 15), Err(Errno::EBUSY), advice)
}

fn refuses_bad_moves() -> Outcome {
    let file = new_game()?;
    for cell in [0, 7] {
        expect(play(&file, cell), Ok(0), "`play`")?;
        let advice = "how `play` finds that a cell is taken";
        expect(play(&file, cell), Err(Errno::EBUSY), advice)?;
    }
    for cell in [16, 257, u32::MAX] {
        let advice = "whether all 32 bits are checked, before any cast or mask";
        expect(play(&file, cell), Err(Errno::EINVAL), advice)?;
    }
    expect_history(&file, 0x70, 2)
}

fn refuses_other_commands() -> Outcome {
    let file = new_game()?;
    let mut buffer = [0u8; 64];
    for (name, command) in [
        ("_IOR('x', 3, 16 bytes)", request_code_read!(b'x', 3, 16)),
        ("_IOR('x', 2, 8 bytes)", request_code_read!(b'x', 2, 8)),
        ("TCGETS, as isatty() does", libc::TCGETS),
    ] {
        // SAFETY: The buffer has room for what any of these could write.
        let result = unsafe { file.ioctl(name, command, &raw mut buffer) };
        let advice = "the last arm of the `match`, which should compare the whole number";
        expect(result, Err(Errno::ENOTTY), advice)?;
    }
    Ok(())
}

fn refuses_bad_pointers() -> Outcome {
    let file = new_game()?;
    for (name, command) in [("KXOLAB_PLAY", PLAY), ("KXOLAB_HISTORY", HISTORY)] {
        // SAFETY: Nothing is mapped there.
        let result = unsafe { file.ioctl(&format!("{name}, a bad pointer"), command, BAD_POINTER) };
        let advice = "whether the copy's error is passed on, with `?`";
        expect(result, Err(Errno::EFAULT), advice)?;
    }
    expect_history(&file, 0, 0)
}

fn serves_a_c_program() -> Outcome {
    load("")?;
    let path = program("history");
    std::env::set_current_dir(path.parent().unwrap()).unwrap();
    let advice = "whether the driver matches kxolab.h";
    let expected = bytes("Moves: B2 -> A1 -> D4\n");
    expect(shell("./history 5 0 15"), expected, advice)
}
