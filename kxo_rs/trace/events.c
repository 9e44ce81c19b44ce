// SPDX-License-Identifier: GPL-2.0 OR MIT

#define CREATE_TRACE_POINTS
#include "events.h"

/* Only Rust calls these, so no header declares them. */
__diag_ignore_all("-Wmissing-prototypes", "called from Rust");
__diag_ignore_all("-Wmissing-declarations", "called from Rust");

void kxo_trace_tick(u64 late_ns)
{
	trace_kxo_tick(late_ns);
}

void kxo_trace_search(u8 table, u8 side, u8 player, u64 queued_ns, u64 cpu_ns, u64 nodes)
{
	trace_kxo_search(table, side, player, queued_ns, cpu_ns, nodes);
}

void kxo_trace_move(u8 table, u8 side, u8 cell, u32 board)
{
	trace_kxo_move(table, side, cell, board);
}

void kxo_trace_read(size_t events, size_t bytes)
{
	trace_kxo_read(events, bytes);
}
