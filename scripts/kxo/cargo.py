# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs Cargo with the chosen compiler, and gives the programs that it built."""

import functools
import json
import re
from pathlib import Path

from . import cross, rust
from .host import ROOT, TARGET, Word, answer, environment, remove
from .steps import locked, patiently, run, step, whole


def cargo(
    command: str, *arguments: Word, for_vm: bool = False, keep: bool = False, **variables: Word
) -> bytes:
    """The one place that runs Cargo. Its variables overrule the user's Cargo configuration, too."""
    compiler = rust.chosen()
    settings: dict[str, Word] = {
        "RUSTC": compiler.rustc,
        "RUSTC_WRAPPER": "",
        "CARGO_ENCODED_RUSTFLAGS": "",
        "CARGO_TARGET_DIR": TARGET,
        "CARGO_BUILD_TARGET": _host_triple(),
    }
    if for_vm and cross.root():
        triple, (linker, *flags) = f"{cross.guest().name}-unknown-linux-gnu", cross.c_compiler()
        rustflags = f"-Clinker={linker}", *(f"-Clink-arg={flag}" for flag in flags)
        settings["CARGO_ENCODED_RUSTFLAGS"] = "\x1f".join(rustflags)
        settings["CARGO_BUILD_TARGET"] = triple
        if not (compiler.sysroot / "lib/rustlib" / triple).is_dir():
            # The standard library is built from the source that the kernel needs anyway.
            rust.fetch_library_source(compiler)
            arguments = ("-Zbuild-std", *arguments)
            settings["RUSTC_BOOTSTRAP"] = "1"
            settings["__CARGO_TESTS_ONLY_SRC_ROOT"] = compiler.library_source() or ""
    made = environment(compiler.bin, **(settings | variables))
    return run(compiler.bin / "cargo", command, *arguments, env=made, cwd=ROOT, keep=keep)


@functools.cache
def _host_triple() -> str:
    return str(re.findall(r"host: (\S+)", answer(rust.chosen().rustc, "-vV"))[0])


def build(command: str, *arguments: Word) -> dict[str, Path]:
    """Gives each program by its name, and each test program as FOLDER-NAME."""
    options = ("--quiet", "--locked", "--message-format=json-render-diagnostics")
    programs = {}
    for line in cargo(command, *options, *arguments, for_vm=True, keep=True).splitlines():
        message = json.loads(line)
        if message.get("executable"):
            name = message["target"]["name"]
            if message["profile"]["test"]:
                name = f"{Path(message['manifest_path']).parent.name}-{name}"
            programs[name] = Path(message["executable"])
    return programs


@functools.cache
def client() -> Path:
    with patiently("building xo-user"):
        return build("build", "--release", "-p", "xo-user")["xo-user"]


@functools.cache
def guest() -> Path:
    """The VM's half of the runner. It is linked statically, since it starts before any mount."""
    static = ("--", "-Ctarget-feature=+crt-static", "-Cstrip=symbols")
    with patiently("building the VM's init"):
        return build("rustc", "--release", "-p", "kxo-guest", *static)["kxo-guest"]


def install_bindgen() -> None:
    with locked("bindgen"):
        if rust.bindgens():
            return
        with step("bindgen", "building bindgen"), whole(rust.BINDGEN_HOME) as part:
            options = ("--locked", "--no-default-features", "--features=runtime", "--root", part)
            # It runs only a few times, so optimising it would take longer than it saves.
            quick = ("--config=profile.release.opt-level=0", "--target-dir", part / "build")
            cargo("install", *options, *quick, f"bindgen-cli@{rust.BINDGEN_VERSION}")
            remove(part / "build")
