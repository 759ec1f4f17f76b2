/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_UAPI_GATE_CALL_H
#define NAGI_UAPI_GATE_CALL_H

#include "linux-driver/job/shadow.h"

/* One entry through the gate. `head` is a copy of what the user wrote. */
struct nagi_gate_call {
	struct file *window;
	struct nagi_space *space;
	struct nagi_shadow *shadow;
	struct nagi_exchange __user *exchange;
	struct nagi_exchange_head head;
};

#endif
