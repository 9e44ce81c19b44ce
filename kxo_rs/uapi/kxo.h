/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/kxo. Documentation/abi.md describes its behaviour.
 *
 * Every record has fixed-size fields in native byte order and no hidden
 * padding, and is the same for 32-bit and 64-bit callers.
 */
#ifndef _UAPI_KXO_H
#define _UAPI_KXO_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KXO_DEVICE		"/dev/kxo"
#define KXO_MAX_TABLES		256
#define KXO_MAX_OPEN_FILES	256
#define KXO_HISTORY_GAMES	4096

/* Sides, and the two bits of a cell in a packed board. */
#define KXO_O			0
#define KXO_X			1
#define KXO_NOBODY		2

#define KXO_EMPTY_BOARD		0xaaaaaaaau
#define KXO_CELL(board, i)	(((board) >> (2 * (i))) & 3)

#define KXO_FLAG_DISPLAY	0x1	/* readers get game events */
#define KXO_FLAG_RESUME		0x2	/* games advance */
#define KXO_FLAG_END		0x4	/* no new game starts */

#define KXO_PLAYER_MCTS		0
#define KXO_PLAYER_NEGAMAX	1
#define KXO_PLAYER_RANDOM	2
#define KXO_PLAYER_OTHER	3
#define KXO_PLAYER_UCT		4
#define KXO_PLAYER_RL		5
#define KXO_FROM_USER		0x80	/* added if a move came from a seat */

#define KXO_EVENT_SYNC		0	/* side is to move; cell is the goal */
#define KXO_EVENT_MOVE		1	/* side played cell */
#define KXO_EVENT_WIN		2	/* side won */
#define KXO_EVENT_DRAW		3	/* side is KXO_NOBODY */
#define KXO_EVENT_LOST		4	/* board is the count of missed events */
#define KXO_EVENT_CONFIG	5	/* board holds the flags */
#define KXO_EVENT_TURN		6	/* your side is due to move in board */

struct kxo_event {
	__u32 board;		/* the packed board after the event */
	__u8 table;
	__u8 kind;
	__u8 side;
	__u8 cell;		/* 0 is A1, 1 is B1, 15 is D4 */
};

#define KXO_UNFINISHED		3	/* a result, in struct kxo_table only */

struct kxo_game {
	__u64 id;		/* 1, 2, 3 ... in order of finishing */
	__u64 moves;		/* move i is the cell in bits 4i..4i+3 */
	__u32 think_us[2];	/* by side; saturates */
	__u8 n_moves;
	__u8 table;
	__u8 goal;
	__u8 opening;
	__u8 first;		/* the side that started */
	__u8 result;		/* the side that won, or KXO_NOBODY */
	__u8 player[2];		/* by side */
};

struct kxo_history {
	__u64 after;		/* in: only games with a greater id */
	__u64 games;		/* in: address of struct kxo_game[count] */
	__u32 count;		/* in: room; out: games written, oldest first */
	__u32 reserved;
};

struct kxo_flags {
	__u32 set;
	__u32 clear;
};

struct kxo_seat {
	__u32 table;
	__u32 side;
	__u32 player;		/* KXO_PLAYER_*: the owner, or its OPPONENT */
	__u32 reserved;
};

#define KXO_SET_TICK_MS		0x01
#define KXO_SET_GOAL		0x02
#define KXO_SET_OPENING		0x04
#define KXO_SET_PLAYER_O	0x08
#define KXO_SET_PLAYER_X	0x10
#define KXO_SET_MCTS_ITERATIONS	0x20
#define KXO_SET_NEGAMAX_DEPTH	0x40

struct kxo_settings {
	__u32 which;		/* KXO_SET_*: the fields that count */
	__u32 tick_ms;
	__u32 goal;
	__u32 opening;
	__u32 player[2];
	__u32 mcts_iterations;
	__u32 negamax_depth;
};

