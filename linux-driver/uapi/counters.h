/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's requests about the counters of an instance that has booted. */
#ifndef NAGI_UAPI_COUNTERS_H
#define NAGI_UAPI_COUNTERS_H

#include "linux-driver/uapi/admin_call.h"

int nagi_instance_set_counters(struct nagi_admin_call *call);
int nagi_instance_enable_counters(struct nagi_admin_call *call);
int nagi_instance_read_counters(struct nagi_admin_call *call);

#endif
