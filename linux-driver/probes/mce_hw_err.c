// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include <asm/mce.h>

void probe(struct mce_hw_err *error)
{
	mce_log(error);
}
