/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a machine-check bank says, for the LWK and the module. Intel's manual has the rules in volume 3,
 * "Recovery of Uncorrected Recoverable Errors", and AMD's in volume 2, "Machine Check Architecture".
 */
#ifndef NAGI_X86_MACHINE_CHECK_H
#define NAGI_X86_MACHINE_CHECK_H

#include "ihk/abi/errors.h"

#define NAGI_BANK_VALID NAGI_ERROR_PENDING
#define NAGI_BANK_OVERFLOWED (1ULL << 62)
#define NAGI_BANK_UNCORRECTED (1ULL << 61)
#define NAGI_BANK_ENABLED (1ULL << 60)
#define NAGI_BANK_HAS_DETAILS (1ULL << 59)
#define NAGI_BANK_HAS_ADDRESS (1ULL << 58)
#define NAGI_BANK_CONTEXT_CORRUPT (1ULL << 57)
#define NAGI_BANK_SIGNALLED (1ULL << 56)    /* Intel's. */
#define NAGI_BANK_NEEDS_ACTION (1ULL << 55) /* Intel's. */
#define NAGI_BANK_DEFERRED (1ULL << 44)     /* AMD's. */
#define NAGI_BANK_POISON (1ULL << 43)       /* AMD's. */

#define NAGI_CORE_CAN_RESUME (1ULL << 0)
#define NAGI_CORE_IS_AT_ERROR (1ULL << 1)
#define NAGI_CORE_IN_CHECK (1ULL << 2)
#define NAGI_CORE_CHECK_IS_LOCAL (1ULL << 3)

/* In rising order of harm. */
enum nagi_harm {
    NAGI_HARM_NONE,
    NAGI_HARM_ANOTHERS, /* The bank is shared with the thread that met the error, which needs it. */
    NAGI_HARM_CORRECTED,
    NAGI_HARM_LATENT,   /* Data is lost, and nothing has used it yet. */
    NAGI_HARM_CONSUMED, /* The interrupted instruction cannot go on. */
    NAGI_HARM_FATAL,
};

static inline enum nagi_harm nagi_harm_on_intel(__u64 status, __u64 core_status)
{
    if (!(status & NAGI_BANK_NEEDS_ACTION))
        return NAGI_HARM_LATENT;
    if (!(status & NAGI_BANK_SIGNALLED) || (status & NAGI_BANK_OVERFLOWED))
        return NAGI_HARM_FATAL;
    if ((core_status & NAGI_CORE_CAN_RESUME) && !(core_status & NAGI_CORE_IS_AT_ERROR))
        return NAGI_HARM_ANOTHERS;
    return NAGI_HARM_CONSUMED;
}

static inline enum nagi_harm nagi_harm_of(const struct nagi_hardware_error* error, __u32 traits)
{
    const __u64 status = error->status;

    if (!(status & NAGI_BANK_VALID))
        return NAGI_HARM_NONE;
    if (!(status & NAGI_BANK_UNCORRECTED))
        return (traits & NAGI_ERRORS_AMD) && (status & NAGI_BANK_DEFERRED) ? NAGI_HARM_LATENT
                                                                           : NAGI_HARM_CORRECTED;
    if (!(status & NAGI_BANK_ENABLED) || !(error->core_status & NAGI_CORE_IN_CHECK))
        return NAGI_HARM_LATENT;
    if ((status & NAGI_BANK_CONTEXT_CORRUPT) || !(traits & NAGI_ERRORS_RECOVERABLE))
        return NAGI_HARM_FATAL;
    if (!(traits & NAGI_ERRORS_AMD))
        return nagi_harm_on_intel(status, error->core_status);
    return (status & NAGI_BANK_OVERFLOWED) && !(traits & NAGI_ERRORS_MAY_OVERFLOW) ? NAGI_HARM_FATAL
                                                                                   : NAGI_HARM_CONSUMED;
}

/* The physical address of the one page that is bad, or 0 if the bank does not name one. */
static inline __u64 nagi_bad_page_of(const struct nagi_hardware_error* error, __u32 traits)
{
    const __u64 page = error->address & 0x000ffffffffff000ULL;
    const __u64 lowest_valid_bit = error->details & 0x3f, kind_of_address = error->details >> 6 & 7;

    if (!(error->status & NAGI_BANK_HAS_ADDRESS))
        return 0;
    if (traits & NAGI_ERRORS_AMD)
        return error->status & NAGI_BANK_POISON ? page : 0;
    return (error->status & NAGI_BANK_HAS_DETAILS) && lowest_valid_bit <= 12 && kind_of_address == 2 ? page
                                                                                                     : 0;
}

/* Intel tells every core unless the error is the core's own. What Linux's cores use may then be corrupt. */
static inline int nagi_harms_whole_machine(const struct nagi_hardware_error* error, __u32 traits)
{
    return nagi_harm_of(error, traits) == NAGI_HARM_FATAL && (error->status & NAGI_BANK_CONTEXT_CORRUPT) &&
           !(traits & NAGI_ERRORS_AMD) && !(error->core_status & NAGI_CORE_CHECK_IS_LOCAL);
}

/* The address and the details follow each bank's status register. */
static inline __u32 nagi_status_register(__u32 bank, __u32 traits)
{
    return traits & NAGI_ERRORS_SCALABLE ? 0xc0002001 + 16 * bank : 0x401 + 4 * bank;
}

#endif
