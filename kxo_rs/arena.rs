// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The memory that one search works in.

use kernel::alloc::Flags;
use kernel::prelude::*;

use crate::engine::search::{Entry, Memory, Node, MODULE_ENTRIES, MODULE_NODES};
use crate::sys;

const BYTES: usize = MODULE_NODES * size_of::<Node>() + MODULE_ENTRIES * size_of::<Entry>();

/// Allocated up front, so that a search never allocates and so can't fail.
pub(crate) struct Arena {
    nodes: KVVec<Node>,
    entries: KVVec<Entry>,
}

impl Arena {
    pub(crate) fn new(flags: Flags) -> Result<Self> {
        // `GFP_KERNEL` would sooner have a process killed than fail. So refuse unless as much again
        // is left over, which also covers the module's smaller allocations.
        if sys::available_memory() < 2 * BYTES {
            return Err(ENOMEM);
        }
        // That figure is only an estimate, so the allocations must be allowed to fail too.
        let flags = flags | sys::__GFP_RETRY_MAYFAIL | kernel::alloc::flags::__GFP_NOWARN;
        Ok(Self {
            nodes: KVVec::from_elem(Node::default(), MODULE_NODES, flags)?,
            entries: KVVec::from_elem(Entry::default(), MODULE_ENTRIES, flags)?,
        })
    }

    pub(crate) fn lend(&mut self) -> Memory<'_> {
        Memory {
            nodes: &mut self.nodes,
            entries: &mut self.entries,
        }
    }
}
