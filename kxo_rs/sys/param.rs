// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Module parameters that arrive as text.
//!
//! `module!` has integer parameters, but they read 010 as eight, and refuse a huge number without
//! saying what is allowed. These are C's `module_param(name, charp, 0)`; the module parses them.
//!
//! C header: `include/linux/moduleparam.h`

use core::ptr;

use kernel::bindings;
use kernel::module::this_module;
use kernel::module_param::KernelParam;
use kernel::prelude::*;
use kernel::str::as_char_ptr_in_const_context;
use kernel::types::Opaque;

/// # Invariants
///
/// `text` is null, or points to a C string that the kernel frees only after the module's `exit`.
pub(crate) struct TextParam {
    name: &'static CStr,
    text: Opaque<*const c_char>,
}

// SAFETY: The kernel writes `text` only before the module's `init`: the parameter has no sysfs file.
unsafe impl Sync for TextParam {}

impl TextParam {
    /// For [`text_params!`] only.
    pub(crate) const fn new(name: &'static CStr) -> Self {
        let text = Opaque::new(ptr::null());
        Self { name, text }
    }

    /// For [`text_params!`] only: what the module loader looks for in the `__param` section.
    pub(crate) const fn descriptor(&'static self) -> KernelParam {
        // INVARIANT: `param_ops_charp` stores a copy of the text, and frees it with the module.
        KernelParam::new(bindings::kernel_param {
            name: as_char_ptr_in_const_context(self.name),
            mod_: this_module::<crate::LocalModule>().as_ptr(),
            ops: &raw const bindings::param_ops_charp,
            perm: 0,
            level: -1,
            flags: 0,
            __bindgen_anon_1: bindings::kernel_param__bindgen_ty_1 {
                arg: self.text.get().cast(),
            },
        })
    }

    pub(crate) fn name(&self) -> &CStr {
        self.name
    }

    /// What `insmod` was given, if anything.
    pub(crate) fn text(&self) -> Option<&CStr> {
        // SAFETY: Nothing writes the pointer once the module's code runs.
        let text = unsafe { *self.text.get() };
        // SAFETY: By the type's invariant, it is a C string that outlives the module's code.
        (!text.is_null()).then(|| unsafe { CStr::from_char_ptr(text) })
    }
}

/// The bytes of `text`, as an array that can be placed in a section.
pub(crate) const fn to_array<const LEN: usize>(text: &str) -> [u8; LEN] {
    *text.as_bytes().first_chunk().unwrap()
}

/// Declares a `static` [`TextParam`] for each `NAME = "name": "description"`.
macro_rules! text_params {
    ($($item:ident = $name:literal: $description:literal,)+) => {$(
        static $item: $crate::sys::param::TextParam =
            $crate::sys::param::TextParam::new(kernel::c_str!($name));

        // The compiler can't check what is put into a section. These have the forms of C's macros.
        #[allow(unsafe_code)]
        const _: () = {
            #[link_section = "__param"]
            #[used(compiler)]
            static DESCRIPTOR: kernel::module_param::KernelParam = $item.descriptor();

            const INFO: &str = concat!("parm=", $name, ":", $description, "\0");
            #[link_section = ".modinfo"]
            #[used(compiler)]
            static FOR_MODINFO: [u8; INFO.len()] = $crate::sys::param::to_array(INFO);
        };
    )+};
}
pub(crate) use text_params;
