// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Rust can't call macros or inline functions, so each gets a real function.
 * kfifo.rs and mod.rs declare them.
 */

#include <linux/cpumask.h>
#include <linux/kfifo.h>
#include <linux/slab.h>

#include "../uapi/kxo.h"

/* Its elements are whole events, so a nearly full fifo can't take part of one. */
typedef STRUCT_KFIFO_PTR(struct kxo_event) kxo_fifo;

/* kfifo.rs provides the storage. */
static_assert(sizeof(kxo_fifo) <= 4 * sizeof(u64));
static_assert(__alignof__(kxo_fifo) <= __alignof__(u64));

/* Only Rust calls these, so no header declares them. */
__diag_push();
__diag_ignore_all("-Wmissing-prototypes", "called from Rust");
__diag_ignore_all("-Wmissing-declarations", "called from Rust");

unsigned int kxo_num_online_cpus(void)
{
	return num_online_cpus();
}

int kxo_kfifo_alloc(kxo_fifo *fifo, unsigned int size, gfp_t flags)
{
	return kfifo_alloc(fifo, size, flags);
}

void kxo_kfifo_free(kxo_fifo *fifo)
{
	kfifo_free(fifo);
}

unsigned int kxo_kfifo_len(const kxo_fifo *fifo)
{
	return kfifo_len(fifo);
}

unsigned int kxo_kfifo_in(kxo_fifo *fifo, const struct kxo_event *events, unsigned int count)
{
	return kfifo_in(fifo, events, count);
}

unsigned int kxo_kfifo_out_peek(kxo_fifo *fifo, struct kxo_event *events, unsigned int count)
{
	return kfifo_out_peek(fifo, events, count);
}

void kxo_kfifo_skip_count(kxo_fifo *fifo, unsigned int count)
{
	kfifo_skip_count(fifo, count);
}

__diag_pop();
