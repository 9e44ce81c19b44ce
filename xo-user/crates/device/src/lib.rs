// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A safe interface to `/dev/kxo`.
