// SPDX-License-Identifier: GPL-2.0
#include <acpi/cppc_acpi.h>

int probe(struct cppc_perf_ctrls *request)
{
	return cppc_set_epp_perf(0, request, true);
}
