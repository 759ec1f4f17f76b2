/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that create, boot, stop and destroy an instance. */
#ifndef NAGI_UAPI_INSTANCES_H
#define NAGI_UAPI_INSTANCES_H

#include "linux-driver/uapi/admin_call.h"

/* The instance's CPUs and memory go back to the pool. */
void nagi_shut_down(struct nagi_instance *instance);

int nagi_instance_create(struct nagi_admin_call *call);
int nagi_instance_destroy(struct nagi_admin_call *call);
int nagi_instance_boot(struct nagi_admin_call *call);
int nagi_instance_shut_down(struct nagi_admin_call *call);
int nagi_instance_freeze(struct nagi_admin_call *call);
int nagi_instance_thaw(struct nagi_admin_call *call);
int nagi_instance_clear_log(struct nagi_admin_call *call);
int nagi_instance_watch(struct nagi_admin_call *call);
int nagi_instance_cause_panic(struct nagi_admin_call *call);
int nagi_instance_cause_hang(struct nagi_admin_call *call);

#endif
