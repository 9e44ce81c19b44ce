// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The memory that one search works in.

use kernel::alloc::Flags;
use kernel::prelude::*;

use crate::engine::search::{Entry, Memory, Node, MODULE_ENTRIES, MODULE_NODES};
use crate::sys::__GFP_RETRY_MAYFAIL;

/// Allocated up front, so that a search never allocates and so can't fail.
pub(crate) struct Arena {
    nodes: KVVec<Node>,
    entries: KVVec<Entry>,
}

impl Arena {
    pub(crate) fn new(flags: Flags) -> Result<Self> {
        // This is megabytes. If they aren't there, refuse rather than have a process killed.
        let flags = flags | __GFP_RETRY_MAYFAIL | kernel::alloc::flags::__GFP_NOWARN;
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
