# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the set-up chooses on a made-up arm64 machine. `make test-arm64` runs the result."""

from stand_in import StandIn
from support import python

SPEC = """from kxo.architectures import HOST
from kxo.vm import qemu
import tempfile
def spec(kvm):
    folder = Path(tempfile.mkdtemp(dir=CACHE))
    return qemu.Spec(folder, HOST, Path("Image"), Path("/bin/sh"), Path("/"), [], (), 2, "1G", "", kvm)
"""


class Arm64(StandIn):
    def on(self, machine, code):
        """The package's first import must come after the machine is made up."""
        self.write("cache/linux-7.3/Makefile", "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n")
        return python(f"import platform; platform.machine = lambda: {machine!r}\n{code}")

    def prints(self, code, **variables):
        return self.succeeds(*self.on("aarch64", code), **self.machine | variables)

    def test_it_installs_qemu_and_clang_for_arm64_and_nothing_for_x86(self):
        code = """from kxo import packages, setup, suites
packages.Package.is_present = lambda _: False
setup._ask = lambda plan: sys.exit(print(*plan.news))
setup.prepare_small("fast", setup.Needs(vm=True, vng=True, packages=suites.packages_needed()))"""
        news = self.prints(code)
        self.assertRegex(news, "clang-19 lld-19 llvm-19 .*qemu-system-arm")
        self.assertNotRegex(news, "x86|multilib")

    def test_both_kernels_are_configured_and_built_for_arm64(self):
        self.program("make", 'echo "$*" >>"$0.log"')
        code = """from kxo.small import *
for name in FLAVOURS:
    small = SmallKernel(name)
    small.configure = lambda kernel: kernel.tree.mkdir(parents=True)
    print(small.build().image, *small.wanted)"""
        fast, debug = (line for line in self.prints(code).splitlines() if "CONFIG" in line)
        self.assertRegex(fast, "arch/arm64/boot/Image .*CONFIG_SERIAL_AMBA_PL011=y")
        self.assertRegex(debug, "arch/arm64/boot/Image .*CONFIG_KASAN=y")
        self.assertNotIn("CONFIG_ACPI", fast + debug)
        for call in (self.tmp / "system/usr/bin/make.log").read_text().splitlines():
            self.assertRegex(call, "ARCH=arm64 .*LLVM=-19 .* Image modules")

    def test_qemu_gets_the_virt_machine_with_kvm_or_without(self):
        kvm, emulated = self.prints(
            SPEC + "for kvm in (True, False): print(*qemu.direct(spec(kvm)))"
        ).splitlines()
        self.assertRegex(kvm, "^qemu-system-aarch64 .*virt,gic-version=max -accel kvm -cpu host")
        self.assertRegex(emulated, "^qemu-system-aarch64 .*tcg.*cortex-a57.*console=ttyAMA0")

    def test_virtme_ng_and_the_trial_of_kvm_use_that_qemu_too(self):
        self.write("system/dev/kvm", "")
        self.program(
            "qemu-system-aarch64",
            'case "$*" in *virt*kvm*ttyAMA0*) echo Unable to mount root; esac',
        )
        code = (
            SPEC
            + """print(qemu.use_kvm(Path("Image")))
print(*qemu.virtme_ng(made := spec(False)), (made.folder / "qemu").read_text())"""
        )
        text = self.prints(code, KXO_KVM="")
        self.assertRegex(text, r"(?s)^True.*exec qemu-system-aarch64")
        # The compiled init, which it would take on its own architecture, is for x86-64 alone.
        self.assertIn("--no-virtme-ng-init", text)

    def test_any_other_machine_is_told_so(self):
        code = "from kxo import setup; setup.prepare_small('fast', setup.Needs())"
        self.fails(*self.on("riscv64", code), saying=["x86-64 or arm64", "riscv64"], **self.machine)
