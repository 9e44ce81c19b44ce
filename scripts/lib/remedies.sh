# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The command that installs a missing thing, with the package names of this machine's distribution.

# Prints ubuntu or fedora for those and their relatives, and otherwise debian.
distribution() {
	case $(sed -n 's/^ID\(_LIKE\)\?=//p' "$SYSTEM/etc/os-release" 2>/dev/null) in
	*ubuntu*) echo ubuntu ;;
	*fedora*) echo fedora ;;
	*) echo debian ;;
	esac
}

# remedy THING [VERSION [KDIR]]
remedy() {
	local apt='sudo apt install' dnf='sudo dnf install' version=${2:-} series
	series=$(series_of "$version")
	case $(distribution):$1 in
	debian:kernel) echo "on Debian 13: $apt -t trixie-backports linux-image-amd64 linux-headers-amd64" ;;
	ubuntu:kernel) echo "on Ubuntu 24.04: $apt linux-generic-hwe-24.04" ;;
	fedora:kernel) echo "sudo dnf upgrade kernel kernel-devel" ;;
	fedora:headers | fedora:metadata) echo "$dnf kernel-devel-$version" ;;
	*:headers) echo "$apt linux-headers-$version" ;;
	debian:metadata) echo "make prepare KDIR=$3" ;;
	ubuntu:metadata) echo "$apt linux-lib-rust-$version" ;;
	debian:rustc) echo "$apt rustc cargo rust-src" ;;
	ubuntu:rustc) echo "$apt rustc${series:+-$series} cargo${series:+-$series} rust${series:+-$series}-src" ;;
	fedora:rustc) echo "$dnf rust${version:+-$version} cargo${version:+-$version} rust-src${version:+-$version}" ;;
	fedora:clang) echo "$dnf clang lld llvm" ;;
	*:clang) echo "$apt clang-$version lld-$version llvm-$version" ;;
	fedora:bindgen) echo "$dnf bindgen-cli" ;;
	fedora:*) echo "$dnf $1" ;;
	*) echo "$apt $1" ;;
	esac
}
