/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARM64_DOORBELL_H
#define NAGI_ARM64_DOORBELL_H

#define NAGI_IPI_EVENT "ipi_entry"

int nagi_doorbells_init(void);
void nagi_doorbells_exit(void);

#endif
