# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The source of Linux: the user's own, Debian's source package, or kernel.org's tarball.

# The series that the module builds for. dkms.conf has them too.
SERIES=(7.0 7.1 7.2 7.3)
LINUX=${KXO_LINUX:-${SERIES[-1]}}
KERNEL_ORG=${KXO_KERNEL_URL:-https://cdn.kernel.org/pub/linux/kernel/v7.x}

series_of() { grep -oE '^[0-9]+\.[0-9]+' <<<"$1" || true; }
is_supported() { [[ " ${SERIES[*]} " == *" $1 "* && $1 != *' '* ]]; }

# Sets SOURCE to where the tree of Linux is, or will be.
locate_source() {
	is_supported "$LINUX" || die "KXO_LINUX must be one of ${SERIES[*]}, not '$LINUX'"
	if [[ -d ${KSRC:-} ]]; then
		SOURCE=$(realpath "$KSRC")
		kbuild_can_use "$SOURCE" || die "Kbuild can't use the path '$SOURCE': move the tree"
	elif [[ -n ${KSRC:-} ]]; then
		[[ -f $KSRC ]] || die "KSRC=$KSRC is neither a folder nor a file"
		SOURCE=$CACHE/linux-$({ realpath "$KSRC" && stat -Lc '%s %Y' "$KSRC"; } | digest)
	else
		SOURCE=$CACHE/linux-$LINUX
	fi
}

# Sets SOURCE to a tree of Linux: of the series that KXO_LINUX names, or of any that KSRC is.
need_source() {
	local series
	locate_source
	locked "the source of Linux@$LINUX" once "$SOURCE" fetch_source
	series=$(series_of "$(source_version "$SOURCE")")
	if ! is_supported "$series" || [[ $series != "${KXO_LINUX:-$series}" ]]; then
		die "${KSRC:-$SOURCE} is not the source of Linux ${KXO_LINUX:-${SERIES[0]} to ${SERIES[-1]}}"
	fi
}

source_version() {
	awk '/^(VERSION|PATCHLEVEL|SUBLEVEL) =/ { v = v dot $3; dot = "." } END { print v }' \
		"$1/Makefile" 2>/dev/null || true
}

fetch_source() {
	local downloads=$CACHE/downloads/$LINUX tarball=${KSRC:-$CACHE/downloads/$LINUX/linux.tar.xz} version
	mkdir -p "$downloads"
	if [[ ! -f $tarball ]]; then
		if version=$(debian_version "$downloads"); then
			PROGRESS=downloaded step "download-$LINUX" "downloading Debian's source of Linux $version" \
				download_debian_tarball "$downloads" "$version" "$tarball"
		else
			need curl:curl
			PROGRESS=downloaded step "download-$LINUX" "downloading Linux $LINUX from $KERNEL_ORG" \
				download_tarball "$downloads" "$tarball"
		fi
	fi
	PROGRESS=unpacked step "unpack-$LINUX" "unpacking ${KSRC:-Linux $LINUX}" unpack "$tarball" "$SOURCE"
	rm -rf "$downloads"
}

downloaded() { echo "$(du -sm "$CACHE/downloads/$LINUX" | cut -f 1) MB of about 160"; }
unpacked() { echo "$(wc -l <"$1") of about 100000 files"; }

# Debian keeps a kernel's source package long after its binary packages are gone.
backports() { private_apt "$1/apt" trixie-backports source "${@:2}"; }

# On a new Debian system, apt names its mirror only after the first update.
need_package_lists() {
	if have apt-get && [[ -f /etc/debian_version && -z $(debian_mirror) ]]; then
		update_package_lists
	fi
}

# debian_version DIR: the newest version of this series in Debian's backports. Fails without one.
debian_version() {
	[[ -z ${KXO_KERNEL_URL:-} ]] || return 1
	need_package_lists
	[[ -n $(debian_mirror) ]] || return 1
	backports "$1" apt-get update &>"$1/apt.log" &&
		backports "$1" apt-cache showsrc --only-source linux 2>>"$1/apt.log" |
		sed -n "s/^Version: \(${LINUX/./\\.}[.-]\)/\1/p" | sort -V | tail -n 1 | grep . && return
	say "Debian's backports don't offer Linux $LINUX (see $1/apt.log); trying kernel.org"
	return 1
}

# download_debian_tarball DIR VERSION TARBALL: kernel.org's release, without Debian's patches.
download_debian_tarball() {
	backports "$1" apt-get source --download-only --only-source "linux=$2"
	mv "$1/apt/linux_${2%%-*}.orig.tar.xz" "$3"
}

# Takes the newest patch level in the server's list of checksums.
download_tarball() {
	local sum name
	read -r sum name < <(curl -fsSL "$KERNEL_ORG/sha256sums.asc" | tr -d '\r' |
		grep -E "^[0-9a-f]{64} +linux-${LINUX/./\\.}(\.[0-9]+)?\.tar\.xz$" |
		sort -t - -k 2V | tail -n 1) || die "$KERNEL_ORG/sha256sums.asc lists no Linux $LINUX"
	curl -fL --retry 3 -C - -o "$1/$name" "$KERNEL_ORG/$name" ||
		curl -fL --retry 3 -o "$1/$name" "$KERNEL_ORG/$name"
	if ! sha256sum -c <<<"$sum  $1/$name"; then
		rm "$1/$name"
		die "$name does not match its checksum, and was deleted"
	fi
	mv "$1/$name" "$2"
}

# unpack TARBALL DIR: DIR appears only once it is whole.
unpack() {
	rm -rf "$2.part"
	mkdir -p "$2.part"
	XZ_DEFAULTS=-T0 tar -xvf "$1" -C "$2.part" --strip-components=1 --no-same-owner
	mv "$2.part" "$2"
}
