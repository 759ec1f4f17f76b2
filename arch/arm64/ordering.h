/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARCH_ARM64_ORDERING_H
#define NAGI_ARCH_ARM64_ORDERING_H

/* The holder of a spin lock of Linux's may load what that guards while others still see it free. */
#define NAGI_LOCKING_IS_BARRIER false

#endif
