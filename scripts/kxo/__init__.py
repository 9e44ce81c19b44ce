# SPDX-License-Identifier: GPL-2.0 OR MIT
"""kxo's set-up and its VM. Each file in commands/ is one `make` target; setup.py is where to start."""
