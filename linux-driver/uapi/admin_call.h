/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_UAPI_ADMIN_CALL_H
#define NAGI_UAPI_ADMIN_CALL_H

#include "linux-driver/partition/instance.h"

/* One request, copied into the kernel. */
struct nagi_admin_call {
	struct nagi_device *device; /* The instance's, or else the one that was opened. */
	struct nagi_instance *instance;
	s64 argument;
	const void *input;
	size_t input_size;
	void *output;
	size_t output_size;
	struct nagi_refusal *why;
};

/* Returns zeroed room for the call's output, or NULL. */
void *nagi_admin_output(struct nagi_admin_call *call, size_t size);

/* After reading the instance's memory. Refuses if that is a card's, and the card has vanished. */
int nagi_check_readable(struct nagi_admin_call *call);

#endif
