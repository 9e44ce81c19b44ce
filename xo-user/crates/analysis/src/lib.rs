// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The solve and bench commands of xo-user.
