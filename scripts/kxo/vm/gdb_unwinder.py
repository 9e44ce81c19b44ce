# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs inside gdb, and lets a backtrace pass through kernel code that has no debug information."""
