/* SPDX-License-Identifier: GPL-2.0 */
/* The device files: /dev/mcdN for each device's pool, and /dev/mcosN for each instance. */
#ifndef NAGI_UAPI_DEVICES_H
#define NAGI_UAPI_DEVICES_H

int nagi_devices_init(void);
void nagi_devices_exit(void);

int nagi_add_pool_file(unsigned int index);
void nagi_remove_pool_file(unsigned int index);

/* At first only root can open it. */
int nagi_add_instance_file(unsigned int index, const char *name);
void nagi_remove_instance_file(unsigned int index);

#endif
