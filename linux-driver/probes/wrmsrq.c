// SPDX-License-Identifier: GPL-2.0
#include <asm/msr.h>

void probe(void)
{
	wrmsrq(MSR_FS_BASE, 0);
}
