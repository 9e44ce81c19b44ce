/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/* Lab 3's interface, for programs in C. The driver has to match it, byte for byte. */

#ifndef KXOLAB_H
#define KXOLAB_H

#include <linux/ioctl.h>
#include <linux/types.h>

struct kxolab_history {
	__u64 moves;	  /* The cell of move i is in bits 4i to 4i + 3. Unused bits are 0. */
	__u8 count;	  /* How many moves have been played, from 0 to 16. */
	__u8 reserved[7]; /* Always 0. */
};

/* Plays on a cell from 0 to 15. Fails with EINVAL for any other, and with EBUSY if it is taken. */
#define KXOLAB_PLAY _IOW('x', 1, __u32)
#define KXOLAB_HISTORY _IOR('x', 2, struct kxolab_history)

#endif
