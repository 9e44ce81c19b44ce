# SPDX-License-Identifier: GPL-2.0 OR MIT
# Each target is a file in scripts/kxo/commands/, and installs what it needs. The kernel reads Kbuild instead.

.NOTPARALLEL:
.PHONY: all module run vng play test test-debug test-long test-kernels vm-tests lint stress bench doctor prepare \
	install uninstall dist test-arm64 test-debian gdb doc rust-analyzer clean help lab test-labs new

all: ## build kxo.ko and xo-user, for the VM's kernel or for KDIR
	@scripts/build

module: ## build only kxo.ko; a VM that is open sees it
	@scripts/build module

PLAY = sh -c 'insmod "$$KXO_KO" $(PARAMS) && exec xo-user'

run: ## boot the VM (or KDIR), load the module with PARAMS and start xo-user
	@scripts/vm $(PLAY)

vng: ## the same, booted by virtme-ng
	@scripts/vm --vng $(PLAY)

play: ## watch games with the client alone, which needs no kernel
	@scripts/launch play

# $(call flag,NAME,--option) gives the option if NAME is set, and not to 0.
flag = $(if $(filter-out 0,$($1)),$2)

lab: ## list the labs, or check lab N or ALL=1; takes WATCH, RESET, TRY, DEBUG, SOLUTION and JSON
	@scripts/launch lab $(call flag,SOLUTION,--solution) $(call flag,DEBUG,--debug) $(call flag,TRY,--try) \
		$(call flag,WATCH,--watch) $(call flag,RESET,--reset) $(call flag,ALL,--all) $(call flag,JSON,--json) -- "$$N"

test: ## run the tests, on this machine and under virtme-ng
	@scripts/test

test-debug: ## test the module and the PCI template under KASAN, lockdep and kmemleak
	@scripts/test debug

test-long: ## run what CI leaves out for its time: the how-to, planted bugs, and the labs on the debug kernel
	@scripts/test long
	@scripts/launch test-labs --debug

test-labs: ## check the labs' right answers and typical mistakes; takes N, ALL=1, ONLY, RUNS, DEBUG=1 and V=1
	@scripts/launch test-labs $(call flag,ALL,--all) $(call flag,DEBUG,--debug) $(call flag,V,--verbose) \
		--only="$$ONLY" --runs="$$RUNS" -- "$$N"

test-kernels: ## run the VM tests on each series of Linux
	@scripts/test kernels

vm-tests: ## build the VM tests, for tests/in-vm in a virtme-ng shell of your own
	@scripts/build vm-tests

lint: ## run rustfmt, Clippy, shellcheck, ruff and mypy
	@scripts/launch lint

stress: ## run the long stress tests on the debug kernel
	@scripts/test stress

bench: ## measure the module, client, engines, learning and 2048, or ONLY one of them
	@scripts/launch bench $(ONLY)

doctor: ## say whether kxo can be built for KDIR (default: the running kernel)
	@scripts/launch doctor

prepare: ## rebuild the Rust metadata that KDIR lacks
	@scripts/launch prepare

install: ## install the module, the client and their files; takes KDIR, PREFIX and DESTDIR
	@scripts/launch install

uninstall: ## remove them again; takes PREFIX and DESTDIR
	@scripts/launch install --undo

dist: ## pack the source, and the client for Debian, into build/dist
	@scripts/launch dist

test-arm64: ## run the VM tests, the labs, the templates and gdb on arm64, under emulation
	@scripts/launch test-arm64 $(ONLY)

test-debian: ## install for Debian's own kernel, boot that, and run the VM tests
	@scripts/launch test-debian

gdb: ## attach gdb to the open VM, or else boot one and load the module
	@scripts/gdb

doc rust-analyzer: ## the module's documentation, or its rust-project.json
	@scripts/build $@

new: ## make a working driver of your own, in the folder DIR; KIND is char or pci
	@scripts/launch new

clean: ## delete build/ and target/; my-labs/ and the cached kernels stay
	rm -rf build target rust-project.json

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z].*:.*## / { printf "  %-19s %s\n", $$1, $$2 }' Makefile
