/* SPDX-License-Identifier: GPL-2.0 */
/* Hardware errors that a reserved core has seen, on their way to Linux's log. */
#ifndef NAGI_ABI_ERRORS_H
#define NAGI_ABI_ERRORS_H

#include "ihk/abi/base.h"

#define NAGI_ERROR_SLOTS 32
#define NAGI_ERROR_PENDING (1ULL << 63)

/* The registers of one bank, and those of the core when it was read. */
struct nagi_hardware_error {
    __u64 status; /* The core writes it last, and the driver clears it. */
    __u64 address;
    __u64 details;
    __u64 core_status; /* Zero if the core found the error by looking. */
    __u32 bank;
    __u32 code_segment;
    __u64 instruction;
    __u64 unit;
    __u64 syndrome;
};

/* A core takes the slots in turn. If the next is still pending, the error stays in its bank. */
struct nagi_error_log {
    struct nagi_hardware_error slots[NAGI_ERROR_SLOTS];
    __u32 next;
    __u32 reported; /* Counted by the driver, which need not look at the slots while the two are equal. */
};

/* What Linux knows about this processor's way of reporting errors. */
enum nagi_error_trait {
    NAGI_ERRORS_ENABLED = 1 << 0,
    NAGI_ERRORS_AMD = 1 << 1,
    NAGI_ERRORS_SCALABLE = 1 << 2,    /* AMD's newer banks. */
    NAGI_ERRORS_RECOVERABLE = 1 << 3, /* An uncorrected error is contained. */
    NAGI_ERRORS_MAY_OVERFLOW = 1 << 4 /* To lose one is not fatal. */
};

#endif
