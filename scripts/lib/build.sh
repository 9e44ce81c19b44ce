# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Builds the module and the client.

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
	locked "the module@$1-$(digest <<<"$ROOT")" patiently "building the module" module_make "$@" modules
	export KXO_KO=$BUILD/$1/kxo.ko
}

cargo_here() { (cd "$ROOT" && CARGO_TARGET_DIR=$CARGO_OUT cargo "$@" </dev/null); }

# Puts xo-user on the PATH. It is quiet when nothing needs doing.
build_client() {
	need_rust
	patiently "building xo-user" cargo_here build --quiet --release --locked -p xo-user
	PATH=$CARGO_OUT/release:$PATH
}
