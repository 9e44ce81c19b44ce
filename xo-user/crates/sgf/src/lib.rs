// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Games of kxo as SGF files.
//!
//! Black is O. SGF counts rows from the top and GTP from the bottom, so A1 on 4x4 is `ad`.
//!
//! ```
//! use kxo_core::engine::{Cell, Position, Rules, Side};
//! use kxo_sgf::{Dialect, Game};
//!
//! let mut game = Game::new(Position::new(Rules::FOUR_BY_THREE, Side::O));
//! game.play(Side::O, Cell::parse("A1"))?;
//! let text = game.to_sgf(Dialect::Standard);
//! assert_eq!(text, "(;FF[4]GM[4]CA[UTF-8]SZ[4]RU[mnk k=3];B[ad])\n");
//! assert_eq!(kxo_sgf::parse(text.as_bytes())?, [game]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod game;
mod info;
mod read;
mod scan;
mod write;

pub use game::{Game, Move};
pub use info::{Ending, Info};
pub use read::{parse, read, read_from, Error, MAX_FILE_BYTES};
pub use write::{go_to_sgf, Dialect};
