# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`make new`, and the targets of the driver that it makes. long_new.py tests DEBUG=1."""

import json
import os
import re
from pathlib import Path

from support import KERNEL, ROOT, NewDriver


class New(NewDriver):
    def test_a_new_driver_passes_its_test_and_fails_it_once_it_is_broken_whatever_the_date(self):
        folder = self.new("my-first")
        # Nothing of the user's PATH runs the tests.
        shim = self.program("python3", "exit 99", "shims").parent
        text = self.succeeds("make", "test", cwd=folder, PATH=f"{shim}:{os.environ['PATH']}")
        self.assertRegex(text, "(?s)KUnit tests run only with DEBUG=1.*Ran 4 tests")

        source = self.edit(folder, "pr_info!", "pr_warn!")
        os.utime(source, (0, 0))
        self.fails("make", "test", cwd=folder, saying=["my_first: loaded", "the kernel gave"])

    def test_a_driver_with_no_test_that_runs_fails(self):
        folder = self.new("untested")
        (folder / "tests/test_driver.py").write_text("def test_in_pytests_style(): pass\n")
        self.fails("make", "test", cwd=folder, saying=["no test ran"])
        (folder / "tests").rename(folder / "elsewhere")
        self.fails("make", "test", cwd=folder, saying=["no test ran"])

    def test_its_shell_its_devices_and_its_tools(self):
        folder = self.new("blink")
        # As 0.2.0 wrote it, with one line added.
        (folder / "Makefile").write_text(
            f"export KXO ?= {ROOT}\nDEVICES = edu edu\n"
            'run test gdb doc rust-analyzer:\n\t@"$$KXO/scripts/launch" driver blink $@\n'
        )
        script = (
            b"echo hello >/dev/blink; tr a-z A-Z </dev/blink; cat /sys/bus/pci/devices/*/device"
        )
        text = self.succeeds("make", "run", cwd=folder, stdin=script)
        self.assertRegex(text, "(?s)HELLO.*0x11e8.*0x11e8")

        self.succeeds("make", "doc", "rust-analyzer", cwd=folder)
        page = (folder / "build/fast/doc/blink_main/struct.Shared.html").read_text()
        self.assertRegex(page, r'href="https://rust\.docs\.kernel\.org/7\.\d+/kernel/sync/')
        crate = json.loads((folder / "rust-project.json").read_text())["crates"][-1]
        self.assertEqual(Path(crate["root_module"]), folder.resolve() / "blink_main.rs")

    def test_gdb_stops_in_an_init_that_fails(self):
        folder = self.new("doomed")
        failure = 'pr_info!("failing\\n");\nif sys::num_online_cpus() > 0 { return Err(EIO); }'
        source = self.edit(folder, 'pr_info!("loaded\\n");', failure)
        line = self.line_of(source, '"failing')
        text = self.succeeds("make", "gdb", cwd=folder, stdin=f"break {line}\ncontinue\n".encode())
        self.assertRegex(text, rf"(?s)hit Breakpoint [\d.]+, .*init.*{re.escape(line)}")

    def test_an_oops_names_its_line(self):
        folder = self.new("wild")
        self.edit(folder, "#![deny(unsafe_code)]", "")
        store = "unsafe { (8 as *mut u64).write_volatile(1) };"
        source = self.edit(folder, 'pr_info!("loaded\\n");', f"\n{store}\n")
        text = self.fails("make", "test", cwd=folder, saying=["NULL pointer dereference"])
        line = re.escape(self.line_of(source, store))
        self.assertRegex(text, rf"(RIP:|pc :) .* at {line}\n")
        # arm64 repeats that place as the backtrace's first frame.
        self.assertNotRegex(text, r"\[wild\] \(P\)\n")
        self.assertNotRegex(text, r"x\d+ ?: [0-9a-f]{16}|RAX: |ESR = |at lib\.rs")

    def test_with_kdir_it_needs_no_checkout_and_no_dates(self):
        folder = self.new("alone")
        make = ("make", f"KDIR={KERNEL}", f"RUSTC={os.environ['RUSTC']}", "KXO=/nowhere")
        self.succeeds(*make, cwd=folder)
        os.utime(self.edit(folder, "A small character", "An older"), (0, 0))
        self.succeeds(*make, cwd=folder)
        self.assertIn(b"description=An older", (folder / "build/kdir/alone.ko").read_bytes())
        self.assertEqual([file for file in folder.rglob("sys") if file.is_symlink()], [])

    def test_a_checkout_that_has_moved_is_asked_for_and_may_be_named_with_a_tilde(self):
        folder = self.new("moved")
        self.fails("make", "KXO=/nowhere", cwd=folder, saying=["/nowhere: set KXO"])
        self.program("launch", 'echo launched "$@"', "home/kxo/scripts")
        text = self.succeeds("make", "test", "KXO=~/kxo", cwd=folder, HOME=self.tmp / "home")
        self.assertIn("launched driver moved test", text)

    def test_an_option_of_kernel_config_that_is_dropped_or_malformed_is_named(self):
        folder = self.new("options")
        config = folder / "kernel.config"
        config.write_bytes(
            "\ufeffCONFIG_RELAY=y\r\n\r\nCONFIG_RELAI=y\r\nCONFIG_EXT4_FS=m\r\n".encode()
        )
        kernels = Path(os.environ["KXO_CACHE"], "kernels")
        before = set(kernels.iterdir())
        self.fails("make", cwd=folder, saying=["dropped CONFIG_RELAI CONFIG_EXT4_FS, of"])
        self.assertEqual(set(kernels.iterdir()), before)
        config.write_text("# mine\nRELAY on\n")
        self.fails("make", cwd=folder, saying=["kernel.config:2: expected CONFIG_"])

    def test_a_folder_with_only_a_git_is_taken(self):
        head = self.write("cloned/.git/HEAD", "mine")
        self.assertTrue((self.new("cloned") / "cloned_main.rs").exists())
        self.assertEqual(head.read_text(), "mine")

    def test_a_folder_that_will_not_do_is_refused_and_left_alone(self):
        notes = self.write("taken/notes", "mine")
        refusals = {
            "taken": "not an empty folder",
            "taken/notes": "not an empty folder",
            "2fast": "begins with a letter",
            "my driver": "only ASCII letters",
            "x" * 56: "at most 55",
            "null": "for /dev/null",
        }
        for name, reason in refusals.items():
            with self.subTest(name):
                self.fails("make", "new", f"DIR={self.tmp / name}", saying=[reason])
        launch = (ROOT / "scripts/launch", "new")
        elsewhere = {"KXO_SYSTEM": self.tmp / "bare", "DIR": self.tmp / "module"}
        self.fails(*launch, saying=["the VM's kernel uses"], **elsewhere)
        self.fails("make", "new", "DIR=", saying=["make new DIR="])
        self.fails("make", "new", f"DIR={self.tmp}/a", "KIND=usb", saying=["char or pci"])
        self.assertEqual(sorted(self.tmp.rglob("*")), [notes.parent, notes])
        self.assertEqual(notes.read_text(), "mine")
