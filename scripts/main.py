# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs one command of kxo/commands/, and turns its failure into a message and an exit status."""

import importlib
import os
import signal
import sys

from kxo.host import SetupError
from kxo.steps import say, stop_children


def main() -> int:
    # A closed standard stream would be taken over by the first file that we open.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    # These end us as Ctrl-C does, by an exception, so that the terminal and the VM are tidied up.
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))

    _, name, *arguments = sys.argv
    command = importlib.import_module(f"kxo.commands.{name.replace('-', '_')}")
    try:
        return int(command.main(arguments) or 0)
    except SetupError as error:
        say(str(error))
        return error.status
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        stop_children()


if __name__ == "__main__":
    sys.exit(main())
