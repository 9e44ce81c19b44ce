# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# What every script needs: where things are, and messages.

set -euo pipefail

# An unattended upgrade runs DKMS, and so us, without one.
: "${HOME:=$(getent passwd "$EUID" | cut -d : -f 6)}"

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034
BUILD=$ROOT/build
# shellcheck disable=SC2034
CACHE=$(realpath -m "${KXO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kxo}")
# shellcheck disable=SC2034
CARGO_OUT=$(realpath -m "${CARGO_TARGET_DIR:-$ROOT/target}")
# Tests put stand-ins for other distributions' /usr, /etc and /boot under this folder.
# shellcheck disable=SC2034
SYSTEM=${KXO_SYSTEM:-}
export PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin
# The kernel's make must not inherit the variables and flags of ours.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() { printf 'kxo: %s\n' "$*" >&2; }

die() {
	say "$@"
	exit 1
}

have() { command -v "$1" >/dev/null; }

# usage: prints the comment at the top of the running script.
usage() { sed -n '3,/^$/s/^# \{0,1\}//p' "$0"; }

# at_least HAVE WANT: compares two dotted versions.
at_least() { printf '%s\n' "$2" "$1" | sort -CV; }

# version_of TOOL: the first dotted number that it reports.
version_of() { "$1" --version 2>/dev/null | grep -oE '[0-9]+\.[0-9]+(\.[0-9]+)?' | sed -n 1p; }

digest() { sha256sum | cut -c 1-12; }

# Kbuild splits paths at white space, and gives some other characters a meaning.
kbuild_can_use() { [[ $1 != *[!A-Za-z0-9_./+@~-]* ]]; }

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		have sudo || die "this needs root, and sudo is missing. As root, run: $*"
		sudo "$@"
	fi
}

# once PATH COMMAND...: runs the command unless PATH exists.
once() { [[ -e $1 ]] || "${@:2}"; }
