# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The host's half of the labs. course.py reads labs/, answers.py builds, and judge.py checks."""
