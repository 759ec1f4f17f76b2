// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/driver/psci.h"

#include <linux/errno.h>
#include <uapi/linux/psci.h>

#include "arch/arm64/driver/firmware.h"

static enum arm_smccc_conduit conduit;

bool nagi_find_psci(void)
{
	conduit = nagi_firmware()->conduit();
	return conduit != SMCCC_CONDUIT_NONE;
}

bool nagi_psci_is_by_hvc(void)
{
	return conduit == SMCCC_CONDUIT_HVC;
}

static int call(u32 function, u64 hardware_id, u64 argument)
{
	struct arm_smccc_res result;

	if (nagi_psci_is_by_hvc())
		arm_smccc_hvc(function, hardware_id, argument, 0, 0, 0, 0, 0, &result);
	else
		arm_smccc_smc(function, hardware_id, argument, 0, 0, 0, 0, 0, &result);
	return result.a0;
}

int nagi_power_on(u64 hardware_id, phys_addr_t entry)
{
	switch (call(PSCI_0_2_FN64_CPU_ON, hardware_id, entry)) {
	case PSCI_RET_SUCCESS:
		return 0;
	case PSCI_RET_ALREADY_ON:
	case PSCI_RET_ON_PENDING:
		return -EBUSY;
	case PSCI_RET_DENIED:
		return -EPERM;
	default:
		return -EIO;
	}
}

bool nagi_is_powered_off(u64 hardware_id)
{
	return call(PSCI_0_2_FN64_AFFINITY_INFO, hardware_id, 0) == PSCI_0_2_AFFINITY_LEVEL_OFF;
}
