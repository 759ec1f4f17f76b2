/* SPDX-License-Identifier: GPL-2.0 */
/* The memory taken from Linux. Callers hold nagi_admin_lock, unless a comment says otherwise. */
#ifndef NAGI_PARTITION_HOST_MEMORY_H
#define NAGI_PARTITION_HOST_MEMORY_H

#include "linux-driver/base/user.h"

/* Needs no lock. */
bool nagi_is_reserved(unsigned long pfn);

/* Steps @pfn to the first reserved page up to @last. */
bool nagi_find_reserved_page(unsigned long *pfn, unsigned long last, int *owner);

/*
 * Memory comes from Linux as zeros, and is wiped only for the next user. These say and set whose
 * data @instance's may hold. They need no lock, for an instance that has booted keeps its memory.
 */
nagi_user_t nagi_user_of_memory(int instance);
void nagi_set_user_of_memory(int instance, nagi_user_t user);

#endif
