# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What an installation holds: takes a prefix, and gives the files for `install` and `dist` alike."""

import re
import shlex
from pathlib import Path

from .host import BUILD, ROOT, read, remove, which
from .steps import run

SOURCES = (
    *(
        "CHANGELOG.md",
        "Cargo.lock",
        "Cargo.toml",
        "Documentation",
        "Kbuild",
        "LICENSES",
        "Makefile",
    ),
    *(
        "README.md",
        "dkms.conf",
        "kxo_rs",
        "labs",
        "packaging",
        "ruff.toml",
        "scripts",
        "tests",
        "xo-user",
    ),
)
STAGE = BUILD / "stage"
SHELLS = ("bash", "zsh", "fish")


def project_version() -> str:
    return str(re.findall(r'(?m)^version = "(.*)"', read(ROOT / "Cargo.toml"))[0])


def pack_source(archive: Path) -> None:
    """Packs the folder kxo-VERSION."""
    plain = ("--sort=name", "--owner=0", "--group=0", "--exclude=__pycache__")
    rename = f"--transform=s,^,kxo-{project_version()}/,S"
    run("tar", "-C", ROOT, "-czf", archive, *plain, rename, *SOURCES)


def generate(client: Path) -> None:
    """Has the client write its man pages, one for each command, and its completions."""
    remove(STAGE)
    STAGE.mkdir(parents=True)
    run(client, "man", STAGE, keep=True)
    (STAGE / "xo-user").symlink_to(client)
    for shell in SHELLS:
        (STAGE / shell).write_bytes(run(client, "completions", shell, keep=True))


def client_files(prefix: Path, man_pages: Path = STAGE) -> dict[Path, Path]:
    """Where each file goes, and where it comes from once `generate` has run."""
    # Under /usr, Debian's zsh searches another folder than everyone else's.
    zsh = "vendor-completions" if prefix == Path("/usr") and which("dpkg") else "site-functions"
    # udev reads its rules from these two prefixes only.
    udev = prefix / "lib/udev" if str(prefix) in ("/usr", "/usr/local") else Path("/etc/udev")
    pages = [*man_pages.glob("xo-user.1"), *man_pages.glob("xo-user-*.1")]
    return {
        prefix / "bin/xo-user": STAGE / "xo-user",
        **{prefix / "share/man/man1" / page.name: page for page in pages},
        prefix / "share/bash-completion/completions/xo-user": STAGE / "bash",
        prefix / f"share/zsh/{zsh}/_xo-user": STAGE / "zsh",
        prefix / "share/fish/vendor_completions.d/xo-user.fish": STAGE / "fish",
        prefix / "include/kxo.h": ROOT / "kxo_rs/uapi/kxo.h",
        udev / "rules.d/60-kxo.rules": ROOT / "packaging/60-kxo.rules",
    }


def below(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def copy_script(files: dict[Path, Path], root: Path) -> str:
    """Not `install -D`: that of uutils replaces a link to a folder, where `mkdir -p` follows it."""
    lines = ["umask 022"]
    for path, source in files.items():
        mode, path = "755" if path.parent.name == "bin" else "644", below(root, path)
        lines.append(shlex.join(["mkdir", "-p", str(path.parent)]))
        lines.append(shlex.join(["install", "-m", mode, str(source), str(path)]))
    return "\n".join(lines)
