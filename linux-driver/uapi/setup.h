/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that give an instance what it needs to boot. */
#ifndef NAGI_UAPI_SETUP_H
#define NAGI_UAPI_SETUP_H

#include "linux-driver/uapi/admin_call.h"

int nagi_instance_assign_cpus(struct nagi_admin_call *call);
int nagi_instance_unassign_cpus(struct nagi_admin_call *call);
int nagi_instance_assign_memory(struct nagi_admin_call *call);
int nagi_instance_unassign_memory(struct nagi_admin_call *call);
int nagi_instance_set_routes(struct nagi_admin_call *call);
int nagi_instance_set_image(struct nagi_admin_call *call);
int nagi_instance_set_kargs(struct nagi_admin_call *call);

#endif
