// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Why the device can't be used, and what to type about it.

use std::io;
use std::path::Path;

use super::PATH;

/// Why [`Device::open`](super::Device::open) failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// No kxo module is loaded.
    #[error(
        "the kxo module is not loaded\n  \
         to try it in a VM:      make run\n  \
         to load it here:        sudo modprobe kxo   (after make install)\n  \
         to play without it:     xo-user --user"
    )]
    NotLoaded,
    /// The module is there, but its device node is not.
    #[error(
        "the kxo module is loaded, but {PATH} is missing\n  \
         to make it:  sudo mknod -m 600 {PATH} c $(tr : ' ' </sys/class/kxo/kxo/dev)"
    )]
    NoNode,
    /// The user may not open the device.
    #[error(
        "no permission to open {PATH}\n  \
         as root:                sudo xo-user\n  \
         or join its group:      sudo usermod -aG kxo $USER   (after make install; log in again)\n  \
         to play without it:     xo-user --user"
    )]
    NoPermission,
    /// The C module of the same name is loaded.
    #[error(
        "the loaded kxo is the C module, which this client can't talk to\n  \
         to swap them:           sudo rmmod kxo && sudo modprobe kxo   (after make install)\n  \
         to play without it:     xo-user --user"
    )]
    OtherKxo,
    /// The module has as many open files as it allows.
    #[error(
        "{PATH} is open 256 times, which is its limit; `sudo fuser -v {PATH}` lists who has it"
    )]
    Busy,
    /// Anything else.
    #[error("cannot open {PATH}: {0}")]
    Other(io::Error),
}

impl OpenError {
    /// Whether the C kxo is loaded. Both have `kxo_state`, but only ours has `flags`. This is asked
    /// before opening, because opening the C device would start its games.
    pub(crate) fn other_kxo_is_loaded(sysfs: &Path) -> bool {
        sysfs.join("kxo_state").exists() && !sysfs.join("flags").exists()
    }

    pub(crate) fn explain(error: io::Error, sysfs: &Path) -> Self {
        match error.raw_os_error() {
            Some(libc::ENOENT | libc::ENXIO | libc::ENODEV) if sysfs.exists() => Self::NoNode,
            Some(libc::ENOENT | libc::ENXIO | libc::ENODEV) => Self::NotLoaded,
            Some(libc::EACCES | libc::EPERM) => Self::NoPermission,
            Some(libc::EBUSY) => Self::Busy,
            _ => Self::Other(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_says_what_to_type() {
        let sysfs = tempfile::tempdir().unwrap();
        let say = |errno, sysfs: &Path| {
            OpenError::explain(io::Error::from_raw_os_error(errno), sysfs).to_string()
        };
        assert!(say(libc::ENOENT, &sysfs.path().join("absent")).contains("modprobe kxo"));
        assert!(say(libc::ENOENT, sysfs.path()).contains("mknod"));
        assert!(say(libc::EACCES, sysfs.path()).contains("sudo xo-user"));
        assert!(say(libc::EBUSY, sysfs.path()).contains("256"));
    }

    #[test]
    fn the_c_module_is_told_by_its_files() {
        let sysfs = tempfile::tempdir().unwrap();
        assert!(!OpenError::other_kxo_is_loaded(sysfs.path()));
        std::fs::write(sysfs.path().join("kxo_state"), "1 1 0\n").unwrap();
        assert!(OpenError::other_kxo_is_loaded(sysfs.path()));
        std::fs::write(sysfs.path().join("flags"), "0x3\n").unwrap();
        assert!(!OpenError::other_kxo_is_loaded(sysfs.path()));
    }
}
