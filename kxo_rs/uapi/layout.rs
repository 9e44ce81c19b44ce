// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The macro that defines a record, so that its fields are listed only once in Rust.

/// Where a record has its fields. A test holds `kxo.h` to this.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The struct's name in `kxo.h`.
    pub c_name: &'static str,
    /// Its size in bytes.
    pub size: usize,
    /// Each field's name, offset and size.
    pub fields: &'static [(&'static str, usize, usize)],
}

/// Defines each `pub struct RustName as c_name { ... }` with C's layout, and lists them all in
/// `LAYOUTS`. In the module it also lets them be copied to and from user space.
macro_rules! records {
    ($(
        $(#[$doc:meta])*
        pub struct $name:ident as $c_name:ident {
            $($(#[$field_doc:meta])* pub $field:ident: $type:ty,)+
        }
    )+) => {
        $(
            $(#[$doc])*
            #[repr(C)]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)+
            }

            #[cfg(CONFIG_RUST)]
            $crate::sys::plain_bytes::plain_bytes! { $name { $($field),+ } }
        )+

        pub(super) const LAYOUTS: &[$crate::uapi::Layout] = &[$(
            $crate::uapi::Layout {
                c_name: stringify!($c_name),
                size: size_of::<$name>(),
                fields: &[$(
                    (stringify!($field), core::mem::offset_of!($name, $field), size_of::<$type>()),
                )+],
            },
        )+];
    };
}
pub(super) use records;
