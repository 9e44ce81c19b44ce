// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The game and its players.
//!
//! This folder is compiled into both the module and the client, so it has no `unsafe`, no floats
//! and no dependencies. It neither allocates nor reads a clock: callers lend memory and tell the
//! time.

mod bitboard;
mod cell;
mod move_list;
mod packed;
mod player;
mod position;
pub mod rl;
mod rng;
mod rules;
pub mod search;
mod side;

pub use bitboard::Bitboard;
pub use cell::Cell;
pub use move_list::MoveList;
pub use packed::PackedBoard;
pub use player::Player;
pub use position::{IllegalMove, Outcome, Position};
pub use rng::Rng;
pub use rules::{BadRules, Rules};
pub use side::Side;
