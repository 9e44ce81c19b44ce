// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The real client, without the module. The tests are one program because each one is slow to link.

mod folder;
mod nngs_server;

mod analysis;
mod game2048;
mod gtp;
mod limits;
mod manual;
mod matches;
mod nngs;
mod options;
mod peers;
mod rl;
mod screens;
mod script;
mod stats;
mod terminal;

const XO_USER: kxo_testing::Program = kxo_testing::Program(env!("CARGO_BIN_EXE_xo-user"));
