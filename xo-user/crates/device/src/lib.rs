// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A safe interface to `/dev/kxo`: events in, moves out, and one method for each ioctl.

mod device;
mod open_error;

pub use device::Device;
pub use open_error::OpenError;

/// Where the device is.
pub const PATH: &str = "/dev/kxo";

/// Where its sysfs files are.
pub const SYSFS: &str = "/sys/class/kxo/kxo";
