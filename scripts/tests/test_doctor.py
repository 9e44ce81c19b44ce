# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Each diagnosis of `make doctor`, on made-up kernels and tools."""

from stand_in import METADATA, RUSTC, StandIn
from support import python


class Doctor(StandIn):
    def diagnoses(self, machine, *words, problems=1):
        text = self.fails("make", "doctor", saying=words, **machine)
        self.assertEqual(text.count("FAIL"), problems, text)
        return text

    def test_a_healthy_kernel(self):
        self.assertNotIn("FAIL", self.succeeds("make", "doctor", **self.kernel()))

    def test_no_headers(self):
        self.diagnoses(self.kernel() | {"KDIR": ""}, "no kernel build tree", "linux-headers-7.3.1")

    def test_a_tree_that_was_never_built(self):
        machine = self.kernel()
        (self.tmp / "kernel/Module.symvers").unlink()
        self.diagnoses(machine, "has not been built", "olddefconfig all")

    def test_an_old_kernel_fails_and_a_newer_one_gets_a_note(self):
        self.diagnoses(self.kernel("6.12.48+deb13-amd64"), "too old", "trixie-backports")
        self.assertIn(
            "note  Linux 7.10 is newer", self.succeeds("make", "doctor", **self.kernel("7.10.0"))
        )

    def test_rust_is_available_is_not_rust(self):
        self.diagnoses(self.kernel(RUST=None), "without CONFIG_RUST (CONFIG_RUST_IS_", "-e RUST")

    def test_no_modules(self):
        self.diagnoses(self.kernel(MODULES=None), "without CONFIG_MODULES")

    def test_missing_metadata(self):
        self.diagnoses(
            self.kernel(metadata=METADATA[1:]), ".rmeta", f"make prepare KDIR={self.tmp}"
        )

    def test_bindgen_matters_only_for_rebuilding_the_metadata(self):
        other = {"BINDGEN_VERSION_TEXT": '"bindgen 0.71.1"'}
        machine = self.kernel(metadata=(), **other)
        self.diagnoses(machine, "takes bindgen 0.71.1", "bindgen-cli@0.71.1", problems=2)
        self.succeeds("make", "doctor", **self.kernel(**other))

    def test_the_compiler_must_be_the_very_same(self):
        machine = self.kernel(RUSTC_VERSION_TEXT=f'"{RUSTC} (built from a source tarball)"')
        self.diagnoses(machine, f"this machine has {RUSTC}", "apt install rustc")
        machine = self.kernel(RUSTC_VERSION_TEXT='"rustc 1.86.9 (0 2025)"')
        self.diagnoses(machine, "rustup toolchain install 1.86.9")

        installed = self.rustc("rustup/toolchains/1.86.9", "rustc 1.86.9 (0 2025)")
        self.assertIn(str(installed), self.succeeds("make", "doctor", **machine))

    def test_signing(self):
        self.diagnoses(self.kernel(MODULE_SIG_FORCE="y"), "CONFIG_MODULE_SIG_FORCE", "sign-file")
        self.write("system/sys/module/module/parameters/sig_enforce", "Y\n")
        self.diagnoses(self.kernel(), "module.sig_enforce", "mokutil")

    def test_lockdown(self):
        self.diagnoses(
            self.kernel(LOCK_DOWN_KERNEL_FORCE_INTEGRITY="y"), "locked down, by its config"
        )
        self.write("system/sys/kernel/security/lockdown", "[none] integrity confidentiality\n")
        self.succeeds("make", "doctor", **self.kernel(LOCK_DOWN_KERNEL_FORCE_NONE="y"))
        self.write("system/sys/kernel/security/lockdown", "none [integrity] confidentiality\n")
        self.diagnoses(self.kernel(), "Secure Boot", "mokutil")
        # The running kernel's state says nothing about another.
        self.succeeds("make", "doctor", **self.kernel("7.3.2"))

    def test_sudo_is_named_as_a_possible_cause(self):
        machine = self.kernel(metadata=())
        self.diagnoses(machine | {"SUDO_USER": "someone"}, "sudo hides someone's Rust")
        self.assertNotIn("hides", self.run_command("make", "doctor", SUDO_USER="", **machine)[1])

    def test_each_series_is_accepted(self):
        for release in ("7.0.0-14-generic", "7.1.13+deb13-amd64", "7.2.0-rc3", "7.3.8-200.fc44"):
            text = self.succeeds("make", "doctor", **self.kernel(release))
            self.assertIn(f"ok    Linux {release}", text)

    def test_ubuntus_packages_are_named_and_its_rust_is_found(self):
        self.system("ubuntu")
        rustc = "rustc 1.93.1 (01f6ddf75 2026-02-11) (built from a source tarball)"
        options = {"release": "7.0.0-14-generic", "RUSTC_VERSION_TEXT": f'"{rustc}"'}
        packages = ("rustc-1.93 cargo-1.93 rust-1.93-src", "linux-lib-rust-7.0.0-14-generic")
        self.diagnoses(self.kernel(metadata=(), **options), *packages, problems=2)
        self.diagnoses(self.kernel("6.8.0-45-generic"), "linux-generic-hwe")

        installed = self.rustc("system/usr/lib/rust-1.93", rustc)
        self.assertIn(str(installed), self.succeeds("make", "doctor", **self.kernel(**options)))

    def test_ubuntus_metadata_is_found_though_the_headers_link_dangles(self):
        self.system("ubuntu")
        machine = self.kernel("7.0.0-14-generic", metadata=())
        (self.tmp / "kernel/rust").symlink_to("../linux-hwe-7.0-lib-rust-7.0.0-14-generic/rust")
        for name in METADATA:
            self.write(f"system/usr/src/linux-lib-rust-7.0.0-14-generic/rust/{name}", name)
        self.succeeds("make", "doctor", **machine)
        code = (
            "from kxo.doctor import *; print(read(Checkup().kernel().tree / 'rust/libcore.rmeta'))"
        )
        self.assertEqual(self.succeeds(*python(code), **machine), "libcore.rmeta\n")

    def test_before_a_small_kernel_is_built_the_package_that_would_save_that_is_named(self):
        self.system("ubuntu")
        machine = self.kernel(metadata=()) | {"KDIR": ""}
        (self.tmp / "system/lib/modules/7.3.1").mkdir(parents=True)
        (self.tmp / "system/lib/modules/7.3.1/build").symlink_to(self.tmp / "kernel")
        self.apt("install*) exit 100 ;;")
        words = ["would save that build", "apt install linux-lib-rust-7.3.1", "`make play`"]
        self.fails("make", "run", saying=words, **machine)

    def test_ubuntus_key_for_secure_boot_is_named_with_the_installed_module(self):
        self.system("ubuntu")
        self.write("system/sys/kernel/security/lockdown", "none [integrity] confidentiality\n")
        words = ("--import /var/lib/shim-signed/mok/MOK.der", "/lib/modules/7.3.1/extra/kxo.ko")
        self.diagnoses(self.kernel(), *words)

    def test_arch_is_told_of_its_own_packages(self):
        self.system("arch")
        rustc = '"rustc 1.94.0 (4a4ef493e 2026-03-02) (Arch Linux rust 1:1.94.0-1)"'
        machine = self.kernel(metadata=(), RUSTC_VERSION_TEXT=rustc)
        words = ("pacman -S rust rust-src", "pacman -S --needed linux-headers")
        self.assertNotRegex(self.diagnoses(machine, *words, problems=2), r"rustup|\bapt\b")

    def test_fedoras_packages_are_named_and_its_rust_is_found(self):
        self.system("fedora")
        rustc = "rustc 1.94.0 (4a4ef493e 2026-03-02) (Fedora 1.94.0-1.fc44)"
        options = {"release": "7.3.8-200.fc44.x86_64", "RUSTC_VERSION_TEXT": f'"{rustc}"'}
        packages = ("dnf install rust-1.94.0 cargo-1.94.0", "kernel-devel-7.3.8-200.fc44.x86_64")
        self.diagnoses(self.kernel(metadata=(), **options), *packages, problems=2)
        self.diagnoses(self.kernel() | {"KDIR": ""}, "dnf install kernel-devel-7.3.1")

        installed = self.rustc("system/usr", rustc)
        self.assertIn(str(installed), self.succeeds("make", "doctor", **self.kernel(**options)))

    def test_make_checks_before_it_builds(self):
        self.fails("make", saying=["without CONFIG_RUST", "fix:"], **self.kernel(RUST=None))
