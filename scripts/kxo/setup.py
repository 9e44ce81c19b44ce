# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The set-up: takes what a command needs, and gives the kernel, with all else installed and built.

It has three phases:

    look   what the command needs, and what the machine has. Nothing outside the cache changes
    ask    says all that is coming, then runs sudo and apt once, before any line of progress
    work   downloads and builds, with no root and no question
"""

import os
import platform
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from . import apt, architectures, cargo, cross, packages, rust, venvs
from .doctor import Checkup
from .host import BUILD, CACHE, CARGO_HOME, TARGET, SetupError, answer, read, which
from .kbuild import Kernel, build_kxo
from .packages import Package
from .small import SmallKernel
from .steps import CommandError, locked, logged, run, say, together
from .venvs import Venv
from .vm.boot import Options, boot
from .vm.machine import VmError

Job = Callable[[], object]


@dataclass(frozen=True)
class Needs:
    """What a command needs besides a kernel."""

    cargo: bool = True
    client: bool = False
    vm: bool = False
    vng: bool = False
    linters: bool = False
    packages: tuple[Package, ...] = ()
    venvs: tuple[Venv, ...] = ()
    # Work of the command's own, for the cores that a kernel's build leaves idle.
    beside: Job | None = None


@dataclass
class Plan:
    """What looking has found to be missing."""

    news: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    as_root: list[str] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)


def prepare(needs: Needs) -> None:
    """For a command that needs no kernel."""
    _carry_out(needs, Plan())


def prepare_small(name: str, needs: Needs, hint: str = "", extra: Path | None = None) -> Kernel:
    """One of the small kernels: fast or debug. `extra` is a file of further options."""
    _require_known_architecture()
    small, plan = SmallKernel(name, extra), Plan()
    if not small.is_built():
        plan.news.append(small.announcement())
        plan.hints += [hint] if hint else []
        if needs.client:
            plan.hints.append(
                "to watch games meanwhile, with no kernel: `make play`, in another terminal"
            )
    built: list[Kernel] = []
    plan.jobs.append(lambda: built.append(small.build()))
    needs = replace(needs, packages=(*needs.packages, *small.needed_packages()), cargo=True)
    _carry_out(needs, plan, rust_source=True)
    return built[0]


def prepare_other(checkup: Checkup, needs: Needs) -> Kernel:
    """A kernel that kxo did not build. virtme-ng boots it, and finds the modules that it needs."""
    kernel, plan = checkup.kernel(), Plan()
    if needs.vm:
        _require_known_architecture()
        image = checkup.image()
        if not image:
            places = f"{checkup.headers}, /boot or /lib/modules"
            raise SetupError(f"there is no image of Linux {checkup.release} in {places}")
        if not os.access(image, os.R_OK):
            image = _plan_copy(image, CACHE / f"images/vmlinuz-{checkup.release}", plan)
        kernel = replace(kernel, image=image)
        needs = replace(needs, vng=True, packages=(*needs.packages, packages.BUSYBOX))
    _carry_out(needs, plan)
    return kernel


def prepare_default(needs: Needs) -> Kernel:
    """KDIR's kernel, or else the running one if that works, or else the small one."""
    if os.environ.get("KDIR"):
        return prepare_other(Checkup(), needs)
    hint = ""
    if not (os.environ.get("KXO_LINUX") or os.environ.get("KSRC") or cross.root()):
        checkup = Checkup()
        if not checkup.remedies and checkup.image() and _passes_trial(checkup, needs):
            return prepare_other(checkup, needs)
        if checkup.is_suitable and checkup.remedies:
            hint = "your own kernel would save that build, after:"
            hint += "".join(f"\n         {remedy}" for remedy in checkup.remedies if remedy)
    return prepare_small("fast", needs, hint)


def _passes_trial(checkup: Checkup, needs: Needs) -> bool:
    """The kernel is tried once, and the verdict kept: after that, a failure is the fault of an edit.
    A failure of the set-up itself is no verdict."""
    verdict = CACHE / "trials" / checkup.key
    if read(verdict) not in ("works\n", "fails\n"):
        say(f"trying this machine's own kernel, {checkup.release}; that would save building one")
        kernel = prepare_other(checkup, replace(needs, vm=True, cargo=True, beside=None))
        try:
            module = build_kxo(kernel)
            with boot(kernel, Options(modules=module.parent)) as machine:
                works = machine.interact(["insmod", str(module)], timeout=600, stdin=False) == 0
        except (CommandError, VmError) as error:
            say(str(error))
            works = False
        verdict.parent.mkdir(exist_ok=True)
        verdict.write_text("works\n" if works else "fails\n")
    if read(verdict) == "fails\n":
        say(f"kxo did not run on {checkup.release}, so the small kernel is used.")
        say(f"to try again, delete {verdict}")
    return read(verdict) == "works\n"


