# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Says whether kxo.ko can be built for, and loaded into, KDIR (default: the running kernel).
It changes nothing, and exits with 1 if it finds a problem."""

from ..doctor import Checkup
from . import parser


def main(arguments: list[str]) -> int:
    parser("make doctor", __doc__).parse_args(arguments)
    checkup = Checkup()
    if checkup.release and checkup.options:
        checkup.check_loading()
    print(*checkup.findings, sep="\n")
    return 1 if checkup.remedies else 0
