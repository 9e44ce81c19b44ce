# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Which kernel the VM boots, and whether with KVM."""

import os
from pathlib import Path

from stand_in import StandIn
from support import KERNEL, VM, ScriptTest, python


class Kvm(StandIn):
    def verdict(self, console):
        self.write("system/dev/kvm", "")
        (self.tmp / "cache").mkdir(exist_ok=True)
        self.program(f"qemu-system-{os.uname().machine}", f"echo '{console}'")
        code = "from kxo.vm.qemu import *; print(use_kvm(Path()))"
        return self.succeeds(*python(code), KXO_KVM="", **self.machine)

    def test_the_small_kernels_last_words_prove_that_kvm_works(self):
        # Under emulation, the real kernel says what it would say under KVM.
        code = f"""from kxo.vm.qemu import *
print(console_of_trial(Path({str(KERNEL)!r}, cross.guest().image_path), kvm=False, seconds=120).decode())"""
        console = self.succeeds(*python(code))
        (panic,) = (line for line in console.splitlines() if "Kernel panic" in line)

        self.write("cache/kvm", "another boot of this machine\nfails\n")
        self.assertEqual(self.verdict(panic), "True\n")
        self.assertEqual(self.verdict("silence"), "True\n", "the verdict was not kept")

    def test_a_kernel_that_says_nothing_means_emulation(self):
        self.assertEqual(self.verdict("failed to initialize kvm"), "False\n")


class RunningKernel(ScriptTest):
    """The small kernel stands in for one that a distribution has installed."""

    def setUp(self):
        super().setUp()
        self.release = (KERNEL / "include/config/kernel.release").read_text().strip()
        self.addCleanup(self.forget_trials)
        self.forget_trials()
        modules = self.tmp / "system/lib/modules" / os.uname().release
        modules.mkdir(parents=True)
        self.headers = modules / "build"
        for name in ("usr", "etc", "bin", "sbin"):
            (self.tmp / "system" / name).symlink_to(f"/{name}")
        self.machine = {"KXO_SYSTEM": self.tmp / "system", "KXO_LINUX": "", "KSRC": ""}

    def trials(self):
        return list(Path(os.environ["KXO_CACHE"]).glob(f"trials/{self.release}-{'?' * 12}"))

    def forget_trials(self):
        for verdict in self.trials():
            verdict.unlink()

    def choice(self, start=""):
        """The command that prints which kernel is chosen, without making a small one."""
        return python(f"""from kxo import setup
setup.prepare_small = lambda name, *_: print("small", name)
{start}
setup.prepare_default(setup.Needs(vm=True))""")

    def test_it_is_booted_by_virtme_ng_if_it_can_build_the_module(self):
        self.headers.symlink_to(KERNEL)
        script = 'insmod "$KXO_KO" && echo "$KXO_KO" && grep -o virtme_hostname /proc/cmdline'
        text = self.succeeds(VM, "sh", "-c", script, **self.machine)
        self.assertRegex(text, r"(?s)trying this machine's own.*build/kdir/kxo.ko\nvirtme_hostname")

    def test_a_failure_of_the_set_up_is_not_held_against_it(self):
        self.headers.symlink_to(KERNEL)
        broken = "setup.venvs.VNG = setup.Venv('vng-of-a-test', ()); setup.Venv.make = lambda _: setup.run('false')"
        self.fails(*self.choice(broken), saying=["false failed"], **self.machine)
        self.assertEqual(self.trials(), [])

    def test_if_it_cannot_boot_the_cause_is_given_and_the_small_one_is_used(self):
        self.headers.symlink_to(KERNEL)
        no_boot = "from kxo.vm import qemu; qemu.virtme_ng = lambda _: ['echo', 'no such machine']"
        text = self.succeeds(*self.choice(no_boot), **self.machine)
        self.assertRegex(text, r"(?s)did not start.*no such machine.*did not run on.*small fast")
        self.assertNotIn("trying", self.succeeds(*self.choice(), **self.machine))

    def test_a_kernel_that_the_user_names_is_never_replaced_by_another(self):
        self.headers.mkdir()
        for name in ("Makefile", "Module.symvers", ".config", "include", "rust"):
            (self.headers / name).symlink_to(KERNEL / name)
        text = self.fails("make", "run", f"KDIR={self.headers}", saying=["there is no image"])
        self.assertNotIn("small", text)
