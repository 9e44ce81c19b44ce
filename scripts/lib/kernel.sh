# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The small kernels that the VM boots: fast, debug and arm64.

# Sets KERNEL to the built tree of a flavour, IMAGE to its image and KMAKE to Kbuild's arguments.
need_kernel() {
	local flavour=$1 configs=$ROOT/scripts/kernel fragments key image=arch/x86/boot/bzImage
	need_kernel_tools
	need_source
	KMAKE=("LLVM=$LLVM")
	case $flavour in
	fast) fragments=(common x86 tracing) OBJECTS=1450 ;;
	debug) fragments=(common x86 debug) OBJECTS=1400 ;;
	arm64) fragments=(common arm64 tracing) OBJECTS=1100 KMAKE+=(ARCH=arm64) image=arch/arm64/boot/Image ;;
	esac
	fragments=("${fragments[@]/#/"$configs"/}")
	fragments=("${fragments[@]/%/.config}")
	key=$({
		wanted_lines "${fragments[@]}" | LC_ALL=C sort
		echo "$SOURCE"
		rustc -vV
		"$CLANG" --version | sed -n 1p
		bindgen --version
	} | digest)
	KERNEL=$CACHE/kernels/$flavour-$(source_version "$SOURCE")-$key
	# shellcheck disable=SC2034
	IMAGE=$KERNEL/$image
	locked "kernel-$flavour" once "$KERNEL/.kxo-ready" build_kernel "$flavour" "${image##*/}" "${fragments[@]}"
}

wanted_lines() { grep -hE '^(CONFIG_|# CONFIG_\w+ is not set)' "$@"; }

kernel_make() { make -C "$SOURCE" O="$KERNEL" "${KMAKE[@]}" "$@"; }

build_kernel() {
	local flavour=$1 image=$2
	shift 2
	once "$KERNEL/.kxo-configured" \
		step "configure-$flavour" "configuring the $flavour kernel" configure_kernel "$@"
	PROGRESS=compiled step "kernel-$flavour" "building the $flavour kernel (needed once)" \
		kernel_make -j "$(nproc)" "$image" modules
	touch "$KERNEL/.kxo-ready"
}

compiled() {
	local percent=$(($(find "$KERNEL" -name '*.o' | wc -l) * 100 / OBJECTS))
	echo "$((percent < 99 ? percent : 99))%"
}

configure_kernel() {
	local line lost=()
	mkdir -p "$KERNEL"
	kernel_make rustavailable
	kernel_make tinyconfig
	# One copy, because merge_config.sh splits a path at its spaces.
	wanted_lines "$@" >"$KERNEL/wanted.config"
	(cd "$KERNEL" && "$SOURCE/scripts/kconfig/merge_config.sh" -m .config wanted.config)
	kernel_make olddefconfig
	# Kconfig drops an option in silence when something that it depends on is missing.
	while read -r line; do
		if [[ $line == CONFIG_* ]]; then
			grep -qxF "$line" "$KERNEL/.config" || lost+=("$line")
		elif grep -q "^$(cut -d ' ' -f 2 <<<"$line")=" "$KERNEL/.config"; then
			lost+=("$line")
		fi
	done < <(wanted_lines "$@")
	((${#lost[@]} == 0)) || die "Kconfig dropped: ${lost[*]}"
	touch "$KERNEL/.kxo-configured"
}
