// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The part of kxo that also runs in user space: the engine, the referee and the interface.
//!
//! Cargo enters here. Kbuild enters at `kxo_rs.rs` and compiles the same three folders into `kxo.ko`.

#![no_std]
#![forbid(unsafe_code)]

pub mod engine;
pub mod referee;
pub mod uapi;
