// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Plays X at table 0, always taking the first empty cell, until a game ends.
 * Then prints that game from the history.
 *
 *	cc -I kxo_rs/uapi Documentation/example.c -o example
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kxo.h"

static void call(int fd, unsigned long command, void *record)
{
	if (ioctl(fd, command, record) < 0)
		err(1, "ioctl %#lx", command);
}

static void answer(int fd, struct kxo_event turn)
{
	turn.kind = KXO_EVENT_MOVE;
	while (KXO_CELL(turn.board, turn.cell) != KXO_NOBODY)
		turn.cell++;
	/* ESTALE: the games were frozen meanwhile, and the TURN will come again. */
	if (write(fd, &turn, sizeof(turn)) < 0 && errno != ESTALE)
		err(1, "write");
}

static void print_next_game(int fd, __u64 after)
{
	static const char *const results[] = { "O won", "X won", "drawn" };
	struct kxo_game game;
	struct kxo_history history = { .after = after, .games = (uintptr_t)&game, .count = 1 };

	for (call(fd, KXO_IOC_HISTORY, &history); history.count; call(fd, KXO_IOC_HISTORY, &history)) {
		history.after = game.id;
		if (game.table != 0)
			continue;
		printf("game %llu, %s:", (unsigned long long)game.id, results[game.result]);
		for (int i = 0; i < game.n_moves; i++, game.moves >>= 4)
			printf(" %c%c", 'A' + (int)(game.moves & 3), '1' + (int)(game.moves >> 2 & 3));
		printf("\n");
		return;
	}
}

int main(void)
{
	struct kxo_seat seat = { .table = 0, .side = KXO_X, .player = KXO_PLAYER_OTHER };
	struct kxo_flags run = { .set = KXO_FLAG_RESUME, .clear = KXO_FLAG_END };
	struct kxo_stats stats;
	struct kxo_event event;
	int fd = open(KXO_DEVICE, O_RDWR);

	if (fd < 0)
		err(1, KXO_DEVICE);
	call(fd, KXO_IOC_STATS, &stats);
	call(fd, KXO_IOC_SIT, &seat);
	call(fd, KXO_IOC_FLAGS, &run);

	do {
		if (read(fd, &event, sizeof(event)) < 0)
			err(1, "read");
		if (event.kind == KXO_EVENT_TURN)
			answer(fd, event);
	} while (event.table != 0 || (event.kind != KXO_EVENT_WIN && event.kind != KXO_EVENT_DRAW));

	print_next_game(fd, stats.games);
	return 0;
}
