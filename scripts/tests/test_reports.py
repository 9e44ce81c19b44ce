"""What the VM shows for the mistakes that the how-to describes, planted in a copy of the module."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, VM, ScriptTest
from terminal import Terminal

# For each file: a line, and the mistake that goes before it.
MISTAKES = {
    "engine/search/random.rs": (
        "let moves = request.position.legal_moves();",
        "core::hint::black_box([0; 4][core::hint::black_box(9)]);",
    ),
    "timer.rs": ("kxo_trace_tick(late_ns);", "drop(kxo.lock());"),
    "state.rs": ("self.change().phase = Phase::Stopping;", "let _held = self.lock();"),
}


class Reports(ScriptTest):
    @classmethod
    def setUpClass(cls):
        copy = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="kxo-test-")))
        for folder in ("kxo_rs", "scripts"):
            shutil.copytree(ROOT / folder, copy / folder)
        shutil.copy(ROOT / "Kbuild", copy)
        for name, (line, mistake) in MISTAKES.items():
            path = copy / "kxo_rs" / name
            assert path.read_text().count(line) == 1, line
            path.write_text(path.read_text().replace(line, f"{mistake} {line}"))
        kernel = os.environ | {"KDIR": os.environ["KXO_FAST_KERNEL"]}
        subprocess.run([copy / "scripts/build", "module"], env=kernel, check=True)
        cls.module = copy / "build/kxo.ko"

    def test_a_panic_shows_its_place_and_message_first(self):
        # With no pause between moves the timer never fires.
        script = f"insmod {self.module} tick_ms=0 player_o=random; sleep 9999"
        for runner in ((VM,), (VM, "--vng")):
            status, text = self.run_command(*runner, "sh", "-c", script)
            self.assertEqual(status, 125, text)
            shown = [line for line in text.splitlines() if line.startswith("  | ")]
            self.assertRegex(shown[0], r"panicked at .*engine/search/random\.rs:\d+")
            self.assertIn("index out of bounds: the len is 4 but the index is 9", shown[1])
            self.assertRegex(text, r"(?s)Call Trace.*random::Random>::new.*the VM stopped")
            self.assertNotRegex(text, r"\b_R[A-Z]\w+\+0x|RAX:|Code:")

    def test_a_sleep_in_the_timer_and_a_hang_are_shown_while_the_vm_runs(self):
        # The timer must not find the mutex taken, or it would really sleep.
        script = f"""insmod {self.module} tick_ms=1000; read line
            echo 1 >/proc/sys/kernel/hung_task_timeout_secs
            echo 0 >/sys/class/kxo/kxo/resume; rmmod kxo"""
        terminal = Terminal(self, VM, "sh", "-c", script)
        terminal.expect(b"| BUG: sleeping function called from invalid context")
        terminal.expect(b"HrTimerCallback>::run")
        terminal.type(b"\n")
        terminal.expect(b"| INFO: task rmmod")
        terminal.expect(b"is blocked on a mutex")
        terminal.type(b"\x1d\x1d\x1d")
        self.assertEqual(terminal.status(), 130)
