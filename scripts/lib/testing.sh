# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Builds the tests that need the module, for tests/in-vm to run.

# build_vm_tests [CARGO OPTION...]: links each into $VM_TESTS as PACKAGE-NAME.
# shellcheck disable=SC2120
build_vm_tests() {
	local package name program
	rm -rf "$VM_TESTS"
	mkdir -p "$VM_TESTS"
	cargo_here test --quiet --locked --workspace --no-run --test vm --test stress --test faults \
		--message-format=json-render-diagnostics "$@" >"$VM_TESTS/artifacts.json"
	while IFS=$'\t' read -r package name program; do
		ln -s "$program" "$VM_TESTS/$package-$name"
	done < <(python3 "$ROOT/scripts/lib/test_programs.py" <"$VM_TESTS/artifacts.json")
}

# build_c_example OUTPUT COMPILER...
build_c_example() {
	"${@:2}" -std=c11 -O2 -Wall -Wextra -Werror -static -I "$ROOT/kxo_rs/uapi" \
		"$ROOT/Documentation/example.c" -o "$1"
}

# On x86-64 the C example is tested as a 32-bit program.
build_x86_vm_tests() {
	VM_TESTS=$BUILD/vm-tests
	need gcc-multilib:/usr/lib32/libc.a
	build_client
	build_vm_tests
	export KXO_C_EXAMPLE=$VM_TESTS/example
	build_c_example "$KXO_C_EXAMPLE" gcc -m32
	# For tests/in-vm, when it is run by hand.
	declare -p KXO_KO KXO_C_EXAMPLE PATH >"$VM_TESTS/environment"
}

# run_in_vm [BOOT OPTION...] -- SUITE...
run_in_vm() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	shift
	# Through a pipe, so that the guest gets no terminal. The limit only ends a kernel that hangs.
	(cd "$ROOT" && boot --timeout 7200 "${options[@]}" -- tests/in-vm "${@/#/$VM_TESTS/}" </dev/null | cat)
}

# The suites that any kernel can run.
# shellcheck disable=SC2034
SUITES=(tests-vm xo-user-vm tests-stress)
