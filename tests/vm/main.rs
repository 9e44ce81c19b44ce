// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module's interface, tested against the loaded module. `make test` runs this in the VM.

mod access;
mod debugfs;
mod events;
mod history;
mod ioctls;
mod learning;
mod lifecycle;
mod loads;
mod measuring;
mod pacing;
mod pipeline;
mod searches;
mod seats;
mod sysfs_files;
