// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The part of kxo that also runs in user space: the engine and the records of the interface.
//!
//! Cargo enters here. Kbuild enters at `kxo_rs.rs` and compiles the same two folders into `kxo.ko`.

#![no_std]
#![forbid(unsafe_code)]

pub mod engine;
pub mod uapi;
