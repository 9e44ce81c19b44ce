# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Chooses the VM's kernel, and boots it.

RUNNER=(python3 -B "$ROOT/scripts/qemu/run.py" --cache "$CACHE" --share "$ROOT")
# shellcheck disable=SC2034
DEBUG_BOOT=(--memory 2G --append 'slab_debug=P kasan_multi_shot')

# Sets KERNEL, KMAKE and IMAGE as need_kernel does, and FLAVOUR to the name of the module's folder
# in build/. The kernel is KDIR's, or else the running one if that works, or else the small one.
# shellcheck disable=SC2034
choose_kernel() {
	FLAVOUR=kdir
	if [[ -n ${KDIR:-} ]]; then
		require_buildable
		need_image
	elif [[ -n ${KXO_LINUX:-}${KSRC:-} ]] || ! running_kernel_works; then
		FLAVOUR=fast
		need_kernel fast
	fi
}

# The kernel is tried once, and the verdict kept: after that, a failure is the fault of an edit.
running_kernel_works() {
	local verdict
	check_build
	((PROBLEMS == 0)) || return 1
	verdict=$CACHE/trials/$RELEASE-$(digest <"$CONFIG")
	if [[ ! -f $verdict ]]; then
		say "trying this machine's own kernel, $RELEASE, in the VM; that would save building one"
		need_vng
		mkdir -p "${verdict%/*}"
		# In a shell of its own, since this function runs in a condition, where `set -e` is off.
		# shellcheck disable=SC2016
		if patiently "trying $RELEASE" bash -c '. "$0/scripts/lib/all.sh"; try_running_kernel' "$ROOT"; then
			echo works >"$verdict"
		else
			echo fails >"$verdict"
		fi
	fi
	grep -qx works "$verdict" && need_image && return
	say "kxo did not run on $RELEASE in the VM, so the small kernel is used. To try again, delete $verdict"
	return 1
}

try_running_kernel() {
	require_buildable
	need_image
	build_module kdir
	need_vng
	boot --vng "$VNG" --timeout 600 -- insmod "$KXO_KO" </dev/null
}

# Sets IMAGE to the kernel that HEADERS belongs to: a build tree's own, or an installed one.
need_image() {
	local copy=$CACHE/images/vmlinuz-$RELEASE
	for IMAGE in "$HEADERS/arch/x86/boot/bzImage" "$SYSTEM/boot/vmlinuz-$RELEASE" \
		"$SYSTEM/lib/modules/$RELEASE"/vmlinuz*; do
		[[ ! -f $IMAGE ]] || break
	done
	[[ -f $IMAGE ]] || die "there is no image of Linux $RELEASE in $HEADERS, /boot or /lib/modules"
	[[ ! -r $IMAGE ]] || return 0
	if [[ ! $copy -nt $IMAGE ]]; then
		say "only root can read $IMAGE, so sudo copies it to the cache"
		mkdir -p "${copy%/*}"
		as_root install -m 644 "$IMAGE" "$copy"
	fi
	IMAGE=$copy
}

# boot [OPTION...] -- COMMAND...: see scripts/qemu/run.py.
boot() { (exec_boot "$@"); }

# Like boot, but in place of this script, so that a signal to the script reaches the runner.
exec_boot() {
	# The module's folder is shared, so that a VM that stays open sees each new build.
	exec "${RUNNER[@]}" --kernel "$IMAGE" --share "$(dirname "$(realpath "$KXO_KO")")" "$@"
}
