// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/base/failure.h"

#include <linux/moduleparam.h>

static unsigned int fail_allocation;
module_param(fail_allocation, uint, 0600);
MODULE_PARM_DESC(fail_allocation, "For tests: make the Nth allocation from now fail");

int nagi_refuse(struct nagi_refusal *why, int err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why->text, sizeof(why->text), format, arguments);
	va_end(arguments);
	return err;
}

bool nagi_fails_at(const char *file, int line)
{
	unsigned int left = READ_ONCE(fail_allocation);

	while (left && !try_cmpxchg(&fail_allocation, &left, left - 1))
		;
	if (left == 1)
		pr_info("failing the allocation at %s:%d\n", kbasename(file), line);
	return left == 1;
}
