# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The source of Linux: takes KXO_LINUX and KSRC, and gives a tree.

It is the user's own, or Debian's source package, or kernel.org's tarball.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from . import apt
from .host import CACHE, SetupError, Version, digest, dotted, path_variable, read, remove, version
from .steps import CommandError, locked, run, say, step, whole

# The series that are tested. A newer one is tried.
SERIES = ((7, 0), (7, 1), (7, 2), (7, 3))


def untested(series: Version) -> str:
    return (
        f"Linux {dotted(series)} is newer than those tested, up to {dotted(SERIES[-1])}: trying it"
    )


def version_of(tree: Path) -> Version:
    numbers = re.findall(r"(?m)^(?:VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)", read(tree / "Makefile"))
    return tuple(map(int, numbers))


@dataclass(frozen=True)
class Source:
    tree: Path
    # The series that the user asked for, if any.
    series: Version
    ksrc: Path | None

    @staticmethod
    def wanted() -> "Source":
        name, ksrc = os.environ.get("KXO_LINUX", ""), path_variable("KSRC")
        series = version(name)
        if name and (len(series) != 2 or name != dotted(series) or series < SERIES[0]):
            raise SetupError(
                f"KXO_LINUX must be a series, {dotted(SERIES[0])} or later, not {name!r}"
            )
        if not ksrc:
            series = series or SERIES[-1]
            return Source(CACHE / f"linux-{dotted(series)}", series, None)
        if ksrc.is_file():
            facts = f"{ksrc.stat().st_size} {int(ksrc.stat().st_mtime)}"
            return Source(CACHE / f"linux-{digest(ksrc, facts)}", series, ksrc)
        if not ksrc.is_dir():
            raise SetupError(f"KSRC={ksrc} is neither a folder nor a file")
        return Source(ksrc, series, ksrc)

    def fetch(self) -> None:
        """Makes the tree if it isn't there, and checks its version."""
        with locked(self.tree.name):
            if not self.tree.exists():
                downloads = CACHE / "downloads" / self.tree.name
                tarball = self.ksrc or _download(self.series, downloads)
                with step(f"unpack-{self.tree.name}", f"unpacking {self.ksrc or 'Linux'}"):
                    try:
                        with whole(self.tree) as part:
                            unpack(tarball, part)
                    except CommandError:
                        remove(downloads)
                        raise
                remove(downloads)
        found = version_of(self.tree)[:2]
        if found < SERIES[0] or found != (self.series or found):
            wanted = dotted(self.series) or f"{dotted(SERIES[0])} or later"
            raise SetupError(f"{self.ksrc or self.tree} is not the source of Linux {wanted}")
        if found > SERIES[-1]:
            say(untested(found))


def unpack(tarball: Path, folder: Path) -> None:
    options = ("--strip-components=1", "--no-same-owner")
    run("env", "XZ_DEFAULTS=-T0", "tar", "-xf", tarball, "-C", folder, *options)


def backports(folder: Path) -> apt.Suite:
    """Debian keeps a kernel's source package long after its binary packages are gone."""
    return apt.Suite(folder, "trixie-backports")


def _download(series: Version, folder: Path) -> Path:
    def progress(_log: Path) -> str:
        size = sum(file.stat().st_size for file in folder.glob("linux*.tar.xz"))
        return f"{size >> 20} MB of about 160"

    folder.mkdir(parents=True, exist_ok=True)
    mirror = os.environ.get("KXO_KERNEL_URL")
    with step(f"download-{dotted(series)}", f"downloading Linux {dotted(series)}", progress):
        if not mirror and apt.debian_mirror():
            try:
                return _from_debian(series, folder)
            except SetupError:
                say(f"Debian's backports don't offer Linux {dotted(series)}; trying kernel.org")
        server = mirror or f"https://cdn.kernel.org/pub/linux/kernel/v{series[0]}.x"
        return _from_kernel_org(series, folder, server)


def _from_debian(series: Version, folder: Path) -> Path:
    """The package holds kernel.org's release, beside Debian's patches."""
    suite = backports(folder)
    suite.apt("apt-get", "update")
    records = suite.apt("apt-cache", "showsrc", "--only-source", "linux", keep=True)
    offered = [v for v in re.findall(r"(?m)^Version: (.*)", records) if version(v)[:2] == series]
    if not offered:
        raise SetupError("no such series")
    newest = max(offered, key=version)
    suite.apt("apt-get", "source", "--download-only", "--only-source", f"linux={newest}")
    return folder / f"linux_{newest.split('-')[0]}.orig.tar.xz"


def _from_kernel_org(series: Version, folder: Path, server: str) -> Path:
    """Takes the newest patch level in the server's list of checksums."""
    sums = run("curl", "-qfsSL", f"{server}/sha256sums.asc", keep=True).decode(errors="replace")
    rows = re.findall(r"([0-9a-f]{64}) +(linux-[\d.]+\.tar\.xz)", sums)
    offered = {name: checksum for checksum, name in rows if version(name)[:2] == series}
    if not offered:
        raise SetupError(f"{server}/sha256sums.asc lists no Linux {dotted(series)}")
    tarball: Path = folder / max(offered, key=version)
    curl = ("curl", "-qfsSL", "--retry", "3", "-o", tarball, f"{server}/{tarball.name}")
    try:
        run(*curl, "--continue-at", "-")
    except CommandError:
        # Not every server can resume.
        run(*curl)
    if hashlib.sha256(tarball.read_bytes()).hexdigest() != offered[tarball.name]:
        tarball.unlink()
        raise SetupError(f"{tarball.name} does not match its checksum, and was deleted")
    return tarball
