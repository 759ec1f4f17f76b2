/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_PARTITION_TRUST_H
#define NAGI_PARTITION_TRUST_H

#include <linux/string.h>

#include "linux-driver/machine/machine.h"

/* Whether an instance with these arguments may share neither itself nor a core with another user.
 */
static inline bool nagi_keeps_users_apart(const char *kargs)
{
	static const char trust[] = "trust_users";

	while (*kargs) {
		const size_t length = strcspn(kargs, " \t\n");

		if (length == strlen(trust) && !memcmp(kargs, trust, length))
			return false;
		kargs = skip_spaces(kargs + length);
	}
	return nagi_speculation_leaks();
}

#endif
