"""Which kernel the VM boots, and whether with KVM."""

import os
import sys
from pathlib import Path

from support import ROOT, VM, ScriptTest


class Kvm(ScriptTest):
    def verdict(self, console):
        self.write("system/dev/kvm", "")
        self.write("bin/qemu-system-x86_64", f"#!/bin/sh\necho '{console}'\n", executable=True)
        code = "import kvm, pathlib; print(kvm.works(pathlib.Path(), pathlib.Path()))"
        machine = {"KXO_SYSTEM": self.tmp / "system", "PYTHONPATH": ROOT / "scripts/qemu"}
        path = f"{self.tmp}/bin:{os.environ['PATH']}"
        return self.succeeds(sys.executable, "-Bc", code, cwd=self.tmp, PATH=path, **machine)

    def test_the_small_kernels_last_words_prove_that_kvm_works(self):
        # Under emulation, the real kernel says what it would say under KVM.
        image = Path(os.environ["KXO_FAST_KERNEL"]) / "arch/x86/boot/bzImage"
        qemu = ["qemu-system-x86_64", "-display", "none", "-no-reboot", "-serial", "stdio"]
        console = self.succeeds(*qemu, "-kernel", image, "-append", "console=ttyS0 quiet panic=-1")
        (panic,) = (line for line in console.splitlines() if "Kernel panic" in line)

        wrong = self.write(f"kvm-on-{os.uname().release}", "fails\n")
        self.assertEqual(self.verdict(panic), "True\n")
        self.assertFalse(wrong.exists())
        self.assertEqual(self.verdict("silence"), "True\n", "the verdict was not kept")

    def test_a_kernel_that_says_nothing_means_emulation(self):
        self.assertEqual(self.verdict("failed to initialize kvm"), "False\n")


class RunningKernel(ScriptTest):
    """The small kernel stands in for one that a distribution has installed."""

    def setUp(self):
        super().setUp()
        self.kernel = Path(os.environ["KXO_FAST_KERNEL"])
        self.release = (self.kernel / "include/config/kernel.release").read_text().strip()
        self.trial = self.kernel.parents[1] / "trials"
        self.addCleanup(self.forget_trials)
        self.forget_trials()

    def forget_trials(self):
        for verdict in self.trial.glob(f"{self.release}-{'?' * 12}"):
            verdict.unlink()

    def installed(self, headers):
        modules = self.tmp / "system/lib/modules" / os.uname().release
        modules.mkdir(parents=True)
        (modules / "build").symlink_to(headers)
        return {"KXO_SYSTEM": self.tmp / "system", "KXO_LINUX": "", "KSRC": ""}

    def test_it_is_booted_by_virtme_ng_if_it_can_build_the_module(self):
        script = 'insmod "$KXO_KO" && echo "$KXO_KO" && grep -o virtme_hostname /proc/cmdline'
        text = self.succeeds(VM, "sh", "-c", script, **self.installed(self.kernel))
        self.assertRegex(text, r"(?s)trying this machine's own.*build/kdir/kxo.ko\nvirtme_hostname")

    def test_if_it_cannot_boot_the_cause_is_given_and_the_small_one_is_used(self):
        headers = self.tmp / "headers"
        headers.mkdir()
        for name in ("Makefile", "Module.symvers", ".config", "include", "rust"):
            (headers / name).symlink_to(self.kernel / name)
        code = '. scripts/lib/all.sh; need_kernel() { echo "small $1"; }; choose_kernel'
        machine = self.installed(headers)
        text = self.succeeds("bash", "-c", code, **machine)
        self.assertRegex(text, r"(?s)there is no image of Linux.*did not run on.*small fast")
        self.assertNotIn("trying", self.succeeds("bash", "-c", code, **machine))

        # A kernel that the user names is never replaced by another.
        text = self.fails("make", "run", f"KDIR={headers}", saying=["there is no image of Linux"])
        self.assertNotIn("small", text)
