# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a report of the kernel's, and gives it with Rust's names demangled and a module's frames
followed by their file and line."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .. import cross
from ..host import answer, environment

# arm64 may add a letter that says where it found the frame.
NAMED_FRAME = re.compile(r"([\w.$]+)\+0x(\w+)/0x\w+ \[(\w+)\](?: \(\w+\))?$")
# These give the very instruction of a fault or an interrupt. Other frames hold the address after a call.
EXACT = re.compile(r"RIP:|pc :|\(P\)$")
# Of a module that has been unloaded, the kernel can give only the address.
BARE_FRAME = re.compile(r"^ +0x(ffff[0-9a-f]{12})$")
# Code that is inlined from Rust's library, the kernel's crates and sys/ is not what the user wrote.
NOT_THE_USERS = re.compile(r"/library/(core|alloc)/|(^|/)rust/[\w-]+/|(^|/)include/|(^|/)sys/|^\?")
MOST_FRAMES = 40


def demangled(text: str) -> str:
    names = ("c++filt", "--no-verbose", "--format=rust")
    return subprocess.check_output(names, input=text, text=True, env=environment())


@dataclass(frozen=True)
class Loaded:
    """A module as the guest has announced it."""

    name: str
    build_id: bytes
    sections: dict[str, int]

    @staticmethod
    def all_in(announcement: str) -> "list[Loaded]":
        return [
            Loaded(name, bytes.fromhex(build_id), _pairs(sections))
            for name, build_id, *sections in map(str.split, announcement.splitlines())
        ]


def _pairs(words: list[str]) -> dict[str, int]:
    return {name: int(at, 16) for name, at in zip(words[::2], words[1::2], strict=True)}


class Symbols:
    def __init__(self, folder: Path | None) -> None:
        """`folder` holds the modules' files."""
        self._folder = folder
        self._last_loaded: dict[str, Loaded] = {}

    def look_in(self, folder: Path) -> None:
        """For the next module, which may have the same name."""
        self._folder, self._last_loaded = folder, {}

    def note(self, announcement: str) -> None:
        self._last_loaded |= {module.name: module for module in Loaded.all_in(announcement)}

    def readable(self, report: str) -> str:
        lines = report.splitlines()
        frames = [i for i, it in enumerate(lines) if NAMED_FRAME.search(it) or BARE_FRAME.match(it)]
        for index in frames[:MOST_FRAMES]:
            if place := self._place_of(lines[index]):
                lines[index] += f" at {place}"
        return demangled("".join(f"{line}\n" for line in lines))

    def _place_of(self, frame: str) -> str:
        if named := NAMED_FRAME.search(frame):
            symbol, offset, module = named.groups()
            return self._after_symbol(module, symbol, int(offset, 16) - (not EXACT.search(frame)))
        if bare := BARE_FRAME.match(frame):
            return self._at_address(int(bare[1], 16) - 1)
        return ""

    def _after_symbol(self, module: str, symbol: str, offset: int) -> str:
        if not (file := self._file_of(module)):
            return ""
        row = rf"(?m)^(\w+) .* F (\S+)\t\w+ (?:\.hidden )?{re.escape(symbol)}$"
        found = re.search(row, answer(cross.binutil("objdump"), "--syms", file))
        return _line_at(file, found[2], int(found[1], 16) + offset) if found else ""

    def _at_address(self, address: int) -> str:
        starts = [
            (start, section, module.name)
            for module in self._last_loaded.values()
            for section, start in module.sections.items()
            if start <= address and ".text" in section
        ]
        if not starts:
            return ""
        start, section, module = max(starts)
        file = self._file_of(module)
        return _line_at(file, section, address - start) if file else ""

    def _file_of(self, module: str) -> Path | None:
        """None if the file has been built again since it was loaded: its lines would be wrong."""
        file = self._folder / f"{module}.ko" if self._folder else None
        if not file or not file.is_file():
            return None
        loaded = self._last_loaded.get(module)
        return file if not loaded or loaded.build_id in file.read_bytes() else None


def _line_at(file: Path, section: str, offset: int) -> str:
    """addr2line gives the innermost place first, and then each one that it was inlined into."""
    places = answer(cross.binutil("addr2line"), "--inlines", "-e", file, "-j", section, hex(offset))
    for place in places.splitlines():
        path, _, line = place.partition(" (discriminator")[0].rpartition(":")
        if not NOT_THE_USERS.search(path) and line.isdecimal() and line != "0":
            return f"{Path(path).name}:{line}"
    return ""
