# SPDX-License-Identifier: GPL-2.0 OR MIT
# For the Kbuild file of a module that uses sys/. It sets crate-root, and then includes this.

series := $(VERSION).$(PATCHLEVEL)

# For compat.rs.
rustflags-y += --cfg='linux="$(series)"'

# `make doc` sets KXO_DOC. That runs rustdoc, with the flags with which Kbuild compiles the crate.
# The names from the kernel's own crates link to kernel.org's pages for this series.
kernel-crates := kernel pin_init macros bindings ffi

always-$(KXO_DOC) += doc
$(obj)/doc: FORCE
	+OBJTREE=$(abspath $(objtree)) RUST_MODFILE=doc $(RUSTDOC) \
		$(filter-out -Cdebuginfo=% --remap-path-%,$(KBUILD_RUSTFLAGS)) --cfg MODULE \
		$(filter --cfg=%,$(rustflags-y)) \
		@$(objtree)/include/generated/rustc_cfg -Zunstable-options -Zcrate-attr=no_std \
		-Zcrate-attr='feature($(rust_allowed_features))' --sysroot=/dev/null \
		--extern kernel --extern pin_init -L $(objtree)/rust \
		$(patsubst %,--extern-html-root-url=%=https://rust.docs.kernel.org/$(series)/,$(kernel-crates)) \
		--document-private-items -Dwarnings -Arustdoc::private-intra-doc-links \
		--output doc $(src)/$(crate-root)
