/* SPDX-License-Identifier: GPL-2.0 */
/* The requests of ihk/abi/admin.h. */
#ifndef NAGI_UAPI_ADMIN_H
#define NAGI_UAPI_ADMIN_H

#include "linux-driver/partition/instance.h"

/* @opened is NULL on /dev/mcdN. */
long nagi_admin_ioctl(struct nagi_device *device, struct nagi_instance *opened,
		      unsigned int command, void __user *argument);

#endif
