# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Look, ask and work, on a made-up machine."""

import os
import shutil

from stand_in import RUSTC, StandIn
from support import ROOT, python
from terminal import Terminal


def needing(*packages):
    """Sets up as a user who isn't root, and whose PATH has nothing but the made-up machine's."""
    return python(f"""import os
from kxo import packages, setup, steps
from kxo.packages import *
os.geteuid = lambda: 1000
packages.which = lambda name: next(SYSTEM.glob("usr/bin/" + name), None)
def work():
    with steps.step("work", "working"): pass
setup.prepare(setup.Needs(cargo=False, packages=({", ".join(packages)},), beside=work))""")


class Packages(StandIn):
    def installs(self):
        return [line for line in self.asked().splitlines() if line.startswith("install")]

    def test_sudo_asks_once_after_the_news_and_before_any_work(self):
        self.program("sudo", 'printf "password: " >/dev/tty; read word </dev/tty; exec "$@"')
        with Terminal(*needing("Package('flex')", "KMOD"), **self.machine) as terminal:
            before = terminal.expect("password: ")
            self.assertIn("install with apt, removing nothing: flex kmod", before)
            self.assertNotRegex(before, r"working|\x1b\[K")
            terminal.type("secret\r")
            terminal.expect("working")
            self.assertEqual(terminal.status(), 0)
        (install,) = self.installs()
        self.assertRegex(install, "--no-remove .*allow-downgrades=0 .* flex kmod$")

    def test_when_nothing_is_missing_neither_sudo_nor_apt_runs(self):
        self.program("sudo", "false")
        self.program("flex", "")
        self.assertEqual(
            self.succeeds(*needing("Package('flex')"), **self.machine), "kxo: working\n"
        )
        self.assertEqual(self.asked(), "")

    def test_an_installation_that_would_remove_a_package_is_refused(self):
        self.apt("*--simulate*) echo 'Remv flex-old [2.5]' ;;")
        words = ["apt would remove flex-old", "nothing was changed"]
        self.fails(*needing("Package('flex')"), saying=words, **self.machine)
        self.assertEqual(self.installs(), [])

    def test_qemu_is_unpacked_where_installing_it_would_remove_a_package(self):
        self.apt("""*--simulate*qemu*) printf 'Remv qemu-utils [10]\\nInst qemu-system-x86 (7.2)\\n' ;;
            *download\\ qemu-system-x86) touch qemu.deb ;;""")
        self.write("deb/usr/lib/x86_64-linux-gnu/libfdt.so", "")
        self.program("qemu-system-x86_64", 'echo "$LD_LIBRARY_PATH $*"', "deb/usr/bin")
        self.program("dpkg-deb", f'cp -r {self.tmp}/deb/usr "$3"')

        text = self.succeeds(*needing("QEMUS[architectures.X86_64]", "KMOD"), **self.machine)
        self.assertIn("since installing it would remove qemu-utils", text)
        self.assertEqual(
            [line.split()[-2:] for line in self.installs()], [["--no-install-recommends", "kmod"]]
        )
        started = self.succeeds(self.tmp / "cache/tools/bin/qemu-system-x86_64", "-S")
        self.assertRegex(started, r"^\S+/cache/\S+-gnu -L \S+/cache/\S+/qemu .* -S$")

    def test_a_failed_installation_is_shown_and_no_work_follows(self):
        self.apt("install*) echo 'E: no space left' >&2; exit 100 ;;")
        text = self.fails(*needing("KMOD"), saying=["| E: no space left"], **self.machine)
        self.assertNotIn("working", text)

    def test_without_apt_the_systems_own_command_is_given(self):
        for system, command in {
            "arch": "sudo pacman -S --needed flex libelf\n",
            "fedora": "sudo dnf install flex elfutils-libelf-devel\n",
        }.items():
            self.system(system)
            self.fails(*needing("Package('flex')", "KERNEL[-1]"), saying=[command], **self.machine)
        self.assertEqual(self.asked(), "")

    def test_no_other_system_is_told_one_of_debians_names(self):
        code = """from kxo.packages import *
every = (*KERNEL, *DOWNLOAD, LIBCLANG, *LLVM, *QEMUS.values(), *VM, *VNG, BUSYBOX, VENV)
print(*(package.name() for package in every))"""
        for system in ("arch", "fedora"):
            self.system(system)
            names = self.succeeds(*python(code), **self.machine)
            self.assertNotRegex(names, r"-dev\b|xz-utils|busybox-static|-venv")

    def test_a_system_without_llvm_19_gets_one_line_with_the_remedy(self):
        self.system("ubuntu")
        self.apt("*--simulate*) echo 'E: Unable to locate package' >&2; exit 100 ;;")
        self.program("apt-cache", 'case "$*" in *-19) ;; *) echo "Candidate: 2.6" ;; esac')
        words = ["offers no libclang1-19.", "Ubuntu 24.04"]
        text = self.fails(*needing("LIBCLANG", "Package('flex')"), saying=words, **self.machine)
        self.assertEqual(len(text.splitlines()), 1)


