// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The 2048 command of xo-user.
