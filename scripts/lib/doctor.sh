# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Checks whether a kernel other than the VM's can build and load a Rust module.

# fine TEXT, note TEXT and problem CAUSE REMEDY... each add one finding to $FINDINGS.
fine() { FINDINGS+="ok    $1"$'\n'; }
note() { FINDINGS+="note  $1"$'\n'; }
problem() {
	FINDINGS+="FAIL  $1"$'\n'$(printf '      fix: %s\n' "${@:2}")$'\n'
	PROBLEMS=$((PROBLEMS + 1))
}

# option NAME: its value in the kernel's config, without quotes.
option() { sed -n "s/^CONFIG_$1=//p" "$CONFIG" | tr -d '"'; }

has_metadata() { [[ -f $1/rust/libkernel.rmeta && -f $1/rust/libcore.rmeta && -f $1/rust/libmacros.so ]]; }

# Checks what a build needs. Sets RELEASE, VERSION and CONFIG, and KERNEL and KMAKE as need_kernel does.
# With the argument `prepare`, missing metadata is no problem.
check_build() {
	FINDINGS='' PROBLEMS=0 KMAKE=()
	HEADERS=${KDIR:-$SYSTEM/lib/modules/$(uname -r)/build}
	check_headers && check_version && check_rust_option || return 0
	check_rustc
	check_c_compiler
	check_metadata "${1:-}"
	((PROBLEMS == 0)) || [[ ${SUDO_USER:-$(id -un)} == "$(id -un)" ]] ||
		note "sudo hides $SUDO_USER's Rust and cache. Run make without it: it asks when it needs root"
}

check_headers() {
	if [[ ! -f $HEADERS/Makefile ]]; then
		problem "there is no kernel build tree at $HEADERS" \
			"$(remedy headers "$(uname -r)")   (or name a tree: make KDIR=...)" "or use the VM: make run"
		return 1
	fi
	HEADERS=$(realpath "$HEADERS") CONFIG=$HEADERS/.config
	[[ -f $CONFIG ]] || CONFIG=$HEADERS/include/config/auto.conf
	RELEASE=$(cat "$HEADERS/include/config/kernel.release" 2>/dev/null) || true
	if ! kbuild_can_use "$HEADERS"; then
		problem "Kbuild can't use the path '$HEADERS'" "move the tree to a path of plain characters"
	elif [[ ! -f $CONFIG || -z $RELEASE || ! -f $HEADERS/Module.symvers ]]; then
		problem "the kernel in $HEADERS has not been built" "make -C $HEADERS olddefconfig all"
	fi
	((PROBLEMS == 0))
}

check_version() {
	local linux
	linux=$(series_of "$RELEASE")
	# Ubuntu names every 7.0 kernel 7.0.0, and only this header has the patch level.
	VERSION=$(awk '$2 ~ /^LINUX_VERSION_(MAJOR|PATCHLEVEL|SUBLEVEL)$/ { v = v dot $3; dot = "." } END { print v }' \
		"$HEADERS/include/generated/uapi/linux/version.h" 2>/dev/null) || VERSION=${RELEASE%%[!0-9.]*}
	if is_supported "$linux"; then
		fine "Linux $RELEASE, in $HEADERS"
	elif at_least "$linux" "${SERIES[-1]}"; then
		note "Linux $RELEASE is newer than ${SERIES[-1]}; its Rust interfaces may have changed"
	else
		problem "Linux $RELEASE is too old: kxo needs ${SERIES[0]} to ${SERIES[-1]}" \
			"$(remedy kernel)" "or use the VM: make run"
		return 1
	fi
}

check_rust_option() {
	local name why=''
	[[ $(option RUST_IS_AVAILABLE) != y ]] ||
		why=" (CONFIG_RUST_IS_AVAILABLE says only that a compiler was found)"
	for name in MODULES RUST; do
		[[ $(option $name) != y ]] || continue
		[[ $name == RUST ]] || why=''
		problem "the kernel was built without CONFIG_$name$why" \
			"in its source: scripts/config -e $name && make olddefconfig all" "or use the VM: make run"
		return 1
	done
	fine "CONFIG_RUST=y"
}

