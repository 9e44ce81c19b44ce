# SPDX-License-Identifier: GPL-2.0 OR MIT

# Kbuild compiles the crate from its root file, which can't share the module's name.
obj-m := kxo.o
kxo-y := kxo_rs/kxo_rs.o kxo_rs/sys/helpers.o kxo_rs/trace/events.o

# The tracing macros include trace/events.h again, and look for it from here.
ccflags-y += -I$(src)

# The KUnit tests of sys/ are a module of their own.
ifeq ($(CONFIG_KUNIT),y)
obj-m += kxo_kunit.o
kxo_kunit-y := kxo_rs/sys/kunit.o kxo_rs/sys/helpers.o
endif

# A kernel that is built for size would pass that on, and the searches would be slower.
rustflags-y += -Copt-level=2

crate-root := kxo_rs/kxo_rs.rs
include $(src)/kxo_rs/sys/rules.mk
