# SPDX-License-Identifier: GPL-2.0 OR MIT

# Kbuild compiles the crate from its root file, which can't share the module's name.
obj-m := kxo.o
kxo-y := kxo_rs/kxo_rs.o kxo_rs/sys/helpers.o

# objtool can't follow a jump table whose unreachable entries point past the function's end, and
# warns. Kernels with IBT or retpolines have no jump tables either.
rustflags-y += $(if $(call rustc-min-version,109300),-Cjump-tables=n,-Zno-jump-tables)
