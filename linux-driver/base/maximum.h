/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_BASE_MAXIMUM_H
#define NAGI_BASE_MAXIMUM_H

#include <linux/atomic.h>

/* Any number of callers may raise the word at once. */
static inline void nagi_raise_to(u64 *word, u64 value)
{
	u64 old = READ_ONCE(*word);

	while (old < value && !try_cmpxchg(word, &old, value))
		;
}

#endif
