# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The source of Linux: the user's own, Debian's package, or kernel.org's tarball.

LINUX=7.3
KERNEL_ORG=${KXO_KERNEL_URL:-https://cdn.kernel.org/pub/linux/kernel/v7.x}

# Sets SOURCE to a tree of Linux $LINUX.
need_source() {
	if [[ -d ${KSRC:-} ]]; then
		SOURCE=$(realpath "$KSRC")
		kbuild_can_use "$SOURCE" || die "Kbuild can't use the path '$SOURCE': move the tree"
	elif [[ -n ${KSRC:-} ]]; then
		[[ -f $KSRC ]] || die "KSRC=$KSRC is neither a folder nor a file"
		SOURCE=$CACHE/linux-$({ realpath "$KSRC" && stat -Lc '%s %Y' "$KSRC"; } | digest)
		locked source once "$SOURCE" step unpack "unpacking $KSRC" unpack "$KSRC" "$SOURCE"
	else
		SOURCE=$CACHE/linux-$LINUX
		locked source once "$SOURCE" fetch_source
	fi
	[[ $(source_version "$SOURCE") == "$LINUX".* ]] ||
		die "${KSRC:-$SOURCE} is not the source of Linux $LINUX"
}

# once PATH COMMAND...: runs the command unless PATH exists.
once() { [[ -e $1 ]] || "${@:2}"; }

source_version() {
	awk '/^(VERSION|PATCHLEVEL|SUBLEVEL) =/ { v = v dot $3; dot = "." } END { print v }' \
		"$1/Makefile" 2>/dev/null || true
}

fetch_source() {
	local downloads=$CACHE/downloads tarball=$CACHE/downloads/linux.tar.xz
	mkdir -p "$downloads"
	if [[ ! -f $tarball ]]; then
		if [[ -z ${KXO_KERNEL_URL:-} ]] && debian_has_source "$downloads"; then
			PROGRESS=downloaded step download "downloading Debian's linux-source-$LINUX" \
				download_debian_source "$downloads" "$tarball"
		else
			need curl:curl
			PROGRESS=downloaded step download "downloading Linux $LINUX from $KERNEL_ORG" \
				download_tarball "$downloads" "$tarball"
		fi
	fi
	PROGRESS=unpacked step unpack "unpacking Linux $LINUX" unpack "$tarball" "$SOURCE"
	rm -rf "$downloads"
}

downloaded() { echo "$(du -sm "$CACHE/downloads" | cut -f 1) MB so far"; }
unpacked() { echo "$(wc -l <"$1") of about 100000 files"; }

backports() { private_apt "$1/apt" trixie-backports amd64 "${@:2}"; }

debian_has_source() {
	if have apt-get && [[ -f /etc/debian_version && -z $(debian_mirror) ]]; then
		update_package_lists
	fi
	[[ -n $(debian_mirror) ]] || return 1
	{ backports "$1" update && backports "$1" download --print-uris "linux-source-$LINUX"; } \
		&>"$1/apt.log" && return
	say "Debian's backports don't offer Linux $LINUX (see $1/apt.log); trying kernel.org"
	return 1
}

download_debian_source() {
	rm -f "$1"/apt/*.deb
	backports "$1" download "linux-source-$LINUX"
	tarball_of_package "$1"/apt/*.deb "$2"
}

# tarball_of_package DEB TARBALL
tarball_of_package() {
	dpkg-deb --fsys-tarfile "$1" | tar -xO "./usr/src/linux-source-$LINUX.tar.xz" >"$2.part"
	mv "$2.part" "$2"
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
	tar -xvf "$1" -C "$2.part" --strip-components=1 --no-same-owner
	mv "$2.part" "$2"
}
