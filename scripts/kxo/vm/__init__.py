# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The host's half of the VM. boot.py starts one, and machine.py runs commands in it."""
