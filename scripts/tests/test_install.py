# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`make install`, `uninstall`, `dist`, and the targets for reading the code."""

import json
import shutil

from support import KERNEL, ROOT, ScriptTest, python


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


class Install(ScriptTest):
    def test_uninstall_removes_just_what_install_put(self):
        release = (KERNEL / "include/config/kernel.release").read_text().strip()
        stage = self.write("a stage/usr/bin/bystander", "").parents[2]
        # A folder on the way may be a link, which must be followed and stay one.
        (stage / "usr/lib").mkdir()
        (stage / "lib").symlink_to("usr/lib")
        places = (f"KDIR={KERNEL}", f"DESTDIR={stage}", "PREFIX=/usr")

        self.succeeds("make", "install", *places)
        expected = {
            f"usr/lib/modules/{release}/extra/kxo.ko",
            "usr/bin/xo-user",
            "usr/include/kxo.h",
            "usr/lib/udev/rules.d/60-kxo.rules",
            "usr/share/bash-completion/completions/xo-user",
            f"usr/share/zsh/{'vendor-completions' if shutil.which('dpkg') else 'site-functions'}/_xo-user",
            "usr/share/man/man1/xo-user.1",
            "usr/share/man/man1/xo-user-play.1",
        }
        self.assertLessEqual(expected, files_in(stage))
        self.succeeds("make", "uninstall", *places)
        self.assertEqual(files_in(stage), {"usr/bin/bystander"})

    def test_the_packages_work_outside_the_checkout(self):
        self.succeeds("make", "dist")
        (tarball,) = (ROOT / "build/dist").glob("*.tar.gz")
        version = tarball.name.removeprefix("kxo-").removesuffix(".tar.gz")
        self.assertIn(f'PACKAGE_VERSION="{version}"', (ROOT / "dkms.conf").read_text())

        # In a folder whose name Kbuild can't take, as a user's may be.
        folder = self.tmp / "my code"
        folder.mkdir()
        self.succeeds("tar", "-xf", tarball, "-C", folder)
        source = folder / f"kxo-{version}"
        self.succeeds("cargo", "metadata", "--locked", "--format-version=1", cwd=source)
        configure = f"""from dataclasses import replace
from kxo.small import *
(small := SmallKernel("fast")).configure(replace(small.build(), tree=Path("{self.tmp}/kernel")))"""
        self.succeeds(*python(configure, source))
        self.assertIn("CONFIG_RUST=y", (self.tmp / "kernel/.config").read_text())
        self.succeeds("scripts/build", "module", cwd=source)
        self.addCleanup(shutil.rmtree, (source / "build/fast").resolve())
        self.assertIn(b"license=Dual MIT/GPL", (source / "build/kxo.ko").read_bytes())

        if shutil.which("dpkg-deb"):
            (package,) = (ROOT / "build/dist").glob("*.deb")
            self.succeeds("dpkg-deb", "-x", package, self.tmp / "deb")
            play = (self.tmp / "deb/usr/bin/xo-user", "--user", "--tick-ms=0", "--games=1")
            self.assertIn("Moves: ", self.succeeds(*play, cwd=self.tmp))

    def test_doc_and_rust_analyzer_cover_the_module(self):
        self.succeeds("make", "doc", "rust-analyzer")
        self.assertTrue((ROOT / "build/fast/doc/kxo_rs/state/struct.Kxo.html").exists())
        crates = json.loads((ROOT / "rust-project.json").read_text())["crates"]
        roots = {crate["display_name"]: ROOT / crate["root_module"] for crate in crates}
        self.assertEqual(roots["kxo_rs"], ROOT / "kxo_rs/kxo_rs.rs")
        self.assertTrue(roots["kernel"].exists())
