// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The Go Text Protocol (GTP), version 2, for any game in which two colours place stones.
//!
//! To turn a player into an engine, implement [`Engine`] and call [`serve`], as
//! `examples/tic_tac_toe.rs` does. To drive somebody else's engine, use [`Client`].

#![forbid(unsafe_code)]

mod client;
mod clock;
mod command;
mod engine;
mod process;
mod server;
mod types;

pub use client::{Client, ClientError};
pub use clock::TimeLeft;
pub use engine::{Board, Engine, Score};
pub use server::serve;
pub use types::{Color, Move, SyntaxError, Vertex};
