# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Fetching the kernel's source, and what a failing set-up says."""

import hashlib
import os
import shutil
import tarfile

from support import ROOT, ScriptTest


class Setup(ScriptTest):
    def library(self, code):
        return ("bash", "-c", f'. "$0/scripts/lib/all.sh"; {code}', ROOT)

    def release(self, version):
        """Puts a tiny Linux on the server; returns its tarball and its line of checksums."""
        names = ("VERSION", "PATCHLEVEL", "SUBLEVEL")
        lines = (f"{name} = {n}\n" for name, n in zip(names, version.split("."), strict=True))
        tree = self.write(f"server/linux-{version}/Makefile", "".join(lines)).parent
        tarball = tree.with_name(f"{tree.name}.tar.xz")
        with tarfile.open(tarball, "w:xz") as archive:
            archive.add(tree, tree.name)
        return tarball, f"{hashlib.sha256(tarball.read_bytes()).hexdigest()}  {tarball.name}\n"

    def places(self, **more):
        server = (self.tmp / "server").as_uri()
        return {"KXO_CACHE": self.tmp / "cache", "KXO_KERNEL_URL": server, "KSRC": ""} | (
            {"KXO_LINUX": "", "RUST_LIB_SRC": ""} | more
        )

    @property
    def fetch(self):
        return self.library('need_source; source_version "$SOURCE"')

    def test_the_newest_tarball_is_fetched_once(self):
        sums = [self.release(version)[1] for version in ("7.3.9", "7.3.10", "7.30.1", "7.4.0")]
        self.write("server/sha256sums.asc", "-----BEGIN PGP SIGNED MESSAGE-----\n" + "".join(sums))
        self.assertTrue(self.succeeds(*self.fetch, **self.places()).endswith("\n7.3.10\n"))
        shutil.rmtree(self.tmp / "server")
        self.assertEqual(self.succeeds(*self.fetch, **self.places()), "7.3.10\n")

    def test_kxo_linux_chooses_the_series(self):
        sums = [self.release(version)[1] for version in ("7.0.4", "7.3.1")]
        self.write("server/sha256sums.asc", "".join(sums))
        text = self.succeeds(*self.fetch, **self.places(KXO_LINUX="7.0"))
        self.assertTrue(text.endswith("\n7.0.4\n"), text)
        self.fails(*self.fetch, saying=["7.0 7.1 7.2 7.3"], **self.places(KXO_LINUX="6.18"))

    def test_a_damaged_tarball_is_refused_and_an_interrupted_one_resumed(self):
        tarball, line = self.release("7.3.1")
        self.write("server/sha256sums.asc", line)
        good = tarball.read_bytes()
        tarball.write_bytes(good + b"!")
        words = ["does not match its checksum", "step failed: downloading", "logs/download-7.3.log"]
        self.fails(*self.fetch, saying=words, **self.places())
        self.assertFalse((self.tmp / "cache/linux-7.3").exists())

        # The server's first bytes stay damaged, so only a resumed download can pass.
        tarball.write_bytes(bytes(40) + good[40:])
        (self.tmp / "cache/downloads/7.3" / tarball.name).write_bytes(good[:40])
        self.succeeds(*self.fetch, **self.places())

    def test_ksrc_takes_a_tarball_or_a_tree_of_the_right_version(self):
        tarball, _ = self.release("7.3.2")
        for source in (tarball, self.tmp / "server/linux-7.3.2"):
            self.assertTrue(
                self.succeeds(*self.fetch, **self.places(KSRC=source)).endswith("7.3.2\n")
            )
        words = ["not the source of Linux 7.2"]
        self.fails(*self.fetch, saying=words, **self.places(KSRC=tarball, KXO_LINUX="7.2"))
        old, _ = self.release("6.18.9")
        self.fails(*self.fetch, saying=["of Linux 7.0 to 7.3"], **self.places(KSRC=old))
        self.fails(*self.fetch, saying=["neither a folder nor"], **self.places(KSRC="/no/such"))

    def test_a_step_stops_at_its_first_failure(self):
        code = "work() { echo first; false; echo second; }; step work 'working' work; echo after"
        text = self.fails(
            *self.library(code), saying=["| first", "failed: working"], **self.places()
        )
        self.assertNotRegex(text, "second|after")

    def test_without_apt_all_that_is_missing_is_listed(self):
        code = "have() { [[ ! $1 =~ ^(apt-get|flex|qemu.*|cargo)$ ]]; }; "
        code += 'COMING_PACKAGES=("${VM_PACKAGES[@]}"); need_kernel_tools'
        words = ["no apt here", "flex qemu-system-x86", "rustup"]
        self.fails(*self.library(code), saying=words, **self.places())

    def test_rust_comes_from_the_plainest_package_that_is_new_enough(self):
        code = """
            have() { [[ $1 != cargo && $1 != rustup ]]; }
            update_package_lists() { :; }
            apt-cache() {
                case $2 in
                rustc-1.) printf '%s\\n' $VERSIONED ;;
                rustc) echo "Candidate: $PLAIN" ;;
                rustc-web) echo "Candidate: $WEB" ;;
                *) echo "Candidate: ${2#rustc-}.1" ;;
                esac
            }
            install_packages() { echo "${@:1:2}"; exit; }
            need_rust
        """
        for plain, web, versioned, wanted in [
            ("1.85.0+dfsg3-1", "1.95.0+dfsg1-1", "", "rustc cargo"),
            ("1.63.0+dfsg1-2", "1.85.0+dfsg3-1~deb12u3", "", "rustc-web cargo-web"),
            ("1.75.0+dfsg0ubuntu1", "(none)", "rustc-1.91 rustc-1.80", "rustc-1.91 cargo-1.91"),
            ("1.75.0+dfsg0ubuntu1", "(none)", "rustc-1.80", "rustup"),
        ]:
            offers = self.places(PLAIN=plain, WEB=web, VERSIONED=versioned)
            self.assertEqual(self.succeeds(*self.library(code), **offers), f"{wanted}\n")

    def test_ubuntus_and_fedoras_rust_source_is_found(self):
        code = (
            'install_packages() { echo "install $*"; exit; }; need_rust_source; echo $RUST_LIB_SRC'
        )
        for sysroot, library, package in [
            ("usr/lib/rust-1.93", "usr/src/rustc-1.93.1/library", "rust-1.93-src"),
            ("usr", "usr/lib/rustlib/src/rust/library", "rust-src"),
        ]:
            system = self.tmp / package
            answers = f'[ "$1" = --print ] && echo {system}/{sysroot} || echo rustc 1.93.1'
            rustc = self.write("bin/rustc", f"#!/bin/sh\n{answers}\n", executable=True)
            self.write("bin/dpkg", "#!/bin/sh\nfalse\n", executable=True)
            machine = self.places(KXO_SYSTEM=system, PATH=f"{rustc.parent}:{os.environ['PATH']}")
            self.assertEqual(self.succeeds(*self.library(code), **machine), f"install {package}\n")
            self.write(f"{package}/{library}/core/src/lib.rs", "")
            self.assertEqual(self.succeeds(*self.library(code), **machine), f"{system}/{library}\n")

    def test_a_slow_step_speaks_up(self):
        # The command ends only once the reminder has been written.
        log = self.tmp / "log"
        wait = f"until grep -q 'kxo: pondering' {log}; do sleep 0.1; done; exit 3"
        code = f'patiently pondering sh -c "{wait}" 2>{log}'
        self.assertEqual(self.run_command(*self.library(code), **self.places())[0], 3)

    def test_a_cache_that_kbuild_cannot_use_is_refused_at_once(self):
        self.fails("make", "run", saying=["set KXO_CACHE"], KXO_CACHE=self.tmp / "my cache")