class Tools(StandIn):
    def rust_packages(self, start=""):
        code = f"from kxo import rust\n{start}\n"
        code += "print(*(package.apt for package in rust.missing_packages(True, False)))"
        return self.succeeds(*python(code), **self.machine | {"RUST_LIB_SRC": ""}).strip()

    def test_rust_comes_from_the_plainest_package_that_is_new_enough(self):
        for plain, web, versioned, wanted in [
            ("1.85.0+dfsg3-1", "1.95.0+dfsg1-1", "", "rustc cargo rust-src"),
            ("1.63.0+dfsg1-2", "1.85.0+dfsg3-1~deb12u3", "", "rustc-web cargo-web rust-web-src"),
            ("1.75.0", "(none)", "rustc-1.91 rustc-1.80", "rustc-1.91 cargo-1.91 rust-1.91-src"),
            ("1.75.0", "(none)", "rustc-1.80", "rustup"),
        ]:
            script = f"""for name; do :; done; case $name in
                rustc-1.) echo {versioned} ;;
                rustc) echo 'Candidate: {plain}' ;;
                rustc-web) echo 'Candidate: {web}' ;;
                *) echo "Candidate: ${{name#rustc-}}.1" ;;
                esac"""
            self.program("apt-cache", script)
            no_rust = "rust.find = rust.which = lambda *_: None"
            self.assertEqual(self.rust_packages(no_rust), wanted)

    def test_ubuntus_and_fedoras_rust_source_is_found(self):
        self.program("dpkg", "false")
        for sysroot, version, library, package in [
            ("usr/lib/rust-1.93", "1.93.1", "usr/src/rustc-1.93.1/library", "rust-1.93-src"),
            ("usr", "1.94.0", "usr/lib/rustlib/src/rust/library", "rust-src"),
        ]:
            self.machine["RUSTC"] = self.rustc(f"system/{sysroot}", f"rustc {version}")
            self.assertEqual(self.rust_packages(), package)
            self.write(f"system/{library}/core/src/lib.rs", "")
            self.assertEqual(self.rust_packages(), "")

    def test_a_rustup_override_in_the_checkout_holds_in_every_folder(self):
        override, default = self.rustc("override", RUSTC), self.rustc("default", "rustc 1.99.0")
        choice = f'[ "$PWD" = "{ROOT}" ] && exec {override} "$@"; exec {default} "$@"'
        self.machine["RUSTC"] = self.program("rustc", choice, "proxy")
        self.program("make", 'echo "$*"; rustc --version')
        code = """from kxo import kbuild, rust
kbuild.kbuild(kbuild.Kernel("fast", HOME, rust.chosen()))"""
        text = self.succeeds(*python(code), cwd=self.tmp, **self.machine)
        self.assertIn(f"RUSTC={override}\n{RUSTC}\n", text)

    def test_a_build_gets_none_of_the_users_variables_but_those_for_the_network(self):
        self.program("make", "env")
        self.program("cargo", "env", "chosen/bin")
        self.program(
            "rustc",
            f'[ "$1" = --print ] && echo {self.tmp}/chosen || echo "{RUSTC} host: ours"',
            "chosen/bin",
        )
        code = """from kxo import cargo, kbuild, rust
kbuild.kbuild(kbuild.Kernel("fast", HOME, rust.chosen())); cargo.cargo("build")"""
        users = dict.fromkeys(("ARCH", "RUSTFLAGS", "CARGO_BUILD_TARGET", "ANY_OTHER"), "theirs")
        text = self.succeeds(*python(code), https_proxy="wanted", **self.machine | users)
        self.assertNotIn("theirs", text)
        self.assertEqual(text.count("https_proxy=wanted"), 2)
        self.assertIn("CARGO_BUILD_TARGET=ours", text)

    def test_a_python_that_is_too_old_is_passed_over_or_named_at_once(self):
        old = self.program("python3", "exit 1", "old")
        path = {"PATH": f"{old.parent}:{os.environ['PATH']}"}
        self.fails("make", "doctor", saying=["Python 3.10 or later"], **self.kernel() | path)
        (self.tmp / "system/usr/bin/python3").symlink_to(python("")[0])
        self.succeeds("make", "doctor", **self.kernel() | path)

    def test_a_venv_is_ready_only_after_pip_has_passed_and_while_its_python_is_there(self):
        pip = self.program("pip", "echo no network; false", "wheel")
        venv = f'for to; do :; done; rm -rf "$to"; mkdir -p "$to/bin"; ln -s {pip} "$to/bin/python"'
        code = f"""from kxo.venvs import *
sys.executable = {str(self.program("python", venv, "wheel"))!r}
VNG.make()"""
        for _ in range(2):
            self.fails(*python(code), saying=["| no network", "to resume"], **self.machine)
        self.program("pip", "true", "wheel")
        self.assertIn("installing", self.succeeds(*python(code), **self.machine))
        self.assertEqual(self.succeeds(*python(code), **self.machine), "")
        pip.unlink()
        self.assertIn("installing", self.run_command(*python(code), **self.machine)[1])

    def test_a_compiler_that_is_too_new_for_the_kernel_gets_one_line_with_the_remedy(self):
        self.write("cache/linux-7.3/Makefile", "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n")
        self.program("make", "echo 'error[E0635]: unknown feature'; false")
        code = "from kxo.small import *; SmallKernel('fast').build()"
        self.rustc("chosen", "rustc 1.999.0")
        text = self.fails(*python(code), saying=[], **self.machine)
        self.assertRegex(
            text, r"\Akxo: building.*\nrustc 1.999.0 can't build.*rustup override.*\n\Z"
        )
        self.rustc("chosen", RUSTC)
        self.fails(*python(code), saying=["| error[E0635]"], **self.machine)

    def test_the_line_of_progress_names_each_crate_and_then_counts_the_c_files(self):
        tools = "  CC      tools/objtool/check.o\n" * 40
        crates = tools + "  RUSTC L rust/core.o\n  RUSTC P rust/libmacros.so\n"
        files = crates + "  CC      init/main.o\n" * 550
        logs = [str(self.write(f"log{n}", text)) for n, text in enumerate((tools, crates, files))]
        code = f"from kxo.small import *; print([SmallKernel('fast')._progress(Path(n)) for n in {logs}])"
        self.assertRegex(self.succeeds(*python(code), **self.machine), "tools.*: macros.*: 50%")

    def test_a_new_compiler_is_named_as_the_reason_for_a_new_kernel(self):
        self.write("cache/linux-7.3/Makefile", "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n")
        self.write("cache/kernels/fast-7.3.1-0/.config", 'CONFIG_RUSTC_VERSION_TEXT="rustc 1.86.0"')
        self.write("cache/kernels/fast-7.3.1-0/.kxo-ready", "")
        code = "from kxo.small import *; print(SmallKernel('fast').announcement())"
        text = self.succeeds(*python(code), **self.machine)
        self.assertIn(f"again: the last was built by rustc 1.86.0, and this is {RUSTC}", text)
        self.assertRegex(text, r"about \d+ minutes")


