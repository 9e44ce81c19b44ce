# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The small kernels that the VM boots: fast, debug and arm64.

# Sets KERNEL to the built tree of a flavour, IMAGE to its image and KMAKE to Kbuild's arguments.
need_kernel() {
	local flavour=$1 fragments key compiler=gcc image=arch/x86/boot/bzImage
	check_cache_path
	check_host
	announce_kernel "$flavour"
	need_kernel_tools
	need_source
	KMAKE=()
	if [[ $flavour != fast ]]; then
		need_llvm
		KMAKE=("LLVM=$LLVM") compiler=$CLANG
	fi
	case $flavour in
	fast) fragments=(common x86) OBJECTS=1150 ;;
	debug) fragments=(common x86 debug) OBJECTS=1200 ;;
	arm64) fragments=(common arm64) OBJECTS=950 KMAKE+=(ARCH=arm64) image=arch/arm64/boot/Image ;;
	esac
	fragments=("${fragments[@]/#/"$ROOT"/scripts/kernel/}")
	fragments=("${fragments[@]/%/.config}")
	key=$({
		wanted_lines "${fragments[@]}" | LC_ALL=C sort
		echo "$SOURCE"
		rustc -vV
		"$compiler" --version | sed -n 1p
		bindgen --version
	} | digest)
	KERNEL=$CACHE/kernels/$flavour-$(source_version "$SOURCE")-$key
	# shellcheck disable=SC2034
	IMAGE=$KERNEL/$image
	locked "the $flavour kernel@$key" once "$KERNEL/.kxo-ready" \
		build_kernel "$flavour" "${image##*/}" "${fragments[@]}"
}

# Says what a first run has ahead of it.
announce_kernel() {
	local minutes=16 cores
	locate_source
	[[ -z ${KSRC:-} ]] && ! compgen -G "$CACHE/kernels/$1-$LINUX.*/.kxo-ready" >/dev/null || return 0
	cores=$(nproc)
	[[ ${ANNOUNCED:-} != "$1" ]] || return 0
	ANNOUNCED=$1
	say "this first run fetches what is missing, such as Linux $LINUX (160 MB), and builds the $1 kernel."
	say "that takes about $((1 + minutes / cores)) minutes on your $cores cores, and 3 GB in $CACHE"
}

wanted_lines() { grep -h ^CONFIG_ "$@"; }

kernel_make() { make -C "$SOURCE" O="$KERNEL" "${KMAKE[@]}" "$@"; }

build_kernel() {
	local flavour=$1 image=$2 name=${KERNEL##*/}
	shift 2
	once "$KERNEL/.kxo-configured" \
		step "configure-${name%-*}" "configuring the $flavour kernel" configure_kernel "$@"
	PROGRESS=compiled step "kernel-${name%-*}" "building the $flavour kernel (needed once)" \
		kernel_make -j "$(nproc)" "$image" modules
	touch "$KERNEL/.kxo-ready"
}

compiled() {
	local percent=$(($(grep -cE '^ +(CC|AS) ' "$1") * 100 / OBJECTS))
	# Kbuild starts on the C files only when the Rust crates are done.
	if [[ -f $KERNEL/rust/kernel.o ]]; then
		echo "the C files: $((percent < 99 ? percent : 99))%"
	else
		echo "Rust's core library, the bindings and the kernel crate"
	fi
}

configure_kernel() {
	local line lost=()
	mkdir -p "$KERNEL"
	wanted_lines "$@" >"$KERNEL/wanted.config"
	kernel_make KCONFIG_ALLCONFIG="$KERNEL/wanted.config" allnoconfig
	grep -qx CONFIG_RUST_IS_AVAILABLE=y "$KERNEL/.config" || kernel_make rustavailable
	# Kconfig drops an option in silence when something that it depends on is missing. One that this
	# series doesn't have at all is no loss.
	while read -r line; do
		! is_option "${line%=*}" || lost+=("$line")
	done < <(grep -vxFf "$KERNEL/.config" "$KERNEL/wanted.config")
	((${#lost[@]} == 0)) || die "Kconfig dropped: ${lost[*]}"
	touch "$KERNEL/.kxo-configured"
}

is_option() { grep -rqxE --include='Kconfig*' "(menu)?config ${1#CONFIG_}" "$SOURCE"; }