# Rust has no stable ABI, and the compiler's version is part of every symbol's name.
check_rustc() {
	local wanted version candidate fix
	wanted=$(option RUSTC_VERSION_TEXT)
	for candidate in "${RUSTC:-rustc}" "$SYSTEM"/usr/bin/rustc{,-[0-9]*} "$SYSTEM"/usr/lib/rust-[0-9]*/bin/rustc \
		"${RUSTUP_HOME:-$HOME/.rustup}"/toolchains/*/bin/rustc; do
		if [[ $("$candidate" --version 2>/dev/null) == "$wanted" ]]; then
			KERNEL_RUSTC=$(command -v "$candidate")
			KMAKE+=("RUSTC=$KERNEL_RUSTC")
			fine "$wanted, at $KERNEL_RUSTC"
			return
		fi
	done
	version=$(cut -d ' ' -f 2 <<<"$wanted")
	case $wanted in
	*"source tarball"* | *Fedora*) fix="$(remedy rustc "$version")   (the distribution's own)" ;;
	*) fix="rustup toolchain install $version -c rust-src" ;;
	esac
	problem "the kernel was built by $wanted, but this machine has $(rustc --version 2>/dev/null || echo no rustc)" \
		"$fix" "or name that compiler: make RUSTC=..."
}

check_c_compiler() {
	local major compiler
	if [[ $(option CC_IS_CLANG) == y ]]; then
		major=$(($(option CLANG_VERSION) / 10000)) compiler=clang
		if have "clang-$major"; then KMAKE+=("LLVM=-$major") compiler=clang-$major; else KMAKE+=(LLVM=1); fi
		have "$compiler" || problem "the kernel was built by clang $major, which is missing" \
			"$(remedy clang "$major")"
	else
		have gcc || problem "the kernel was built by gcc, which is missing" "$(remedy gcc)"
	fi
}

check_metadata() {
	PREPARED=$CACHE/prepared/$RELEASE-$(digest <"$CONFIG")
	for KERNEL in "$HEADERS" "$PREPARED"; do
		[[ $KERNEL == "$HEADERS" ]] || { [[ -f $KERNEL/.kxo-ready ]] && is_own_copy; } || continue
		if has_metadata "$KERNEL"; then
			fine "Rust metadata, in $KERNEL/rust"
			fine "bindgen is not needed: the metadata has the bindings"
			[[ $KERNEL == "$HEADERS" ]] || KMAKE+=("KERNELRELEASE=$RELEASE")
			return
		fi
	done
	KERNEL=''
	[[ $1 == prepare ]] ||
		problem "the headers lack the kernel's Rust metadata (rust/*.rmeta), which every Rust module needs" \
			"$(remedy metadata "$RELEASE" "$HEADERS")"
	[[ $1 != prepare && $(distribution) != debian ]] || check_bindgen
}

# Version 0.1.0 could leave a link to the user's tree here, or the source of another patch level.
is_own_copy() { [[ ! -L $PREPARED && $(source_version "$PREPARED") == "$VERSION" ]]; }

check_bindgen() {
	local wanted version
	wanted=$(option BINDGEN_VERSION_TEXT) version=${wanted##* }
	if [[ $(bindgen --version 2>/dev/null) == "$wanted" ]]; then
		fine "$wanted"
	else
		problem "rebuilding the metadata takes $wanted, but this machine has $(bindgen --version 2>/dev/null || echo none)" \
			"$(remedy bindgen)" "or: cargo install --locked bindgen-cli@$version"
	fi
}

# Checks what insmod needs. The running kernel's state counts only if it is the one being checked.
check_load() {
	local sys=${KXO_SYSFS:-/sys} enforced='' locked_down=''
	local sign="$HEADERS/scripts/sign-file sha256 KEY CERTIFICATE kxo.ko   (with a key that the kernel trusts)"
	local enrol="or let DKMS sign it, and enrol its key: sudo mokutil --import /var/lib/dkms/mok.pub"
	[[ $(option MODULE_SIG_FORCE) != y ]] || enforced=CONFIG_MODULE_SIG_FORCE
	[[ $(option 'LOCK_DOWN_KERNEL_FORCE_[IC][A-Z]*') != y ]] || locked_down="by its config"
	if [[ $RELEASE == "$(uname -r)" ]]; then
		! grep -sq Y "$sys/module/module/parameters/sig_enforce" || enforced=${enforced:-module.sig_enforce}
		! grep -sq '\[[ic]' "$sys/kernel/security/lockdown" || locked_down=${locked_down:-"usually by Secure Boot"}
	fi
	if [[ -n $enforced ]]; then
		problem "the kernel loads only signed modules ($enforced)" "$sign" "$enrol"
	else
		fine "signatures are not enforced"
	fi
	if [[ -n $locked_down ]]; then
		problem "the kernel is locked down, $locked_down, and so refuses unsigned modules" "$sign" "$enrol"
	else
		fine "no lockdown"
	fi
}

# Stops, with the findings, unless a module can be built for KDIR.
require_buildable() {
	check_build "$@"
	((PROBLEMS > 0)) || return 0
	printf %s "$FINDINGS" >&2
	die "kxo.ko can't be built for this kernel until that is mended"
}