class Folders(StandIn):
    def test_a_tilde_that_the_shell_left_is_the_home_folder(self):
        machine = self.kernel() | {"HOME": self.tmp, "KDIR": "~/kernel", "KXO_CACHE": "~/mine"}
        self.assertIn(f"in {self.tmp}/kernel", self.succeeds("make", "doctor", **machine))
        self.assertEqual(self.succeeds(*python("print(CACHE)"), **machine), f"{self.tmp}/mine\n")

    def test_a_cache_that_kbuild_cannot_use_is_refused_at_once(self):
        self.fails("make", "run", saying=["set KXO_CACHE"], KXO_CACHE=self.tmp / "my cache")

    def test_roots_files_in_a_build_folder_give_one_line_with_the_remedy(self):
        code = """import os
from kxo import host, setup
host.ROOT = Path("/")
if os.geteuid() == 0: os.setuid(65534)
setup.prepare(setup.Needs())"""
        words = ["as after `sudo make`", "sudo chown -R"]
        text = self.fails(*python(code), saying=words, CARGO_TARGET_DIR="/usr/share")
        self.assertEqual(len(text.splitlines()), 1)

    def test_gits_conversion_of_line_ends_leaves_the_scripts_alone(self):
        for name in (".gitattributes", "Makefile", "scripts/launch"):
            shutil.copy(ROOT / name, self.write(f"origin/{name}", ""))
        git = (
            "git",
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@localhost",
            "-C",
            self.tmp / "origin",
        )
        for command in ("init", "add .", "commit -m all", "clone -c core.autocrlf=true . ../clone"):
            self.succeeds(*git, *command.split())
        for name in ("Makefile", "scripts/launch"):
            self.assertNotIn(b"\r", (self.tmp / "clone" / name).read_bytes())

    def test_slow_work_speaks_up(self):
        code = """from kxo.steps import *
with patiently("pondering"): input()"""
        with Terminal(*python(code), **self.machine) as terminal:
            terminal.expect(r"0:\d\d  pondering")
