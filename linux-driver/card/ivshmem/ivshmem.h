/* SPDX-License-Identifier: GPL-2.0 */
/* The driver of the emulated card, which ihk/abi/stub.h describes. */
#ifndef NAGI_CARD_IVSHMEM_IVSHMEM_H
#define NAGI_CARD_IVSHMEM_IVSHMEM_H

int nagi_ivshmem_init(void);
void nagi_ivshmem_exit(void);

#endif
