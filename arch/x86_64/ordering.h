/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARCH_X86_64_ORDERING_H
#define NAGI_ARCH_X86_64_ORDERING_H

/* Linux takes a spin lock with a locked instruction, so others see it taken before its holder loads anything.
 */
#define NAGI_LOCKING_IS_BARRIER true

#endif
