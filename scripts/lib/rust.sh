# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Rust, its library's source and bindgen, wherever a distribution keeps them.

MIN_RUST=1.85.0
MIN_BINDGEN=0.71.1
BINDGEN_VERSION=0.73.2

rust_is_usable() { have cargo && at_least "$(version_of rustc)" "$MIN_RUST"; }

need_rust() {
	need gcc:cc libc6-dev:/usr/include/stdio.h 'ca-certificates:/etc/ssl/certs/*'
	rust_is_usable || use_versioned_rust || have rustup || install_rust_package
	rust_is_usable || use_versioned_rust && return
	if have rustup; then
		# The user's default toolchain stays as it is.
		export RUSTUP_TOOLCHAIN=stable
		rust_is_usable || step rustup "installing stable Rust with rustup" \
			rustup toolchain install --no-self-update stable
	fi
	rust_is_usable || die "Rust $MIN_RUST or later is needed, and $(command -v rustc) is older"
}

# Ubuntu keeps each version in a folder of its own, which is not on the PATH.
use_versioned_rust() {
	local folder
	folder=$(compgen -G "$SYSTEM/usr/lib/rust-[0-9]*/bin/cargo" | sort -V | tail -n 1) || return 1
	folder=${folder%/cargo}
	at_least "$(version_of "$folder/rustc")" "$MIN_RUST" && PATH=$folder:$PATH
}

# The plain package comes first: it built the distribution's kernel, and another could remove it.
install_rust_package() {
	local suffix newest
	have apt-get || die "Rust $MIN_RUST or later is missing. Install it: $(remedy rustc)"
	update_package_lists
	newest=$(apt-cache pkgnames rustc-1. | sed -n 's/^rustc\(-[0-9.]*\)$/\1/p' | sort -V | tail -n 1)
	for suffix in '' -web $newest; do
		if at_least "$(offered "rustc$suffix")" "$MIN_RUST"; then
			locked apt install_packages {rustc,cargo}"$suffix"
			return
		fi
	done
	need rustup:rustup
}

# What follows "rustc" in the names of the packages of the compiler in use: nothing, -web or -1.93.
# Fails if the compiler is not the distribution's.
rust_package_suffix() {
	local sysroot
	sysroot=$(rustc --print sysroot)
	case ${sysroot#"$SYSTEM"} in
	/usr/lib/rust-[0-9]*) echo "-${sysroot##*/rust-}" ;;
	/usr) if dpkg -s rustc-web &>/dev/null; then echo -web; fi ;;
	*) return 1 ;;
	esac
}

# The kernel compiles `core` itself, from the source of exactly this compiler's version.
need_rust_source() {
	local suffix
	find_rust_source && return
	if suffix=$(rust_package_suffix); then
		have apt-get || die "the source of Rust's library is missing. Install it: $(remedy rustc)"
		locked apt install_packages "rust$suffix-src"
	else
		locked rust-src step rust-src "fetching the source of Rust's library" fetch_rust_source
	fi
	find_rust_source || die "the source of Rust's library is still missing: set RUST_LIB_SRC to a copy"
}

# Sets RUST_LIB_SRC. The places are the user's, rustup's and Fedora's, Ubuntu's, and our own.
find_rust_source() {
	local version folder library=lib/rustlib/src/rust/library
	version=$(version_of rustc)
	for folder in "${RUST_LIB_SRC:-}" "$(rustc --print sysroot)/$library" \
		"$SYSTEM/usr/src/rustc-$version/library" "$CACHE/tools/rust-src-$version/$library"; do
		[[ ! -f $folder/core/src/lib.rs ]] || { export RUST_LIB_SRC=$folder && return; }
	done
	return 1
}

fetch_rust_source() {
	local version copy
	version=$(version_of rustc) copy=$CACHE/tools/rust-src-$version
	if have rustup && timeout 120 rustup component add rust-src; then
		return
	fi
	have micromamba || die "neither rustup nor micromamba could fetch it: set RUST_LIB_SRC to a copy"
	rm -rf "$copy" "$copy.part"
	micromamba create -y -p "$copy.part" -c conda-forge --no-deps "rust-src=$version"
	mv "$copy.part" "$copy"
}

BINDGEN_HOME=$CACHE/tools/bindgen-$BINDGEN_VERSION

bindgen_is_usable() {
	[[ $PATH == "$BINDGEN_HOME/bin:"* ]] || PATH=$BINDGEN_HOME/bin:$PATH
	hash -r
	at_least "$(version_of bindgen)" "$MIN_BINDGEN"
}

need_bindgen() {
	bindgen_is_usable ||
		locked bindgen once "$BINDGEN_HOME/bin/bindgen" step bindgen "building bindgen" build_bindgen
	bindgen_is_usable
}

# It runs only a few times, so optimising it would take longer than it saves.
build_bindgen() {
	CARGO_TARGET_DIR=$BINDGEN_HOME/build CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
		cargo install --locked --no-default-features --features runtime --root "$BINDGEN_HOME" \
		"bindgen-cli@$BINDGEN_VERSION"
	rm -rf "$BINDGEN_HOME/build"
}

need_rust_linters() {
	local suffix
	cargo clippy --version &>/dev/null && cargo fmt --version &>/dev/null && return
	if suffix=$(rust_package_suffix); then
		locked apt install_packages "rust$suffix-clippy" "rustfmt$suffix"
	else
		step rustup "installing Clippy and rustfmt" rustup component add clippy rustfmt
	fi
}
