// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/atomics.h"

#include <linux/errno.h>

/* Only a card asks for them, and cards are for x86-64. */
int nagi_try_atomic(const struct nagi_atomic *atomic, struct nagi_atomic_word *old)
{
	return -EOPNOTSUPP;
}
