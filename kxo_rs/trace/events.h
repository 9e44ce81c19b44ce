/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The tracepoints. Documentation/abi.md describes their fields. */

#undef TRACE_SYSTEM
#define TRACE_SYSTEM kxo

#if !defined(_KXO_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KXO_EVENTS_H

#include <linux/tracepoint.h>

#define show_side(side) __print_symbolic(side, { 0, "O" }, { 1, "X" })

/* A player that isn't listed is shown by its number. */
#define show_player(player) __print_symbolic(player, \
	{ 0, "mcts" }, { 1, "negamax" }, { 2, "random" }, { 4, "uct" }, { 5, "rl" })

TRACE_EVENT(kxo_tick,
	TP_PROTO(u64 late_ns),
	TP_ARGS(late_ns),
	TP_STRUCT__entry(__field(u64, late_ns)),
	TP_fast_assign(__entry->late_ns = late_ns;),
	TP_printk("late_ns=%llu", __entry->late_ns)
);

TRACE_EVENT(kxo_search,
	TP_PROTO(u8 table, u8 side, u8 player, u64 queued_ns, u64 cpu_ns, u64 nodes),
	TP_ARGS(table, side, player, queued_ns, cpu_ns, nodes),
	TP_STRUCT__entry(
		__field(u64, queued_ns) __field(u64, cpu_ns) __field(u64, nodes)
		__field(u8, table) __field(u8, side) __field(u8, player)
	),
	TP_fast_assign(
		__entry->queued_ns = queued_ns;
		__entry->cpu_ns = cpu_ns;
		__entry->nodes = nodes;
		__entry->table = table;
		__entry->side = side;
		__entry->player = player;
	),
	TP_printk("table=%u side=%s player=%s queued_ns=%llu cpu_ns=%llu nodes=%llu",
		  __entry->table, show_side(__entry->side), show_player(__entry->player),
		  __entry->queued_ns, __entry->cpu_ns, __entry->nodes)
);

TRACE_EVENT(kxo_move,
	TP_PROTO(u8 table, u8 side, u8 cell, u32 board),
	TP_ARGS(table, side, cell, board),
	TP_STRUCT__entry(__field(u32, board) __field(u8, table) __field(u8, side) __field(u8, cell)),
	TP_fast_assign(
		__entry->board = board;
		__entry->table = table;
		__entry->side = side;
		__entry->cell = cell;
	),
	TP_printk("table=%u side=%s cell=%u board=0x%08x",
		  __entry->table, show_side(__entry->side), __entry->cell, __entry->board)
);

TRACE_EVENT(kxo_read,
	TP_PROTO(u32 events, u32 bytes),
	TP_ARGS(events, bytes),
	TP_STRUCT__entry(__field(u32, events) __field(u32, bytes)),
	TP_fast_assign(
		__entry->events = events;
		__entry->bytes = bytes;
	),
	TP_printk("events=%u bytes=%u", __entry->events, __entry->bytes)
);

#endif

/* define_trace.h includes this file again, by this path, to turn the macros into code. */
#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH kxo_rs/trace
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
