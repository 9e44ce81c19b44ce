// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The memory that one search works in.

use kernel::prelude::*;

use crate::engine::search::{Entry, Memory, Node, MODULE_ENTRIES, MODULE_NODES};
use crate::sys::memory::{self, Account};

const BYTES: usize = MODULE_NODES * size_of::<Node>() + MODULE_ENTRIES * size_of::<Entry>();

/// Allocated up front, so that a search never allocates and so can't fail.
pub(crate) struct Arena {
    nodes: KVVec<Node>,
    entries: KVVec<Entry>,
}

impl Arena {
    pub(crate) fn new(account: Account) -> Result<Self> {
        // Refuse unless as much again is left over. That covers the module's smaller allocations,
        // which would sooner have a process killed than fail.
        if memory::available_bytes() < 2 * BYTES {
            return Err(ENOMEM);
        }
        // That figure is only an estimate, so these must be allowed to fail too.
        Ok(Self {
            nodes: memory::vec_or_fail(Node::default(), MODULE_NODES, account)?,
            entries: memory::vec_or_fail(Entry::default(), MODULE_ENTRIES, account)?,
        })
    }

    pub(crate) fn lend(&mut self) -> Memory<'_> {
        Memory {
            nodes: &mut self.nodes,
            entries: &mut self.entries,
        }
    }
}
