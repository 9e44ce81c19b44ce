# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Connects this process's terminal or pipes to a running guest."""

import contextlib
import os
import selectors
import signal
import socket
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator

from console import Console
from machine import Machine

ESCAPE = b"\x1d" * 3  # Ctrl-]
VM_FAILED = 125
TIMED_OUT = 124
# The console is shown once it has been quiet for this many seconds, so a report comes in one piece.
SETTLE = 0.5
IF_HUNG = (
    "If it had hung, `scripts/vm --debug` checks the locking, and `make gdb` shows where it is"
)
FATAL_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)

# Undoes what a full-screen program that died may have left on: the alternate screen, mouse
# reports, a hidden cursor and colours.
SANE_SCREEN = b"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?25h\x1b[0m"
ENTER_ALTERNATE, LEAVE_ALTERNATE = b"\x1b[?1049h", b"\x1b[?1049l"


class EndedError(Exception):
    """The VM must stop before the job has finished."""

    def __init__(self, status: int, reason: str = "") -> None:
        super().__init__(reason)
        self.status = status


class Session:
    """Relays one job's input and output until it exits."""

    def __init__(self, machine: Machine, console: Console, interactive: bool) -> None:
        self._console = console
        self._sockets = machine.ports
        self._channels = {name: port.fileno() for name, port in machine.ports.items()}
        self._channels["console"] = machine.console
        self._interactive = interactive
        self._received = {"stdout": 0, "stderr": 0}
        self._expected: dict[str, int] | None = None
        self._status = VM_FAILED
        self._control = b""
        self._screen_tail = b""
        self._on_alternate_screen = False
        self._exit_stack = contextlib.ExitStack()

    def run(self, timeout: float | None) -> int:
        """Returns the job's exit status, or raises `EndedError`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        for number in FATAL_SIGNALS:
            signal.signal(number, end_on_signal)
        with self._exit_stack, selectors.DefaultSelector() as selector:
            for name in ("console", "stdout", "stderr", "control"):
                selector.register(self._channels[name], selectors.EVENT_READ, name)
            while self._received != self._expected:
                if deadline is not None and time.monotonic() > deadline:
                    raise EndedError(TIMED_OUT, f"the VM was ended after {timeout} s. {IF_HUNG}")
                ready = selector.select(SETTLE)
                for key, _ in ready:
                    self._receive(key.data)
                # A full-screen program would draw over a report, so that waits until it has left.
                if not ready and not self._on_alternate_screen:
                    self._console.show_news()
        return self._status

    def _receive(self, name: str) -> None:
        try:
            data = os.read(self._channels[name], 65536)
        except ConnectionResetError:
            data = b""
        if not data:
            raise EndedError(VM_FAILED, "the VM stopped before the command had finished")
        if name == "console":
            self._console.add(data)
        elif name == "control":
            *lines, self._control = (self._control + data).split(b"\n")
            for line in lines:
                self._obey(line.decode().split())
        else:
            self._received[name] += len(data)
            self._show(1 if name == "stdout" else 2, data)

    def _obey(self, words: list[str]) -> None:
        match words:
            case ["ready"]:
                if self._interactive:
                    self._exit_stack.enter_context(self._raw_terminal())
                    signal.signal(signal.SIGWINCH, lambda *_: self._send_size())
                    self._send_size()
                threading.Thread(target=self._forward_input, daemon=True).start()
            case ["exit", status, stdout, stderr]:
                self._status = int(status)
                self._expected = {"stdout": int(stdout), "stderr": int(stderr)}
            case _:
                raise EndedError(VM_FAILED, f"the guest said {words}")

    def _show(self, descriptor: int, data: bytes) -> None:
        if self._interactive:
            recent = self._screen_tail + data
            entered, left = recent.rfind(ENTER_ALTERNATE), recent.rfind(LEAVE_ALTERNATE)
            if entered != left:
                self._on_alternate_screen = entered > left
            self._screen_tail = recent[-len(ENTER_ALTERNATE) :]
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError:
            raise EndedError(128 + signal.SIGPIPE) from None

    def _send_size(self) -> None:
        with contextlib.suppress(OSError):
            columns, rows = os.get_terminal_size(1)
            self._sockets["control"].send(f"{rows} {columns}\n".encode(), socket.MSG_DONTWAIT)

    def _forward_input(self) -> None:
        guest = self._sockets["stdin"]
        # Reading the terminal from the background would stop the whole runner.
        if not self._interactive and os.isatty(0) and not in_foreground():
            guest.shutdown(socket.SHUT_WR)
            return
        recent = b""
        with contextlib.suppress(OSError):
            while data := os.read(0, 65536):
                if not self._interactive:
                    guest.sendall(data)
                    continue
                recent = recent[-len(ESCAPE) :] + data
                if ESCAPE in recent:
                    os.kill(os.getpid(), signal.SIGINT)
                    return
                # Keys that a hung guest won't take are dropped, or the escape could never be read.
                with contextlib.suppress(BlockingIOError):
                    guest.send(data, socket.MSG_DONTWAIT)
        with contextlib.suppress(OSError):
            guest.shutdown(socket.SHUT_WR)

    @contextlib.contextmanager
    def _raw_terminal(self) -> Iterator[None]:
        saved = termios.tcgetattr(0)
        tty.setraw(0, termios.TCSANOW)
        try:
            yield
        finally:
            with contextlib.suppress(OSError, termios.error):
                termios.tcsetattr(0, termios.TCSANOW, saved)
                os.write(1, SANE_SCREEN + (LEAVE_ALTERNATE if self._on_alternate_screen else b""))


def in_foreground() -> bool:
    """Whether this process may read the terminal on its standard input."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True


def is_interactive() -> bool:
    return os.isatty(0) and sys.stdout is not None and sys.stdout.isatty() and in_foreground()


def end_on_signal(number: int, _frame: object) -> None:
    for other in FATAL_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    hint = f". {IF_HUNG}" if number == signal.SIGINT else ""
    raise EndedError(128 + number, f"the VM was ended{hint}")
