// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/obstacles.h"

#include "linux-driver/job/kill.h"

static const struct {
	const char *what, *reason;
} explanations[NAGI_OBSTACLES] = {
	[NAGI_OBSTACLE_UNKNOWN_STORE] = {
		"an instruction",
		"it writes to memory that the host shares, in a way that a card cannot emulate",
	},
	[NAGI_OBSTACLE_SPLIT_ATOMIC] = {
		"an atomic operation",
		"the word lies in the host's memory and is not aligned to its size",
	},
	[NAGI_OBSTACLE_DEVICE_MEMORY] = {
		"an access",
		"a card cannot reach the memory of another device",
	},
	[NAGI_OBSTACLE_PRIORITY_FUTEX] = {
		"a lock that inherits priority",
		"Linux makes no atomic operation on a card's memory, and the lock is in no shared mapping",
	},
	[NAGI_OBSTACLE_FUTEX_OPERATION] = {
		"FUTEX_WAKE_OP",
		"only one of its words is in a shared mapping, and no atomic operation crosses PCIe",
	},
	[NAGI_OBSTACLE_UTILITY_THREAD] = {
		"to move a thread to Linux",
		"its atomic operations would cross PCIe. The thread stays on the card",
	},
	[NAGI_OBSTACLE_OWN_RING] = {
		"an io_uring in the program's own memory",
		"Linux makes no atomic operation on a card's memory",
	},
};

void nagi_explain(struct nagi_space *space, enum nagi_obstacle obstacle, unsigned long address)
{
	char refusal[80];

	if ((unsigned int)obstacle >= NAGI_OBSTACLES ||
	    test_and_set_bit(obstacle, &space->explained))
		return;
	if (address)
		snprintf(refusal, sizeof(refusal), "refused %s at %#lx",
			 explanations[obstacle].what, address);
	else
		snprintf(refusal, sizeof(refusal), "refused %s", explanations[obstacle].what);
	nagi_tell_user(refusal, explanations[obstacle].reason);
}
