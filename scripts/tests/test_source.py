# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Fetching the kernel's source, from a folder that stands in for kernel.org."""

import hashlib
import shutil
import tarfile

from stand_in import StandIn
from support import python

FETCH = python("""from kxo.source import *
(source := Source.wanted()).fetch()
print(dotted(version_of(source.tree)))""")


class Fetch(StandIn):
    def setUp(self):
        super().setUp()
        self.machine["KXO_KERNEL_URL"] = (self.tmp / "server").as_uri()

    def release(self, version):
        """Puts a tiny Linux on the server, with its checksum, and returns its tarball."""
        names = ("VERSION", "PATCHLEVEL", "SUBLEVEL")
        lines = (f"{name} = {n}\n" for name, n in zip(names, version.split("."), strict=True))
        tree = self.write(f"server/linux-{version}/Makefile", "".join(lines)).parent
        tarball = tree.with_name(f"{tree.name}.tar.xz")
        with tarfile.open(tarball, "w:xz") as archive:
            archive.add(tree, tree.name)
        with (self.tmp / "server/sha256sums.asc").open("a") as sums:
            sums.write(f"{hashlib.sha256(tarball.read_bytes()).hexdigest()}  {tarball.name}\n")
        return tarball

    def fetched(self, **variables):
        return self.succeeds(*FETCH, **self.machine | variables).splitlines()

    def refused(self, *words, **variables):
        self.fails(*FETCH, saying=words, **self.machine | variables)

    def test_the_newest_tarball_is_fetched_once(self):
        for version in ("7.3.9", "7.3.10", "7.30.1", "7.4.0"):
            self.release(version)
        self.assertEqual(self.fetched()[-1], "7.3.10")
        shutil.rmtree(self.tmp / "server")
        self.assertEqual(self.fetched(), ["7.3.10"])

    def test_kxo_linux_chooses_the_series_and_a_newer_one_is_tried(self):
        for version in ("7.0.4", "7.3.1", "7.4.2"):
            self.release(version)
        self.assertEqual(self.fetched(KXO_LINUX="7.0")[-1], "7.0.4")
        warning, version = self.fetched(KXO_LINUX="7.4")[-2:]
        self.assertIn("Linux 7.4 is newer than those tested", warning)
        self.assertEqual(version, "7.4.2")
        self.refused("7.0 or later", KXO_LINUX="6.18")

    def test_a_damaged_tarball_is_refused_and_an_interrupted_one_resumed(self):
        tarball = self.release("7.3.1")
        good = tarball.read_bytes()
        tarball.write_bytes(good + b"!")
        self.refused("not match its checksum", "step failed: downloading", "logs/download-7.3.log")
        self.assertFalse((self.tmp / "cache/linux-7.3").exists())

        # The server's first bytes stay damaged, so only a resumed download can pass.
        tarball.write_bytes(bytes(40) + good[40:])
        (self.tmp / "cache/downloads/linux-7.3" / tarball.name).write_bytes(good[:40])
        self.assertEqual(self.fetched()[-1], "7.3.1")

    def test_a_tree_that_was_half_unpacked_is_not_trusted(self):
        tarball = self.release("7.3.2")
        tar = self.program("tar", f'{shutil.which("tar")} "$@"; echo disk full >&2; false')
        self.refused("| disk full", KSRC=tarball)
        self.refused("| disk full", KSRC=tarball)
        tar.unlink()
        self.assertEqual(self.fetched(KSRC=tarball)[-1], "7.3.2")

    def test_ksrc_takes_a_tarball_or_a_tree_of_the_right_version(self):
        tarball = self.release("7.3.2")
        for source in (tarball, self.tmp / "server/linux-7.3.2"):
            self.assertEqual(self.fetched(KSRC=source)[-1], "7.3.2")
        self.refused("not the source of Linux 7.2", KSRC=tarball, KXO_LINUX="7.2")
        self.refused("of Linux 7.0 or later", KSRC=self.release("6.18.9"))
        self.refused("neither a folder nor", KSRC="/no/such")
