"""`make prepare`, on a made-up kernel whose build writes where the real one does."""

import os
import tarfile

from support import METADATA, MadeUpKernel

MAKEFILE = """\
VERSION = {}
PATCHLEVEL = {}
SUBLEVEL = {}
olddefconfig:
modules_prepare:
\tcd rust && touch {metadata}
\techo built >include/generated.h
"""


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths}


class Prepare(MadeUpKernel):
    def source(self, version):
        makefile = MAKEFILE.format(*version.split("."), metadata=" ".join(METADATA))
        for name in (".config", "drivers/mine.c", "rust/mine.rs", "include/mine.h"):
            self.write(f"mine/linux/{name}", "mine\n")
        return self.write("mine/linux/Makefile", makefile).parent

    def test_the_users_tree_is_never_written_to(self):
        tree = self.source("7.3.1")
        # The tree is named by a link, and has links of its own that a copy would keep.
        (self.tmp / "link").symlink_to(tree)
        (tree / "source").symlink_to(tree)
        for name, target in {".config": "config", "include": "include"}.items():
            (tree / name).rename(tree.parent / target)
            (tree / name).symlink_to(tree.parent / target)
        before = contents(tree.parent)

        machine = self.kernel(metadata=())
        self.succeeds("make", "prepare", KSRC=self.tmp / "link", **machine)
        self.assertEqual(contents(tree.parent), before)
        self.assertIn("cache/prepared", self.succeeds("make", "doctor", **machine))

        # Version 0.1.0 could leave a link to the user's tree in the cache.
        (prepared,) = (self.tmp / "cache/prepared").iterdir()
        prepared.rename(self.tmp / "old")
        prepared.symlink_to(tree)
        (tree / ".kxo-unpacked").touch()
        before = contents(tree.parent)
        self.succeeds("make", "prepare", KSRC=tree, **machine)
        self.assertEqual(contents(tree.parent), before)

    def test_the_source_must_have_the_kernels_version(self):
        tree = self.source("7.3.0")
        with tarfile.open(self.tmp / "linux.tar.xz", "w:xz") as archive:
            archive.add(tree, "linux")
        # As on Ubuntu, the kernel's name hides its patch level.
        machine = self.kernel("7.3.0-14-generic", version="7.3.4", metadata=())
        for source in (tree, self.tmp / "linux.tar.xz", self.tmp / "linux.tar.xz"):
            words = ["the kernel is Linux 7.3.4", "is 7.3.0"]
            self.fails("make", "prepare", saying=words, KSRC=source, **machine)
        self.succeeds("make", "prepare", KSRC=self.source("7.3.4"), **machine)

    def test_debian_is_asked_for_the_kernels_own_series(self):
        machine = self.kernel("7.1.5+deb13-amd64", metadata=())
        self.tool("dpkg", "linux-headers-7.1.5+deb13-amd64: Makefile")
        self.tool("dpkg-query", "7.1.5-1~bpo13+1")
        script = (
            f'#!/bin/sh\necho "$*" >>{self.tmp}/asked\n! echo "$*" | grep -qE " source|^download"\n'
        )
        self.write("bin/apt-get", script, executable=True)
        self.fails("make", "prepare", saying=["KSRC=..."], KSRC="", **machine)
        asked = (self.tmp / "asked").read_text()
        self.assertRegex(
            asked, r"(?s)linux-source-7\.1=7\.1\.5-1~bpo13\+1.*source .*linux=7\.1\.5-1"
        )

    def test_the_metadata_of_kernels_that_are_gone_is_deleted(self):
        machine = self.kernel()
        for name, headers in {"kept": self.tmp / "kernel", "gone": self.tmp / "removed"}.items():
            self.write(f"cache/prepared/{name}/.kxo-ready", f"{headers}\n")
        self.write("cache/prepared/unknown/.kxo-ready", "")
        self.succeeds("make", "prepare", **machine)
        self.assertEqual(sorted(os.listdir(self.tmp / "cache/prepared")), ["kept", "unknown"])

    def test_dkms_may_run_without_a_home(self):
        self.succeeds("env", "-u", "HOME", "-u", "CARGO_HOME", "make", "prepare", **self.kernel())