struct kxo_start {
	__u32 table;
	__u32 reserved;
	struct kxo_settings settings;	/* where they differ from the module's */
};

#define KXO_SEAT_FREE		0
#define KXO_SEAT_MINE		1
#define KXO_SEAT_TAKEN		2

struct kxo_table {
	__u32 table;		/* in */
	__u32 board;
	__u64 number;		/* games that this table has started */
	__u64 seed;		/* the module's */
	struct kxo_game game;	/* so far; its id is 0 until it ends */
	struct kxo_settings settings;	/* as the game started */
	__u8 to_move;		/* KXO_NOBODY: no game in progress */
	__u8 seat[2];		/* KXO_SEAT_*, by side */
	__u8 seat_player[2];	/* of the seats that are taken */
	__u8 reserved[3];
};

struct kxo_stats {
	__u64 seed;
	__u64 games;
	__u64 wins[2];		/* by side */
	__u64 draws;
	__u64 starter_wins;
	__u64 player_wins[4];	/* by player, wherever it ran */
	__u64 moves;
	__u64 searches[2];	/* moves chosen by the kernel's MCTS, negamax */
	__u64 search_ns[2];
	__u32 load[2][3];	/* 1, 5, 15 minutes, in millionths of a CPU */
	__u64 timer_wakeups;
	__u32 flags;
	__u32 tables;
	__u32 workers;		/* searches that can run at once */
	__u32 open_files;
};

struct kxo_search {
	__u64 seed;		/* in */
	__u64 nodes;		/* out */
	__u64 ns;		/* out: CPU time */
	__u32 board;		/* in */
	__u32 iterations;	/* in */
	__u8 side;		/* in: to move */
	__u8 goal;		/* in */
	__u8 player;		/* in */
	__u8 depth;		/* in */
	__u8 cell;		/* out */
	__u8 reserved[3];
};

#define KXO_NO_CPU		0xffffffffu

struct kxo_player {
	__u32 player;		/* in: any KXO_PLAYER_* */
	__u32 load[3];		/* 1, 5, 15 minutes, in millionths of a CPU */
	__u64 searches;		/* moves that it chose in the kernel */
	__u64 search_ns;	/* CPU time, discarded searches included */
	__u64 games;		/* wherever it ran; once for each side */
	__u64 wins;		/* wherever it ran */
	__u32 cpu[2];		/* of its last search, by side, or KXO_NO_CPU */
};

struct kxo_move_time {
	__u32 player;		/* in: any KXO_PLAYER_* */
	__u32 reserved;
	__u64 moves;		/* that it chose in the kernel */
	__u64 ns;		/* CPU time of the searches that chose them */
};

struct kxo_delays {
	__u64 count;
	__u64 median_ns;	/* rounded up, by at most an eighth */
	__u64 p99_ns;		/* likewise */
	__u64 worst_ns;
};

struct kxo_latency {
	struct kxo_delays timer;	/* from its expiry to its interrupt */
	struct kxo_delays queue;	/* from queueing a search to its start */
};

struct kxo_traffic {
	__u64 moves;
	__u64 events;		/* returned by read */
	__u64 bytes;		/* copied by read, write and ioctl, either way */
	__u64 reads;
	__u64 writes;
	__u64 ioctls;
	__u64 wakeups;		/* of the readers' wait queue */
};

/* In these three, a field is a total unless it says "now". */
struct kxo_timer {
	__u64 ticks;
	__u64 late_ns;		/* from each expiry to its interrupt */
	__u32 waiting;		/* tables that now wait to be due */
	__u32 cpu;		/* of the last interrupt, if ticks is not 0 */
};

struct kxo_side {
	__u64 searches;		/* ended or cancelled */
	__u64 wait_ns;		/* of their jobs, in the queue */
	__u64 cpu_ns;		/* of all searches, also those in progress */
	__u64 clock_ns;		/* likewise, with the time that they were preempted */
	__u64 oldest_ns;	/* the age of the oldest job in the queue now */
	__u32 waiting;		/* jobs in the queue now */
	__u32 busy;		/* workers that are queued or running now */
	__u32 workers;		/* that the side has */
	__u32 cpu;		/* of the last search, if cpu_ns is not 0 */
};

