/* SPDX-License-Identifier: GPL-2.0 */
/* Atomic operations on the caller's user memory. arch/NAME/driver provides them. */
#ifndef NAGI_MACHINE_ATOMICS_H
#define NAGI_MACHINE_ATOMICS_H

#include "ihk/abi/mailbox.h"

struct nagi_atomic {
	unsigned long address; /* A multiple of the size, which is a power of two. */
	enum nagi_atomic_step step;
	unsigned int size;
	struct nagi_atomic_word operand, expected;
};

/* Gives what was there. It resolves no fault. -EAGAIN: it has given way to other CPUs. */
int nagi_try_atomic(const struct nagi_atomic *atomic, struct nagi_atomic_word *old);

#endif
