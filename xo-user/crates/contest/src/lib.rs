// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The gtp, match and nngs commands of xo-user.
