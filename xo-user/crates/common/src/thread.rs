// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Starting threads when memory may be short.

use std::num::NonZeroUsize;
use std::thread::{Builder, Scope};

use anyhow::{Context, Result};
use nix::sys::mman::{mmap_anonymous, munmap, MapFlags, ProtFlags};

/// The free memory that a new thread needs, its stack of 2 MiB included.
const HEADROOM: NonZeroUsize = NonZeroUsize::new(8 << 20).unwrap();

/// Like [`Scope::spawn`], which would panic if memory ran out.
pub fn spawn<'s>(scope: &'s Scope<'s, '_>, work: impl FnOnce() + Send + 's) -> Result<()> {
    // A thread that got its stack and nothing more would abort at its first small allocation.
    // The kernel is asked directly, since `malloc` would keep the memory for itself.
    // SAFETY: The mapping is new, and nothing refers to it.
    let probe = unsafe {
        mmap_anonymous(None, HEADROOM, ProtFlags::PROT_WRITE, MapFlags::MAP_PRIVATE)
            .and_then(|address| munmap(address, HEADROOM.get()))
    };
    probe.ok().context("out of memory: cannot start a thread")?;
    let thread = Builder::new().spawn_scoped(scope, work);
    thread.map(drop).context("cannot start a thread")
}