def _require_known_architecture() -> None:
    if platform.machine() not in architectures.ALL:
        raise SetupError(
            f"the VM needs an x86-64 or arm64 host, and this is {platform.machine()}. "
            "Here, use make KDIR=... or make play"
        )


def _plan_copy(image: Path, copy: Path, plan: Plan) -> Path:
    if not copy.exists() or copy.stat().st_mtime != image.stat().st_mtime:
        copy.parent.mkdir(parents=True, exist_ok=True)
        plan.news.append(f"copy {image}, which only root can read, to the cache")
        # The date is set last, so a copy that was cut short is made again.
        install = ["install", "-p", "-m644", f"-o{os.getuid()}", str(image), str(copy)]
        plan.as_root.append(shlex.join(install))
    return copy


def _carry_out(needs: Needs, plan: Plan, rust_source: bool = False) -> None:
    _check_ownership()
    _look(needs, plan, rust_source)
    _ask(plan)
    if needs.cargo:
        rust.complete(needs.linters)
    together(*plan.jobs)


def _check_ownership() -> None:
    """After `sudo make`, each file that a build writes would be an error of its own."""
    if os.geteuid() == 0:
        return
    for folder, depth in {BUILD: 9, TARGET: 9, CACHE: 3, CARGO_HOME / "registry": 3}.items():
        roots = ("-uid", "0", "!", "-type", "l", "!", "-writable", "-print", "-quit")
        if answer("find", "-H", folder, "-maxdepth", str(depth), *roots):
            remedy = f"sudo chown -R {os.getuid()}:{os.getgid()} {shlex.quote(str(folder))}"
            raise SetupError(f"root owns files in {folder}, as after `sudo make`. Run: {remedy}")


def _look(needs: Needs, plan: Plan, rust_source: bool) -> None:
    wanted, tools = list(needs.packages), [*needs.venvs, *[venvs.VNG] * needs.vng]
    wanted += (*packages.C_COMPILER, packages.CERTIFICATES) if needs.cargo else ()
    wanted += (packages.QEMUS[cross.guest()], *packages.VM) if needs.vm else ()
    wanted += packages.VNG if needs.vng else ()
    if tools := [venv for venv in tools if not venv.is_ready()]:
        wanted.append(packages.VENV)
        names = " ".join(name for venv in tools for name in venv.packages)
        plan.news.insert(0, f"install from PyPI, into the cache: {names}")
        plan.jobs += [venv.make for venv in tools]

    missing = [package for package in dict.fromkeys(wanted) if not package.is_present()]
    if needs.cargo:
        missing += rust.missing_packages(rust_source, needs.linters)
    if missing and not packages.has_apt():
        command = packages.install_command(*dict.fromkeys(package.name() for package in missing))
        raise SetupError(
            f"packages are missing, and kxo installs only with apt. Run this first:\n     {command}"
        )
    if missing:
        install, unpack = apt.divide(missing)
        for package, removed in unpack.items():
            why = f"installing it would remove {' '.join(removed)}"
            plan.news.insert(0, f"unpack {package.apt} into the cache, since {why}")
            plan.jobs.append(partial(apt.unpack, package))
        if install:
            plan.news.insert(0, f"install with apt, removing nothing: {' '.join(install)}")
            plan.as_root.append(apt.install_script(install))

    def build_programs() -> None:
        """One after the other, since Cargo would make them wait for each other anyway."""
        for job in (needs.client and cargo.client, needs.vm and cargo.guest, needs.beside):
            if job:
                job()

    plan.jobs.append(build_programs)


def _ask(plan: Plan) -> None:
    if plan.news:
        say("this run will:" + "".join(f"\n     - {item}" for item in plan.news))
    for hint in plan.hints:
        say(hint)
    if plan.as_root:
        doing = "installing" if os.geteuid() == 0 else "installing, with sudo"
        with locked("root"), logged("install", doing):
            as_root("\n".join(plan.as_root))


def as_root(script: str) -> None:
    """Runs a script with one call of sudo, so that there is at most one question. sudo asks on the
    terminal itself, wherever its output goes."""
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not which("sudo"):
        raise SetupError(f"this needs root, and sudo is missing. As root, run:\n{script}\n")
    run(*sudo, "sh", "-ec", f"umask 022\n{script}")
