# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds xo-user, and has it play the games itself. That needs no kernel and no VM."""

import os

from .. import cargo, setup
from . import parser


def main(arguments: list[str]) -> None:
    parser("make play", __doc__).parse_args(arguments)
    setup.prepare(setup.Needs(client=True))
    os.execv(cargo.client(), ["xo-user", "--user"])
