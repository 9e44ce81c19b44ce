# SPDX-License-Identifier: GPL-2.0 OR MIT
# Each target is a script in scripts/, which installs what it needs. The kernel reads Kbuild instead.

.NOTPARALLEL:
.PHONY: all module run vng test test-debug test-kernels vm-tests lint stress bench doctor prepare \
	install uninstall dkms dist test-arm64 test-debian gdb doc rust-analyzer clean help

all: ## build kxo.ko and xo-user, for the VM's kernel or for KDIR
	@scripts/build

module: ## build only kxo.ko; a VM that is open sees it
	@scripts/build module

PLAY = sh -c 'insmod "$$KXO_KO" $(PARAMS) && exec xo-user'

run: ## boot the VM (or KDIR), load the module with PARAMS and start xo-user
	@scripts/vm $(PLAY)

vng: ## the same, booted by virtme-ng
	@scripts/vm --vng $(PLAY)

test: ## run the tests, on this machine and under virtme-ng
	@scripts/test

test-debug: ## run the VM tests and fault injection under KASAN, lockdep and kmemleak
	@scripts/test debug

test-kernels: ## run the VM tests on each series of Linux
	@scripts/test kernels

vm-tests: ## build the VM tests, for tests/in-vm in a virtme-ng shell of your own
	@scripts/build vm-tests

lint: ## run rustfmt, Clippy, shellcheck, ruff and mypy
	@scripts/lint

stress: ## run the long stress tests on the debug kernel
	@scripts/test stress

bench: ## measure the module, client, engines, learning and 2048, or ONLY one of them
	@scripts/bench/all $(ONLY)

doctor: ## say whether kxo can be built for KDIR (default: the running kernel)
	@scripts/doctor

prepare: ## rebuild the Rust metadata that KDIR lacks
	@scripts/prepare-kernel

install uninstall: ## the module, the client and their files; takes KDIR, PREFIX and DESTDIR
	@scripts/install $@

# What dkms.conf runs.
dkms:
	@scripts/prepare-kernel
	@scripts/build module

dist: ## pack the source, and the client for Debian, into build/dist
	@scripts/dist

test-arm64: ## run the VM tests on arm64, under emulation
	@scripts/test-arm64

test-debian: ## install for Debian's own kernel, boot that, and run the VM tests
	@scripts/test-debian

gdb: ## boot the VM, load the module and attach gdb
	@scripts/gdb

doc rust-analyzer: ## the module's documentation, or its rust-project.json
	@scripts/build $@

clean: ## delete build/ and target/; the cached kernels stay
	rm -rf build target rust-project.json

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z].*:.*## / { printf "  %-19s %s\n", $$1, $$2 }' Makefile
