# SPDX-License-Identifier: GPL-2.0 OR MIT
# mypy: ignore-errors
"""Runs inside gdb, and lets a backtrace pass through kernel code that has no debug information.

gdb guesses at such a function's frame from its first instructions. It is often wrong, and on arm64 may
go round in circles. The small kernels have frame pointers, so this follows those. Only gdb has the
types of its module, so mypy can't check this file.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import gdb
from gdb.unwinder import Unwinder, register_unwinder

KERNEL_HALF = 1 << 63
# Where `struct pt_regs` keeps them, in words.
X86_SAVED = {"r15": 0, "r14": 1, "r13": 2, "r12": 3, "rbp": 4, "rbx": 5, "rip": 16, "rsp": 19}
ARM64_SAVED = {f"x{number}": number for number in range(31)} | {"sp": 31, "pc": 32}
ARM64_FRAME_RECORD = 37
# From arm64's asm/stacktrace/frame.h.
FRAME_META_TYPE_PT_REGS = 2


@dataclass
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


def value(number: int) -> gdb.Value:
    word = gdb.selected_inferior().architecture().integer_type(64, False)
    return gdb.Value(number.to_bytes(8, "little"), word)


def word_at(address: int) -> int:
    return int.from_bytes(gdb.selected_inferior().read_memory(address, 8), "little")


def saved(pt_regs: int, places: dict[str, int]) -> dict[str, int]:
    return {name: word_at(pt_regs + 8 * place) for name, place in places.items()}


def x86_caller(fp: int) -> dict[str, int]:
    # An interrupt or a system call: the odd pointer marks the registers that it saved.
    if fp & 1:
        return saved(fp - 1, X86_SAVED)
    return {"rbp": word_at(fp), "rip": word_at(fp + 8), "rsp": fp + 16}


def arm64_caller(fp: int) -> dict[str, int]:
    # An interrupt leaves an empty record among the registers that it saved, followed by this mark.
    if word_at(fp) == 0 and word_at(fp + 16) == FRAME_META_TYPE_PT_REGS:
        return saved(fp - 8 * ARM64_FRAME_RECORD, ARM64_SAVED)
    return {"x29": word_at(fp), "x30": word_at(fp + 8), "pc": word_at(fp + 8), "sp": fp + 16}


class FramePointers(Unwinder):
    def __call__(self, frame: gdb.PendingFrame) -> gdb.UnwindInfo | None:
        is_x86 = "x86" in frame.architecture().name()
        names = ("rip", "rbp") if is_x86 else ("pc", "x29")
        pc, fp = (int(frame.read_register(name)) % (1 << 64) for name in names)
        if min(pc, fp) < KERNEL_HALF or gdb.find_pc_line(pc).symtab:
            return None
        # On arm64 the innermost function may have no frame, so it is left to gdb. But one that a call
        # has just returned to has a frame, which `finish` must know again.
        if not is_x86 and frame.level() == 0 and int(frame.read_register("x30")) % (1 << 64) != pc:
            return None
        try:
            caller = x86_caller(fp) if is_x86 else arm64_caller(fp)
        except gdb.MemoryError:
            return None
        info = frame.create_unwind_info(FrameId(value(fp + 16), value(pc)))
        for name, number in caller.items():
            info.add_saved_register(name, value(number))
        return info


class KernelOnly:
    """Ends a backtrace where the kernel was entered."""

    name, priority, enabled = "kernel only", 100, True

    def filter(self, frames: Iterator) -> Iterator:
        return itertools.takewhile(lambda frame: frame.address() >= KERNEL_HALF, frames)


register_unwinder(None, FramePointers("frame pointers"))
gdb.frame_filters[KernelOnly.name] = KernelOnly()
