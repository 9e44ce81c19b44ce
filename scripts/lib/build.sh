# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Builds the module and the client, and boots the VM.

# module_make NAME ARG...: runs Kbuild on the module against $KERNEL. Output goes to build/NAME.
module_make() {
	local source=$ROOT out=$BUILD/$1
	shift
	if ! kbuild_can_use "$ROOT"; then
		# Work on a copy, in a place whose name Kbuild can cope with.
		source=$CACHE/copies/$(digest <<<"$ROOT")
		rm -rf "$source/kxo_rs"
		mkdir -p "$source/build/${out##*/}" "$BUILD"
		cp -rp "$ROOT/Kbuild" "$ROOT/kxo_rs" "$source"
		[[ -L $out ]] || rm -rf "$out"
		ln -sfn "$source/build/${out##*/}" "$out"
		out=$source/build/${out##*/}
	fi
	mkdir -p "$out"
	# Make goes by dates, and another kernel's files may well be older than our objects.
	if [[ $(cat "$out/.kernel" 2>/dev/null) != "$KERNEL $source" ]]; then
		find "$out/" -mindepth 1 -delete
		echo "$KERNEL $source" >"$out/.kernel"
	fi
	make -s -C "$KERNEL" "${KMAKE[@]}" M="$source" MO="$out" "$@" >&2
}

# build_module NAME ARG...: sets KXO_KO.
build_module() {
	locked "the module@$1-$(digest <<<"$ROOT")" module_make "$@" modules
	export KXO_KO=$BUILD/$1/kxo.ko
}

cargo_here() { (cd "$ROOT" && CARGO_TARGET_DIR=$CARGO_OUT cargo "$@" </dev/null); }

# Puts xo-user on the PATH. It is quiet when nothing needs doing.
build_client() {
	local quiet=(--quiet)
	if [[ ! -x $CARGO_OUT/release/xo-user ]]; then
		say "building xo-user"
		quiet=()
	fi
	cargo_here build "${quiet[@]}" --release --locked -p xo-user
	PATH=$CARGO_OUT/release:$PATH
}

RUNNER=(python3 -B "$ROOT/scripts/qemu/run.py" --cache "$CACHE" --share "$ROOT")

# boot [OPTION...] -- COMMAND...: see scripts/qemu/run.py.
boot() { "${RUNNER[@]}" --kernel "$IMAGE" "$@"; }

# shellcheck disable=SC2034
DEBUG_BOOT=(--memory 2G --append 'slab_debug=P kasan_multi_shot')

# Like boot, but in place of this script, so that a signal to the script reaches the runner.
exec_boot() { exec "${RUNNER[@]}" --kernel "$IMAGE" "$@"; }
