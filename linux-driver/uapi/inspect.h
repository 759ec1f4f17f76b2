/* SPDX-License-Identifier: GPL-2.0 */
/* The gate's operations on another process, which take the right to inspect that. */
#ifndef NAGI_UAPI_INSPECT_H
#define NAGI_UAPI_INSPECT_H

#include "linux-driver/uapi/gate_call.h"

int nagi_gate_forget_use(struct nagi_gate_call *call);
int nagi_gate_inquire(struct nagi_gate_call *call);
int nagi_gate_name_peer(struct nagi_gate_call *call);

/* Whether the caller is among those who may read /proc/PID/maps. */
bool nagi_may_inspect(struct task_struct *task, struct mm_struct *mm);

/* The signals that only its proxy catches. @task may be NULL. Hold the RCU lock. */
u64 nagi_stand_ins_of(const struct task_struct *task);

#endif
