// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A game that the tests with and without the module both play.

use crate::pty::Pty;

/// Starts on the empty 4x4 board and plays each hint, which beats the best defence in five moves.
pub fn win_by_the_hints(pty: &mut Pty) {
    for worth in ["O wins in 4", "O wins in 2", "O has won"] {
        pty.wait_for("Your move");
        pty.send("t");
        pty.wait_for(worth);
        pty.send("\r");
        pty.wait_until("the move", |pty| !pty.text().contains("Hint"));
    }
    pty.wait_for("You won!");
}
