# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# What an installation holds, for `make install`, `make uninstall` and `make dist` alike.

project_version() { sed -n 's/^version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml"; }

# Prints the source as a tar archive of the folder kxo-VERSION.
source_archive() {
	tar -C "$ROOT" -c --sort=name --owner=0 --group=0 --exclude=__pycache__ \
		--transform "s,^,kxo-$(project_version)/,S" Cargo.lock Cargo.toml Documentation Kbuild \
		LICENSES Makefile README.md dkms.conf kxo_rs packaging ruff.toml scripts tests xo-user
}

# Has the client write its man pages, one for each command, and lists them in MAN_PAGES.
write_man_pages() {
	rm -rf "$BUILD/man"
	mkdir -p "$BUILD/man"
	"$CARGO_OUT/release/xo-user" man "$BUILD/man" >/dev/null
	MAN_PAGES=("$BUILD"/man/*.1)
}

# client_files ACTION PREFIX: calls ACTION MODE PATH COMMAND... for each file; COMMAND prints it.
client_files() {
	local action=$1 prefix=$2 page client=$CARGO_OUT/release/xo-user rules=/etc/udev/rules.d
	local zsh=site-functions
	# Under /usr, Debian's zsh searches another folder than everyone else's.
	[[ $prefix != /usr ]] || ! have dpkg || zsh=vendor-completions
	# udev reads its rules from these two prefixes only.
	[[ $prefix != /usr && $prefix != /usr/local ]] || rules=$prefix/lib/udev/rules.d
	"$action" 755 "$prefix/bin/xo-user" cat "$client"
	for page in "${MAN_PAGES[@]}"; do
		"$action" 644 "$prefix/share/man/man1/${page##*/}" cat "$page"
	done
	"$action" 644 "$prefix/share/bash-completion/completions/xo-user" "$client" completions bash
	"$action" 644 "$prefix/share/zsh/$zsh/_xo-user" "$client" completions zsh
	"$action" 644 "$prefix/share/fish/vendor_completions.d/xo-user.fish" "$client" completions fish
	"$action" 644 "$prefix/include/kxo.h" cat "$ROOT/kxo_rs/uapi/kxo.h"
	"$action" 644 "$rules/60-kxo.rules" cat "$ROOT/packaging/60-kxo.rules"
}

# Changes under DESTDIR need no root. Only the change itself runs as root, never a build.
changing() { if [[ -n ${DESTDIR:-} ]]; then "$@"; else as_root "$@"; fi; }

put_file() {
	local mode=$1 path=${DESTDIR:-}$2 content=$BUILD/installing
	shift 2
	mkdir -p "$BUILD"
	"$@" >"$content"
	changing install -D -m "$mode" "$content" "$path"
	rm "$content"
	say "installed $path"
}

remove_file() {
	local path=${DESTDIR:-}$2
	[[ -e $path ]] || return 0
	changing rm "$path"
	say "removed $path"
}
