/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_PARTITION_TRUST_H
#define NAGI_PARTITION_TRUST_H

#include <linux/cpu.h>
#include <linux/string.h>

#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/instance.h"

/* Whether the instance may share neither itself nor a core with another user. */
static inline bool nagi_keeps_users_apart(const struct nagi_instance *instance)
{
	static const char trust[] = "trust_users";
	const char *kargs = instance->kargs;

	while (*kargs) {
		const size_t length = strcspn(kargs, " \t\n");

		if (length == strlen(trust) && !memcmp(kargs, trust, length))
			return false;
		kargs = skip_spaces(kargs + length);
	}
	/* Linux knows nothing of a card's processor. */
	return instance->device == nagi_host ? nagi_speculation_leaks() : !cpu_mitigations_off();
}

#endif
