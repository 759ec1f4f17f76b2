/* SPDX-License-Identifier: GPL-2.0 */
/* The device files: /dev/mcd0 for the pool, and /dev/mcosN for each instance. */
#ifndef NAGI_UAPI_DEVICES_H
#define NAGI_UAPI_DEVICES_H

int nagi_devices_init(void);
void nagi_devices_exit(void);

/* At first only root can open it. */
int nagi_add_device(unsigned int index, const char *name);
void nagi_remove_device(unsigned int index);

#endif
