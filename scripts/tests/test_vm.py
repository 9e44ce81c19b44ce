# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`scripts/vm` behaves like a local program, and its VM like a real machine."""

import contextlib
import os
import random
import re
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import KERNEL, PATIENCE, ROOT, VM, ScriptTest, python, wait_until
from terminal import PROMPT, Terminal

ATTACH = (VM, "--attach")
CTRL_C, CTRL_D, CTRL_Q, CTRL_Z, CTRL_BACKSLASH, ESCAPE = "\3", "\4", "\21", "\32", "\34", "\35" * 3


FREE_NAMES = """import re
from kxo.commands.new import taken_names
names = {name.replace("-", "_") for name in input().split()}
names = {name for name in names if re.fullmatch(r"[A-Za-z]\\w*", name)}
print(*sorted(name for name in names if not re.fullmatch("|".join(taken_names()), name)))"""


def qemu_of(process):
    """The file in /proc that has the state of a QEMU that descends from the process."""
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                stat = Path(f"/proc/{child}/stat")
                if found := stat if "(qemu-system" in stat.read_text() else qemu_of(child):
                    return found
    return None


def has_ended(stat):
    try:
        return ") Z " in stat.read_text()
    except OSError:
        return True


class OpenVm:
    """The tests that share one VM, which has a shell open in a folder with an awkward name."""

    @classmethod
    def setUpClass(cls):
        cls.folder = ROOT / "build/it's a, folder"
        cls.folder.mkdir(parents=True, exist_ok=True)
        cls.addClassCleanup(cls.folder.rmdir)
        cls.share, cls.home = (
            Path(cls.enter(tempfile.TemporaryDirectory(prefix=".kxo-test-", dir=Path.home())))
            for _ in range(2)
        )
        options = ("--cpus", "4", "--share", cls.share, "--device", "edu", "--device", "edu")
        cls.shell = Terminal(*cls.VM, *options, cwd=cls.folder, LANG="C.UTF-8")
        cls.addClassCleanup(cls.shell.__exit__)
        cls.shell.enter('cd /; insmod "$KXO_KO" tick_ms=50 && echo loaded')
        cls.shell.expect("loaded")

    @classmethod
    def enter(cls, context):
        cls.addClassCleanup(context.__exit__, None, None, None)
        return context.__enter__()

    def test_each_side_sees_the_others_writes_to_a_file_that_is_held_open(self):
        log = self.share / "log"
        self.shell.enter(f"exec 3>>{log}; echo one >&3; echo $((6*7))")
        self.shell.expect("42")
        self.assertEqual(log.read_text(), "one\n")
        with log.open("a") as file:
            file.write("two\n")
        self.shell.enter(f"echo three >&3; wc -l <{log}")
        self.shell.expect(r"\b3\r")
        self.assertEqual(log.read_text(), "one\ntwo\nthree\n")
        log.write_text("ab")
        self.shell.enter(f"od -An -tx1 {log}; exec 3>&-")
        self.shell.expect(r" 61 62\r")

    def test_elsewhere_a_write_fails_and_the_hosts_changes_show(self):
        notes = self.home / "notes"
        self.fails(*ATTACH, "cat", notes, saying=["No such file"])
        for text in ("old", "newer"):
            notes.write_text(text)
            self.assertEqual(self.succeeds(*ATTACH, "cat", notes), text)
        self.fails(*ATTACH, "xo-user", "rl", "save", self.home / "my.rl", saying=["--share"])
        for file in (notes, "/in-the-root"):
            self.fails(*ATTACH, "sh", "-c", f"echo lost >{file}", saying=["--share"])
        self.assertEqual(list(self.home.iterdir()), [notes])

        scratch = [f"/{name}/kxo-test-scratch" for name in ("tmp", "run", "etc", "usr", "var")]
        self.succeeds(*ATTACH, "touch", *scratch)
        self.assertEqual(list(filter(os.path.exists, scratch)), [])

    def test_it_has_the_devices_that_were_asked_for(self):
        ids = self.succeeds(*ATTACH, "sh", "-c", "cat /sys/bus/pci/devices/*/device")
        self.assertEqual(ids.count("0x11e8"), 2)

    def test_streams_arguments_folder_and_status(self):
        data = random.Random(1).randbytes(1_000_000)
        # The sleep is an orphan, which init must reap.
        script = """orphan=$(sleep 0.1 >/dev/null & echo $!)
            while [ -e /proc/$orphan ]; do sleep 0.1; done
            cat; printf "[%s]" "$@" >/dev/stderr
            echo $(uname -n) $(nproc) $LANG $(grep -c virtme_ /proc/cmdline) >kept; exit 7"""
        done = subprocess.run(
            [*ATTACH, "sh", "-c", script, "-", "a  b", "$HOME", "'", ""],
            cwd=self.folder,
            env=os.environ | {"LANG": "C.UTF-8"},
            input=data,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        self.addCleanup((self.folder / "kept").unlink)
        self.assertEqual(done.returncode, 7, done.stderr)
        self.assertTrue(done.stdout == data, "the data was changed")
        self.assertEqual(done.stderr, b"[a  b][$HOME]['][]")
        facts = f"kxo-vm 4 C.UTF-8 {int('--vng' in self.VM)}\n"
        self.assertEqual((self.folder / "kept").read_text(), facts)

    def test_a_process_starts_with_no_signal_ignored_and_ends_with_a_shells_status(self):
        signals = self.succeeds(*ATTACH, "grep", "-E", "SigIgn|SigBlk", "/proc/self/status")
        self.assertEqual(signals.split(), ["SigBlk:", "0" * 16, "SigIgn:", "0" * 16])
        self.assertEqual(self.run_command(*ATTACH, "sh", "-c", "kill -TERM $$")[0], 143)
        self.assertEqual(self.run_command(*ATTACH, "no-such-program")[0], 127)

    def test_the_keys_of_job_control_work_in_the_shell(self):
        for keys, status in ((CTRL_C, 130), (CTRL_BACKSLASH, 131), (CTRL_Z, 148)):
            self.shell.enter("od -An -w8 -tx1 /dev/kxo")
            self.shell.expect(r"( \w\w){8}")
            self.shell.type(keys)
            self.shell.enter("echo status $?")
            self.shell.expect(rf"status {status}\b")
        self.shell.enter("fg")
        self.shell.expect(r"( \w\w){8}")
        self.shell.type(CTRL_C)
        self.shell.enter("jobs | wc -l")
        self.assertEqual(self.shell.expect(r"\d+\r"), "0\r")

    def test_every_key_and_resize_arrives_in_a_further_shell_which_can_be_left(self):
        script = """stty raw -echo; stty size; head -c 256 | od -An -v -tx1 -w256 | tr -d ' '
            trap 'stty size' WINCH; echo waiting; while :; do sleep 0.1; done"""
        with Terminal(*ATTACH, "sh", "-c", script) as terminal:
            terminal.expect("30 200")
            terminal.type(bytes(range(256)).decode("latin-1"))
            terminal.expect(bytes(range(256)).hex())
            terminal.expect("waiting")
            terminal.resize(41, 77)
            terminal.expect("41 77")
            terminal.type(ESCAPE)
            terminal.expect("left the VM, which runs on")
            self.assertEqual(terminal.status(), 130)
        self.succeeds(*ATTACH, "true")

    def test_one_terminal_watches_what_another_writes(self):
        with Terminal(*ATTACH) as terminal:
            terminal.enter("xo-user")
            terminal.expect("negamax")
            self.succeeds(*ATTACH, "sh", "-c", "echo random >/sys/class/kxo/kxo/player_x")
            terminal.expect("random")
            terminal.type(CTRL_Q)
            terminal.enter("cd /sys/class/kxo/kxo; echo 0 >end; echo negamax >player_x; (exit 9)")
            terminal.expect(PROMPT)
            terminal.type(CTRL_D)
            self.assertEqual(terminal.status(), 9)

    def test_a_report_is_chosen_by_its_level_and_stays_text(self):
        log = r"""printf '<6>mere news\n' >/dev/kmsg
            printf '<4>any words _RNvCs1_5other3run+0x1/0x2 \033[2J\n' >/dev/kmsg"""
        text = self.succeeds(*ATTACH, "sh", "-c", log)
        self.assertIn("| any words other::run+0x1/0x2", text)
        self.assertNotRegex(text, "mere news|\x1b")

    def test_gdb_attaches_and_leaves_the_vm_running(self):
        commands = ("break kxo_rs::worker::hand_in", "continue", "info args", "backtrace")
        commands += ("frame function kxo_rs::worker::{impl#0}::run", "info locals")
        commands += ("delete", "tbreak hrtimer_interrupt", "continue", "finish", "echo returned\\n")
        options = [word for command in commands for word in ("-ex", command)]
        text = self.succeeds(ROOT / "scripts/gdb", "-batch", *options)
        self.assertRegex(text, r"(?m)^cell = .*Cell \(\d+\)")
        self.assertRegex(text, r"(?s)#0 +kxo_rs::worker::hand_in.*worker_thread.*ret_from_fork")
        self.assertRegex(text, r"(?m)^side = .*Side::[OX]")
        self.assertNotRegex(text.partition("#0")[2], r"\?\?|Python Exception")
        self.assertRegex(text, r"in \w*timer\w* \(\)\nreturned")
        self.succeeds(*ATTACH, "true")

        # Not even a gdb that dies at a breakpoint leaves the VM stopped.
        self.run_command(ROOT / "scripts/gdb", "-batch", *options[:4], "-ex", "shell kill -9 $PPID")
        self.succeeds(*ATTACH, "xo-user", "--games", "1")


class DirectOpen(OpenVm, ScriptTest):
    VM = (VM,)

    def test_output_that_comes_after_the_command_has_ended_arrives(self):
        command = (*ATTACH, "bash", "-c", "seq 20000 > >(sleep 1; sort -n)")
        self.assertEqual(len(self.succeeds(*command).split()), 20000)
        with Terminal(*command) as terminal:
            terminal.expect(r"19999\r\n20000\r\n")
            self.assertEqual(terminal.status(), 0)

    def test_a_process_that_never_lets_go_of_the_output_is_ended(self):
        status, text = self.run_command(*ATTACH, "sh", "-c", "sleep 9999 & exit 7")
        self.assertEqual(status, 7)
        self.assertRegex(text, r"sleep \(\d+\) was ended")

    def test_all_output_reaches_a_pipe_that_is_full_and_does_not_block(self):
        ours, theirs = os.pipe2(os.O_NONBLOCK)
        with subprocess.Popen([*ATTACH, "seq", "100000"], stdout=theirs) as process:
            wait_until(lambda: not select.select([], [theirs], [], 0)[1])
            os.close(theirs)
            os.set_blocking(ours, True)
            with open(ours) as pipe:
                self.assertEqual(len(pipe.readlines()), 100000)
        self.assertEqual(process.returncode, 0)

    def test_a_trainer_here_and_one_in_the_vm_both_keep_their_games(self):
        file = self.share / "weights"
        client = self.succeeds(*ATTACH, "sh", "-c", "command -v xo-user").strip()
        train = ("rl", "train", file, "--games")
        with subprocess.Popen([*ATTACH, client, *train, "20000"], stdout=subprocess.PIPE) as in_vm:
            runs = 0
            # Short runs, so that many of them end while the one in the VM has unsaved games.
            while in_vm.poll() is None and runs < 40:
                if file.exists():
                    self.succeeds(client, *train, "1000", "--goal", "4")
                    runs += 1
            in_vm.communicate()
        self.assertEqual((in_vm.returncode, runs > 0), (0, True))
        games = re.findall(r"after (\d+) games", self.succeeds(client, "rl", "score", file))
        self.assertEqual(games, ["20000", str(1000 * runs)])

    def test_a_new_driver_can_have_no_name_that_the_kernel_uses(self):
        places = "/dev /sys/class /sys/module /sys/bus/pci/drivers"
        names = self.succeeds(*ATTACH, "sh", "-c", f"ls {places}").split()
        self.assertIn("module", names)
        self.assertEqual(
            self.succeeds(*python(FREE_NAMES), stdin=" ".join(names).encode()), "kxo\n"
        )

    def test_only_the_user_who_started_it_gets_a_shell(self):
        code = """import os
from kxo.vm.machine import *
print(oct(Machine.find(ROOT).folder.stat().st_mode & 0o777))
os.geteuid = lambda: 12345
print(Machine.find(ROOT))"""
        self.assertEqual(self.succeeds(*python(code)), "0o700\nNone\n")


class VngOpen(OpenVm, ScriptTest):
    VM = (VM, "--vng")


class OwnVm:
    """The tests that need a VM of their own, since they end it."""

    def test_make_shows_games_whatever_the_user_has_exported(self):
        exported = {"ARCH": "arm64", "CROSS_COMPILE": "no-", "LLVM": "1", "KBUILD_OUTPUT": "/no"}
        exported |= {"RUSTFLAGS": "--no", "CARGO_BUILD_TARGET": "no", "PYTHONHOME": "/no"}
        exported["TMPDIR"] = self.write("long" * 30 + "/file", "").parent
        with Terminal("make", self.TARGET, "PARAMS=tick_ms=1", **exported) as terminal:
            self.assertNotIn("this run will", terminal.expect("negamax"))
            terminal.expect("won")
            # With no shell to return to, it must carry on.
            terminal.type(CTRL_Z)
            terminal.expect(r"\x1b\[\?1049h")
            terminal.type(CTRL_Q)
            terminal.expect("Moves: ")
            self.assertEqual(terminal.status(), 0)

    def test_killing_the_runner_leaves_no_qemu(self):
        with Terminal(*self.VM, "sh", "-c", "echo started; sleep 9999") as terminal:
            terminal.expect("started")
            qemu = qemu_of(terminal.process.pid)
            terminal.process.kill()
            wait_until(lambda: has_ended(qemu))

    def test_a_crash_is_shown_and_has_a_status_of_its_own(self):
        script = "exec 3>log; echo row >&3; echo c >/proc/sysrq-trigger"
        status, text = self.run_command(*self.VM, "sh", "-c", script, cwd=self.tmp)
        self.assertEqual(status, 125, text)
        self.assertEqual((self.tmp / "log").read_text(), "row\n")
        self.assertRegex(
            text, r"(?s)\| Kernel panic.*Call [Tt]race.*write_sysrq_trigger.*VM stopped"
        )
        self.assertNotRegex(text, "RAX:|Code:")


class Vng(OwnVm, ScriptTest):
    VM, TARGET = (VM, "--vng"), "vng"

    def test_the_vm_tests_run_in_a_vng_of_ones_own(self):
        self.succeeds("make", "vm-tests")
        vng = Path(os.environ["KXO_CACHE"], "tools/vng/bin/vng")
        command = [vng, "--run", KERNEL, "--disable-kvm", "--user", "root", "--force-9p"]
        command += ["--append", "root=/dev/root tsc=reliable", "--cwd", "/", "--exec"]
        command += [f"KXO_TESTS=the_c_example {shlex.quote(str(ROOT / 'tests/in-vm'))}"]
        # scripts/test has put an unpacked QEMU on the PATH, if there is one.
        text = self.succeeds(*command, PATH=f"{vng.parent}:{os.environ['PATH']}")
        self.assertRegex(text, r"test result: ok\. [1-9]")
        self.fails(ROOT / "tests/in-vm", saying=["run it in a virtme-ng shell"])


class Direct(OwnVm, ScriptTest):
    VM, TARGET = (VM,), "run"

    def test_when_qemu_ends_its_message_is_shown(self):
        self.fails(VM, "--device", "edo", "true", saying=["'edo' is not a valid device"])
        with Terminal(VM, "sh", "-c", "echo started; sleep 9999") as terminal:
            terminal.expect("started")
            os.kill(int(qemu_of(terminal.process.pid).parent.name), signal.SIGKILL)
            terminal.expect(r"(?s)QEMU said.*SIGKILL")
            self.assertEqual(terminal.status(), 125)

    def test_the_escape_ends_the_vm_and_mends_the_screen(self):
        with Terminal(
            VM, "sh", "-c", r"printf '\033[?1049h'; echo waiting; sleep 9999"
        ) as terminal:
            terminal.expect("waiting")
            qemu = qemu_of(terminal.process.pid)
            terminal.type(ESCAPE)
            terminal.expect(r"(?s)\x1b\[\?1049l.*--attach.*make gdb.*--debug")
            self.assertEqual(terminal.status(), 130)
            self.assertTrue(has_ended(qemu))

    def test_a_client_that_is_built_outside_the_checkout_is_never_stale(self):
        target = self.tmp / "target"
        # With a copy of what is built already, Cargo has nothing to do.
        shutil.copytree(os.environ["CARGO_TARGET_DIR"], target, ignore=lambda *_: ["debug"])
        with Terminal(VM, CARGO_TARGET_DIR=target) as terminal:
            terminal.enter("xo-user --version; command -v xo-user")
            client = Path(re.search(r"/\S+", terminal.expect(r"/\S+xo-user\r"))[0])
            self.program("new", "echo the new client").replace(client)
            terminal.enter("xo-user --version")
            self.assertIn("the new client", terminal.expect(PROMPT))

    def test_with_no_vm_open_gdb_boots_one(self):
        commands = ("-ex", "break kxo_rs::worker::hand_in", "-ex", "continue")
        text = self.succeeds(ROOT / "scripts/gdb", "-batch", *commands)
        self.assertRegex(text, r"Breakpoint \d, kxo_rs::worker::hand_in.*worker\.rs:\d+")
        self.fails(*ATTACH, saying=["no VM open"])

    def test_the_tour_shows_the_real_trace_and_tracing_leaves_nothing_behind(self):
        def events(text):
            return re.findall(r"\[\d+\] \S+ +[\d.]+: (\w+):", text)

        tidy = "! ls -d /sys/module/kxo && ! ls /sys/kernel/tracing/instances/*"
        traced = events(self.succeeds(VM, "bash", "-c", f"scripts/trace-move && {tidy}"))
        tour = events((ROOT / "Documentation/tour.md").read_text())
        self.assertEqual(list(dict.fromkeys(traced)), tour)
        self.assertEqual(len(tour), 5)
