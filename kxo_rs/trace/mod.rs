// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The tracepoints in `/sys/kernel/tracing/events/kxo`. `events.h` defines them.
//!
//! The usual way, `declare_trace!`, needs bindings that only the kernel's own tree generates. So
//! each tracepoint has a one-line C function. While it is off, that returns at once.

// These may be `safe`: `events.c` defines them with the same signatures, and they take any values.
unsafe extern "C" {
    /// The timer's interrupt has come, `late_ns` after the time that it was set for.
    pub(crate) safe fn kxo_trace_tick(late_ns: u64);
    /// A search has ended. It had waited in the queue for `queued_ns`.
    pub(crate) safe fn kxo_trace_search(
        table: u8,
        side: u8,
        player: u8,
        queued_ns: u64,
        cpu_ns: u64,
        nodes: u64,
    );
    /// The referee has accepted a move.
    pub(crate) safe fn kxo_trace_move(table: u8, side: u8, cell: u8, board: u32);
    /// A `read` is about to return these events.
    pub(crate) safe fn kxo_trace_read(events: usize, bytes: usize);
}
