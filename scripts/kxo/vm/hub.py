# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes the one port to the guest and a socket that clients connect to, and gives each a job."""

import contextlib
import itertools
import os
import queue
import socket
import struct
import threading
from pathlib import Path

from .console import Console, demangled, printable
from .protocol import Kind, receive, send

# None ends the connection.
Outbox = queue.SimpleQueue[tuple[Kind, bytes] | None]


class Hub:
    """Each client has a thread that reads from it and one that writes to it, so none waits for another."""

    def __init__(
        self, port: socket.socket, listener: socket.socket, console: Console, folder: Path
    ) -> None:
        self._port, self._console, self._folder = port, console, folder
        self._sending = threading.Lock()
        self._outboxes: dict[int, Outbox] = {}
        self._stopped = False
        console.on_report = self._report
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        threading.Thread(target=self._read_guest, daemon=True).start()

    def _report(self, text: str) -> None:
        with contextlib.suppress(OSError), (self._folder / "reports").open("a") as file:
            file.write(text)
        for outbox in list(self._outboxes.values()):
            outbox.put((Kind.REPORT, text.encode()))

    def _read_guest(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                job, kind, data = receive(self._port)
                if kind == Kind.MODULES:
                    (self._folder / "modules").write_bytes(data)
                elif kind == Kind.REPORT:
                    self._report(demangled(printable(data)))
                elif outbox := self._outboxes.get(job):
                    outbox.put((kind, data))
        self._console.catch_up()
        self._stopped = True
        for outbox in list(self._outboxes.values()):
            outbox.put(None)

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            for job in itertools.count(1):
                client = listener.accept()[0]
                credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                _pid, uid, _gid = struct.unpack("iII", credentials)
                outbox = self._outboxes[job] = Outbox()
                # The VM can write to its user's files, so nobody else gets a shell in it.
                if uid != os.geteuid() or self._stopped:
                    del self._outboxes[job]
                    client.close()
                    continue
                threading.Thread(target=self._read_client, args=(job, client), daemon=True).start()
                threading.Thread(
                    target=self._write_client, args=(outbox, client), daemon=True
                ).start()

    def _read_client(self, job: int, client: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                _, kind, data = receive(client)
                with self._sending:
                    send(self._port, kind, data, job)
        with contextlib.suppress(OSError), self._sending:
            send(self._port, Kind.HANG_UP, job=job)
            # If the guest has died instead, its last words are still to come.
            self._outboxes.pop(job).put(None)

    def _write_client(self, outbox: Outbox, client: socket.socket) -> None:
        exit_held_back = False
        with client, contextlib.suppress(OSError):
            while message := outbox.get():
                if message[0] == Kind.EXIT and not exit_held_back:
                    # What the kernel said about the job must reach the client before its end does.
                    self._console.catch_up()
                    outbox.put(message)
                    exit_held_back = True
                else:
                    send(client, *message)
            client.shutdown(socket.SHUT_RDWR)
