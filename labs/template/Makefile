# SPDX-License-Identifier: GPL-2.0 OR MIT
# The kernel reads Kbuild instead of this file.

# The checkout of kxo, which lends its kernel and its VM.
export KXO ?= ../..

.NOTPARALLEL:
.PHONY: all run test gdb doc rust-analyzer clean

all:
ifdef KDIR
	$(if $(word 2,$(CURDIR)),$(error Kbuild can't use a folder with a space in its path))
	$(MAKE) -C $(KDIR) M=$(CURDIR) MO=$(CURDIR)/build/kdir modules
else
	@"$$KXO/scripts/launch" driver mydrv build
endif

run test gdb doc rust-analyzer:
	@"$$KXO/scripts/launch" driver mydrv $@

clean:
	rm -rf build rust-project.json
