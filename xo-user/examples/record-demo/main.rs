// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Types at the real client and prints what its screen showed as an animated SVG.
//! `scripts/record-demo` runs this inside the VM.

mod svg;

use std::process::Command;
use std::time::{Duration, Instant};

use kxo_testing::module::Loaded;
use kxo_testing::pty::{Pty, CTRL_R, END};
use svg::Film;

const COLUMNS: u16 = 80;
const ROWS: u16 = 24;
const FRAME: Duration = Duration::from_millis(125);

/// Keys, the caption under the screen, and how many frames to record after them.
const SCRIPT: &[(&str, &str, u32)] = &[
    (
        "",
        "mcts and negamax play inside the kernel, in microseconds",
        28,
    ),
    (
        "ooo",
        "o three times chooses uct, which works for every move",
        24,
    ),
    ("++", "+ speeds the games up, and the load climbs", 72),
    ("k", "k shows a move's way through the kernel, live", 48),
    ("k", "k again goes back", 8),
    (
        CTRL_R,
        "Ctrl-R moves the AIs, and their load, into the client",
        72,
    ),
    (CTRL_R, "Ctrl-R again hands them back", 28),
    ("c", "c charts each AI's work, and where it ran", 32),
    ("h", "h lists the module's games", 8),
    ("\r", "A replay shows what each move was worth", 5),
    (END, "A replay shows what each move was worth", 16),
];

fn main() {
    let _module = Loaded::new("seed=1");
    let mut pty = Pty::spawn(Command::new("xo-user"), COLUMNS, ROWS);
    // The loads need a past, and a viewer that doesn't animate shows only the first frame.
    pty.wait_until("four games", |pty| pty.number_after("Score · ") >= Some(4));
    pty.wait_for(" won");

    let mut film = Film::new(COLUMNS, ROWS);
    for &(keys, caption, frames) in SCRIPT {
        pty.send(keys);
        for _ in 0..frames {
            let end = Instant::now() + FRAME;
            let mut read = 0;
            // Also until a read brings nothing, so that no half-drawn frame is taken.
            pty.wait_until("the next frame", |pty| {
                let quiet = std::mem::replace(&mut read, pty.output.len()) == read;
                quiet && Instant::now() >= end
            });
            film.shoot(pty.screen(), caption);
        }
    }
    print!("{}", film.to_svg(FRAME));
}
