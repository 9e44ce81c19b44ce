# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Packs into build/dist: the source, for DKMS or cargo install, and, where there is dpkg, the client
as a Debian package."""

import os
from pathlib import Path

from .. import cargo, files, setup
from ..host import BUILD, answer, dotted, remove, version, which
from ..steps import run, say
from . import parser

CONTROL = """\
Package: xo-user
Version: {version}
Architecture: {architecture}
Maintainer: The kxo developers
Depends: libc6 (>= {libc}), libgcc-s1, passwd
Section: games
Priority: optional
Description: terminal client of the kxo kernel module
 Watches and plays the module's tic-tac-toe games. With --user it needs no module.
"""


def main(arguments: list[str]) -> None:
    parser("make dist", __doc__).parse_args(arguments)
    debian = bool(which("dpkg-deb"))
    setup.prepare(setup.Needs(cargo=debian, client=debian))
    dist = BUILD / "dist"
    remove(dist)
    dist.mkdir(parents=True)
    files.pack_source(dist / f"kxo-{files.project_version()}.tar.gz")
    if debian:
        pack_client(dist)
    for file in sorted(dist.iterdir()):
        say(f"packed build/dist/{file.name}")


def pack_client(dist: Path) -> None:
    files.generate(cargo.client())
    tree = dist / "tree"
    run("sh", "-ec", files.copy_script(files.client_files(Path("/usr")), tree))
    control = CONTROL.format(
        version=files.project_version(),
        architecture=answer("dpkg", "--print-architecture"),
        libc=dotted(version(os.confstr("CS_GNU_LIBC_VERSION") or "")),
    )
    (tree / "DEBIAN").mkdir()
    (tree / "DEBIAN/control").write_text(control)
    (tree / "DEBIAN/postinst").write_text("#!/bin/sh\ngroupadd --force --system kxo\n")
    run("chmod", "755", tree / "DEBIAN", tree / "DEBIAN/postinst")
    run("dpkg-deb", "--root-owner-group", "--build", tree, dist, keep=True)
    remove(tree)
