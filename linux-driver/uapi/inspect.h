/* SPDX-License-Identifier: GPL-2.0 */
/* The gate's operations on another process, which take the right to inspect that. */
#ifndef NAGI_UAPI_INSPECT_H
#define NAGI_UAPI_INSPECT_H

#include "linux-driver/uapi/gate_call.h"

int nagi_gate_forget_use(struct nagi_gate_call *call);
int nagi_gate_inquire(struct nagi_gate_call *call);
int nagi_gate_name_peer(struct nagi_gate_call *call);

#endif
