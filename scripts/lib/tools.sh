# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The tools for building a kernel and for booting it. Each function does nothing if they are there.

# shellcheck disable=SC2034
{
	KERNEL_PACKAGES=(make:make flex:flex bison:bison bc:bc perl:perl xz-utils:xz
		libelf-dev:/usr/include/libelf.h)
	VM_PACKAGES=(qemu-system-x86:qemu-system-x86_64 busybox-static:busybox cpio:cpio kmod:insmod
		bsdutils:script binutils:c++filt python3:python3)
	# Without udev, virtme-ng can't run a command, and doesn't say why.
	VNG_PACKAGES=(udev:udevadm file:file zstd:zstd)
	LIBCLANG=('libclang1-19:/usr/lib/llvm-19/lib/libclang-19.so.1')
}

# Packages that a later step will need. They are installed with the kernel's, in one run of apt.
COMING_PACKAGES=()

# Sets LLVM for Kbuild, and CLANG. KASAN works with Rust only under clang, which also builds for arm64.
# shellcheck disable=SC2034
need_llvm() {
	if have apt-get || have clang-19; then
		need clang-19:clang-19 lld-19:ld.lld-19 llvm-19:llvm-objcopy-19
		LLVM=-19 CLANG=clang-19
	else
		need clang:clang lld:ld.lld llvm:llvm-objcopy
		LLVM=1 CLANG=clang
	fi
}

check_host() {
	[[ $(uname -m) == x86_64 ]] ||
		die "the VM needs an x86-64 host. Here, use make KDIR=... or xo-user --user"
}

check_cache_path() {
	kbuild_can_use "$CACHE" ||
		die "the kernel can't be built in '$CACHE': set KXO_CACHE to a path of plain characters"
}

need_kernel_tools() {
	if ! have apt-get; then
		# Without apt, name all that is missing in one go. Clang brings the libclang that bindgen loads.
		need "${KERNEL_PACKAGES[@]}" "${COMING_PACKAGES[@]}" gcc:cc clang:clang rustup:cargo
	fi
	need_rust
	# These two compile and download while apt works.
	bindgen_is_usable || ahead need_bindgen
	locate_source
	if [[ ! -d $SOURCE ]]; then
		need xz-utils:xz
		need_package_lists
		ahead need_source
	fi
	if have apt-get; then
		need "${KERNEL_PACKAGES[@]}" "${LIBCLANG[@]}" "${COMING_PACKAGES[@]}"
		export LIBCLANG_PATH=/usr/lib/llvm-19/lib
	fi
	need_rust_source
	need_bindgen
}

need_vm_tools() {
	check_host
	need "${VM_PACKAGES[@]}"
	# The guest starts from this one file, so it can't be the package that uses shared libraries.
	if ldd "$(command -v busybox)" &>/dev/null; then
		locked apt install_packages busybox-static
	fi
}

# Sets VNG to virtme-ng. It is our own copy, since the runner knows this version's ways.
need_vng() {
	need "${VM_PACKAGES[@]}" "${VNG_PACKAGES[@]}"
	need_venv vng virtme-ng==1.42
	# shellcheck disable=SC2034
	VNG=$CACHE/tools/vng/bin/vng
}

# Sets KXO_PYTHON to a Python that has the programs that the tests and benchmarks compare kxo with.
need_python() {
	need_venv venv sgfmill==1.1.1 open_spiel==2.0.2
	export KXO_PYTHON=$CACHE/tools/venv/bin/python
}

# Sets LINTERS to the folder of ruff and mypy.
need_linters() {
	need shellcheck:shellcheck
	need_rust_linters
	need_venv linters ruff==0.17.8 mypy==2.5.0
	# shellcheck disable=SC2034
	LINTERS=$CACHE/tools/linters/bin
}

# need_venv NAME PACKAGE...
need_venv() {
	local venv=$CACHE/tools/$1 ready
	ready=$venv/.kxo-ready-$(digest <<<"${*:2}")
	[[ ! -f $ready ]] || return 0
	need python3:python3
	python3 -c 'import ensurepip' 2>/dev/null || locked apt install_packages python3-venv
	locked "pip@$1" once "$ready" step "pip-$1" "installing from PyPI: ${*:2}" make_venv "$ready" "${@:2}"
}

make_venv() {
	python3 -m venv --clear "${1%/*}"
	"${1%/*}/bin/python" -m pip install --no-compile "${@:2}"
	touch "$1"
}
