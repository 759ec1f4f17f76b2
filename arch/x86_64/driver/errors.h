/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_X86_ERRORS_H
#define NAGI_X86_ERRORS_H

#include "arch/x86_64/machine_check.h"

/* A set of enum nagi_error_trait. */
u32 nagi_error_traits(void);

#endif
