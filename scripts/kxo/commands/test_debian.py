# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Installs kxo in every documented way in a Debian 13 root under the cache. Then boots Debian's own
kernel package on that root with virtme-ng, and runs the VM tests there. The kernel is the newest
in the backports, or that of the series KXO_LINUX. It needs root throughout: run `sudo -v` first."""

import lzma
import os
import shlex
from dataclasses import replace
from pathlib import Path

from .. import apt, files, packages, rust, setup, suites
from ..architectures import HOST
from ..host import BUILD, CACHE, ROOT, TARGET, SetupError, Word, read, version
from ..kbuild import Kernel
from ..packages import Package
from ..steps import say, step
from ..vm.boot import Options, boot
from . import parser

GUEST = CACHE / "debian-root"
PLAYER = ("HOME=/home/player", "setpriv", "--reuid=player", "--regid=player", "--init-groups")


def main(arguments: list[str]) -> None:
    parser("make test-debian", __doc__).parse_args(arguments)
    if not apt.debian_mirror():
        raise SetupError("apt has no Debian mirror")
    tools = (Package("debootstrap"), packages.BUSYBOX, *suites.packages_needed())
    setup.prepare(setup.Needs(client=True, vm=True, vng=True, packages=tools))
    as_root("true")
    if not (GUEST / "ready").exists():
        with step("debian-root", "making a Debian 13 root"):
            make_root()
    with step("debian-kernel", "installing Debian's kernel there"):
        release = install_kernel()
    with step("debian-install", f"installing kxo for {release}, with make, apt, cargo and DKMS"):
        install_as_a_user_would(release)

    # The tests load the module that DKMS built and signed, and run the client that make installed.
    module, modules = BUILD / "debian/kxo.ko", GUEST / "usr/lib/modules" / release
    module.parent.mkdir(exist_ok=True)
    module.write_bytes(lzma.decompress((modules / "updates/dkms/kxo.ko.xz").read_bytes()))
    tests = replace(suites.build(), client=Path("/usr/local/bin/xo-user"))
    images = [*GUEST.glob(f"boot/vmlinuz-{release}"), *modules.glob("vmlinuz*")]
    kernel = Kernel("kdir", modules, rust.chosen(), image=next(filter(Path.is_file, images)))
    # virtme-ng's root is read-only, so the shares' mount points must be there already.
    as_root("mkdir", "-p", *(files.below(GUEST, folder) for folder in (ROOT, TARGET, Path.cwd())))
    options = Options(root=GUEST, memory="2G")

    say("checking that udev gives the device to the kxo group")
    with boot(kernel, options) as machine:
        if machine.interact([ROOT / "tests/debian/group"], timeout=900, stdin=False) != 0:
            raise SetupError("the kxo group's access is wrong")
    tests.run(kernel, module, suites.EVERYWHERE, options)
    say(f"passed on Debian's {release}")


def as_root(*command: Word) -> None:
    setup.as_root(shlex.join(map(str, command)))


def inside(script: str, *user: str) -> None:
    """The mounts are in a namespace of their own, and vanish with the command."""
    enter = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
    clean = (
        "env",
        "-i",
        "PATH=/usr/local/bin:/usr/sbin:/usr/bin",
        "DEBIAN_FRONTEND=noninteractive",
    )
    as_root("unshare", "--mount", "sh", "-c", enter, GUEST, *clean, *user, "sh", "-ec", script)


def make_root() -> None:
    as_root("rm", "-rf", GUEST)
    base = "--include=make,udev,kmod,ca-certificates,sudo,git"
    as_root("debootstrap", "--variant=minbase", base, "trixie", GUEST, apt.debian_mirror())
    # Cargo must trust whatever this machine trusts.
    as_root("cp", "/etc/ssl/certs/ca-certificates.crt", GUEST / "etc/ssl/certs")
    inside(f"""echo 'deb {apt.debian_mirror()} trixie-backports main' >>/etc/apt/sources.list
        echo 'player ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/player
        useradd --create-home player
        touch /ready""")


def install_kernel() -> str:
    series = os.environ.get("KXO_LINUX") or "[7-9].[0-9]+"
    pattern = shlex.quote(rf"^linux-headers-{series}\.[0-9]+\+deb13-{HOST.debian}$")
    inside(f"apt-get update; apt-cache search -n {pattern} >/offered")
    offered = [line.split()[0] for line in read(GUEST / "offered").splitlines()]
    if not offered:
        raise SetupError("Debian's backports offer no such kernel")
    release = max(offered, key=version).removeprefix("linux-headers-")
    parts = " ".join(
        f"linux-{part}-{release}" for part in ("headers", "binary-unsigned", "modules")
    )
    inside(f"apt-get install -y --no-install-recommends dkms gnuplot-nox linux-perf {parts}")
    return release


def install_as_a_user_would(release: str) -> None:
    BUILD.mkdir(exist_ok=True)
    files.pack_source(BUILD / "source.tar.gz")
    as_root("install", "-m644", BUILD / "source.tar.gz", GUEST)
    script = f"""cd; rm -rf 'my code'; mkdir 'my code'; cd 'my code'
        tar -xf /source.tar.gz; cd kxo-*; tests/debian/install {release}"""
    inside(script, *PLAYER)
