// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Module parameters that arrive as text: C's `module_param(name, charp, 0444)`.
//!
//! The usual way is the `params` list of `module!`. Use that if you can. It has no strings, gives a
//! parameter no file in sysfs, and reads 010 as eight.
//!
//! C header: `include/linux/moduleparam.h`

use kernel::bindings;
use kernel::module_param::KernelParam;
use kernel::prelude::*;
use kernel::str::as_char_ptr_in_const_context;
use kernel::types::Opaque;

/// A parameter, with a read-only file in `/sys/module/NAME/parameters`.
///
/// # Invariants
///
/// `text` points to a C string that lives until after the module's `exit`.
pub(crate) struct TextParam {
    pub(crate) name: &'static CStr,
    text: Opaque<*const c_char>,
}

// SAFETY: The kernel writes `text` only before the module's `init`, as the file is read-only.
unsafe impl Sync for TextParam {}

impl TextParam {
    /// For [`text_params!`] only.
    pub(crate) const fn new(name: &'static CStr, default: &'static CStr) -> Self {
        let text = Opaque::new(as_char_ptr_in_const_context(default));
        Self { name, text }
    }

    /// For [`text_params!`] only: what the module loader looks for in the `__param` section.
    pub(crate) const fn descriptor(&'static self) -> KernelParam {
        // INVARIANT: `param_ops_charp` stores a copy of the text, and frees only such copies, when
        // the module goes.
        KernelParam::new(bindings::kernel_param {
            name: as_char_ptr_in_const_context(self.name),
            mod_: super::compat::THIS_MODULE,
            ops: &raw const bindings::param_ops_charp,
            perm: 0o444,
            level: -1,
            flags: 0,
            __bindgen_anon_1: bindings::kernel_param__bindgen_ty_1 {
                arg: self.text.get().cast(),
            },
        })
    }

    /// What `insmod` was given, or else the default.
    pub(crate) fn text(&self) -> &CStr {
        // SAFETY: Nothing writes the pointer once the module's code runs, and by the type's
        // invariant it is a C string that outlives that code.
        unsafe { CStr::from_char_ptr(*self.text.get()) }
    }
}

/// Adds a `key=value` line to what `modinfo` prints: C's `MODULE_INFO`.
macro_rules! module_info {
    ($line:expr) => {
        // The compiler can't check what is put into a section.
        #[allow(unsafe_code)]
        const _: () = {
            const LINE: &[u8] = concat!($line, "\0").as_bytes();
            #[link_section = ".modinfo"]
            #[used(compiler)]
            static INFO: [u8; LINE.len()] = *LINE.first_chunk().unwrap();
        };
    };
}
pub(crate) use module_info;

/// Declares a `static` [`TextParam`] for each `NAME: "name" = "default", "description";`.
macro_rules! text_params {
    ($($item:ident: $name:literal = $default:literal, $description:literal;)+) => {$(
        static $item: $crate::sys::param::TextParam =
            $crate::sys::param::TextParam::new(kernel::c_str!($name), kernel::c_str!($default));

        #[allow(unsafe_code)]
        const _: () = {
            #[link_section = "__param"]
            #[used(compiler)]
            static DESCRIPTOR: kernel::module_param::KernelParam = $item.descriptor();
        };
        $crate::sys::param::module_info!(
            concat!("parm=", $name, ":", $description, " (default ", $default, ")")
        );
    )+};
}
pub(crate) use text_params;