struct kxo_reader {
	__u64 events;		/* read since open */
	__u64 copies;		/* one for each read, or each 512 events of it */
	__u64 wait_ns;		/* what unread_ns was at each copy */
	__u64 unread_ns;	/* how long the fifo has now held events unread */
	__u64 lost;		/* events dropped because it was full */
	__u64 len;		/* events in it now */
};

struct kxo_pipeline {
	struct kxo_timer timer;
	struct kxo_side sides[2];
	struct kxo_reader reader;	/* the file that asks */
	struct kxo_reader slowest_other; /* unread longest; zeros if all are empty */
};

struct kxo_waiting {
	__u32 table;		/* in */
	__u32 side;		/* has yet to answer its TURN, or KXO_NOBODY */
	__u32 pid;		/* took the seat; 0 if gone, or not visible to you */
	__u32 reserved;
	__u64 waited_ns;	/* since the TURN was sent */
};

struct kxo_learner {
	__u64 games[2];		/* learnt from, with goal 3 and goal 4 */
	__u64 replacements;	/* calls of KXO_IOC_SET_WEIGHTS that succeeded */
	__u32 learning;		/* as in sysfs */
	__u32 reserved;
};

#define KXO_WEIGHT_COUNT	78732

struct kxo_weights {
	__u64 games[2];		/* that the weights were learnt from */
	__u64 weights;		/* in: the address of count __s16 */
	__u32 count;		/* in: KXO_WEIGHT_COUNT */
	__u32 reserved;
};

#define KXO_IOC_HISTORY		_IOWR(0xB9, 1, struct kxo_history)
#define KXO_IOC_FLAGS		_IOW(0xB9, 2, struct kxo_flags)
#define KXO_IOC_SIT		_IOW(0xB9, 3, struct kxo_seat)
#define KXO_IOC_LEAVE		_IOW(0xB9, 4, struct kxo_seat)
#define KXO_IOC_TABLE		_IOWR(0xB9, 5, struct kxo_table)
#define KXO_IOC_STATS		_IOR(0xB9, 6, struct kxo_stats)
#define KXO_IOC_GET_SETTINGS	_IOR(0xB9, 7, struct kxo_settings)
#define KXO_IOC_SET_SETTINGS	_IOW(0xB9, 8, struct kxo_settings)
#define KXO_IOC_STEP		_IO(0xB9, 9)	/* pass 0 */
#define KXO_IOC_SEARCH		_IOWR(0xB9, 10, struct kxo_search)
#define KXO_IOC_PLAYER		_IOWR(0xB9, 11, struct kxo_player)
#define KXO_IOC_LATENCY		_IOR(0xB9, 12, struct kxo_latency)
#define KXO_IOC_TRAFFIC		_IOR(0xB9, 13, struct kxo_traffic)
#define KXO_IOC_WAITING		_IOWR(0xB9, 14, struct kxo_waiting)
#define KXO_IOC_MOVE_TIME	_IOWR(0xB9, 15, struct kxo_move_time)
#define KXO_IOC_LEARNER		_IOR(0xB9, 16, struct kxo_learner)
#define KXO_IOC_GET_WEIGHTS	_IOWR(0xB9, 17, struct kxo_weights)
#define KXO_IOC_SET_WEIGHTS	_IOW(0xB9, 18, struct kxo_weights)
#define KXO_IOC_PIPELINE	_IOR(0xB9, 19, struct kxo_pipeline)
#define KXO_IOC_START		_IOW(0xB9, 24, struct kxo_start)
#define KXO_IOC_OPPONENT	_IOW(0xB9, 25, struct kxo_seat)

#endif /* _UAPI_KXO_H */
