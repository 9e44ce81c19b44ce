// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The terminal client of kxo.

fn main() {}
