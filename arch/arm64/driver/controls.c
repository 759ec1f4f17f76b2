// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's vector length and keys are its shadow's. So Linux checks each prctl, and applies its
 * own rules to a fork, an exec and a tracer.
 */
#include "linux-driver/machine/processor.h"

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "arch/arm64/registers.h"

#define ALL_KEYS (SCTLR_ELx_ENIA | SCTLR_ELx_ENIB | SCTLR_ELx_ENDA | SCTLR_ELx_ENDB)

/* Older kernels have no PR_SET_TSC. */
u32 nagi_restrictions(void)
{
#ifdef TIF_TSC_SIGSEGV
	if (test_thread_flag(TIF_TSC_SIGSEGV))
		return NAGI_NO_CYCLE_COUNTER;
#endif
	return 0;
}

void nagi_publish_controls(void *thread_state)
{
	struct nagi_thread_state *state = thread_state;
	const struct nagi_thread_controls *known = &state->controls;
	struct nagi_thread_controls now = {
		.enabled_keys = current->thread.sctlr_user & ALL_KEYS,
		.vector_length = system_supports_sve() ? thread_get_sve_vl(&current->thread) : 0,
		.bypasses_stores = current_pt_regs()->pstate & PSR_SSBS_BIT,
		.tagged_addresses = test_thread_flag(TIF_TAGGED_ADDR),
	};

#ifdef CONFIG_ARM64_PTR_AUTH
	static_assert(sizeof(now.keys) == sizeof(current->thread.keys_user));
	memcpy(now.keys, &current->thread.keys_user, sizeof(now.keys));
#endif
	if (!memcmp(known, &now, sizeof(now)))
		return;
	state->controls = now;
	smp_store_release(&state->has_new_controls, 1);
}
