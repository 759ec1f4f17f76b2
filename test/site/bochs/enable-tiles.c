// SPDX-License-Identifier: GPL-2.0
/*
 * Linux cannot start with AMX on a CPU that lacks XFD, as Bochs's does. This enables the tiles
 * behind its back, for the LWK to inherit. Linux itself saves only the features that it knows.
 */
#include <linux/module.h>
#include <linux/smp.h>

#include <asm/fpu/types.h>
#include <asm/fpu/xcr.h>

static void enable_here(void *unused)
{
	xsetbv(XCR_XFEATURE_ENABLED_MASK, xgetbv(XCR_XFEATURE_ENABLED_MASK) | XFEATURE_MASK_XTILE);
}

static int __init enable_tiles(void)
{
	on_each_cpu(enable_here, NULL, true);
	return 0;
}
module_init(enable_tiles);

MODULE_DESCRIPTION("Enables AMX under Bochs");
MODULE_LICENSE("GPL");
