// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What crosses between the module and user space. `kxo.h` says the same in C.
//!
//! Every record has fixed-size fields in native byte order and no hidden padding, and is laid out
//! alike for 32-bit and 64-bit callers. `Documentation/abi.md` describes the behaviour.

mod event;
mod figures;
pub mod ioctl;
mod layout;
mod learner;
mod pipeline;
mod records;
pub mod text;

pub use event::*;
pub use figures::*;
pub use layout::Layout;
pub use learner::*;
pub use pipeline::*;
pub use records::*;

/// The layout of every record, file by file.
pub const LAYOUTS: &[&[Layout]] = &[
    event::LAYOUTS,
    figures::LAYOUTS,
    learner::LAYOUTS,
    pipeline::LAYOUTS,
    records::LAYOUTS,
];

/// Flag: readers get game events.
pub const DISPLAY: u32 = 1 << 0;
/// Flag: games advance.
pub const RESUME: u32 = 1 << 1;
/// Flag: no new game starts.
pub const END: u32 = 1 << 2;
/// Every flag there is.
pub const ALL_FLAGS: u32 = DISPLAY | RESUME | END;

/// In place of a side: no game is in progress, or the game was drawn.
pub const NOBODY: u8 = 2;
/// In place of a player: a person, or a program that the module doesn't know.
pub const PLAYER_OTHER: u8 = 3;
/// Added to a player of which a move came from user space.
pub const FROM_USER: u8 = 0x80;

/// The most tables that can play at once.
pub const MAX_TABLES: usize = 256;
/// The most files that can be open at once.
pub const MAX_OPEN_FILES: usize = 256;
/// How many finished games the module keeps.
pub const HISTORY_GAMES: usize = 4096;
/// How many events an open file holds before its reader counts as behind.
pub const FIFO_EVENTS: usize = 4096;
