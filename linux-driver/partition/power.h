/* SPDX-License-Identifier: GPL-2.0 */
/* What happens to reserved CPUs when Linux suspends or reboots. */
#ifndef NAGI_PARTITION_POWER_H
#define NAGI_PARTITION_POWER_H

int nagi_power_init(void);
void nagi_power_exit(void);

#endif
