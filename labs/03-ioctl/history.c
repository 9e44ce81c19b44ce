// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Plays the cells on its command line, and prints the history that the driver gives back. */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "kxolab.h"

int main(int argc, char **argv)
{
	struct kxolab_history history;
	int fd = open("/dev/kxolab", O_RDWR);

	if (fd < 0)
		err(1, "/dev/kxolab");
	for (int i = 1; i < argc; i++) {
		__u32 cell = atoi(argv[i]);

		if (ioctl(fd, KXOLAB_PLAY, &cell) < 0)
			err(1, "cell %s", argv[i]);
	}
	if (ioctl(fd, KXOLAB_HISTORY, &history) < 0)
		err(1, "KXOLAB_HISTORY");

	printf("Moves:");
	for (int i = 0; i < history.count; i++) {
		int cell = history.moves >> (4 * i) & 0xf;

		printf("%s %c%d", i ? " ->" : "", 'A' + cell % 4, 1 + cell / 4);
	}
	printf("\n");
	return 0;
}
