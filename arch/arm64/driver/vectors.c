// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's vector registers and its thread pointer, in its shadow's task. Linux has them in one
 * of two forms. With the first, all that SVE adds to V0 to V31 is zero.
 */
#include <asm/fpsimd.h>
#include <asm/neon.h>
#include <linux/io.h>
#include <linux/slab.h>

#include "arch/arm64/registers.h"
#include "linux-driver/machine/debugging.h"

#ifdef CONFIG_ARCH_HAS_KERNEL_FPU_SUPPORT
#include <linux/fpu.h>
#else
#define kernel_fpu_begin kernel_neon_begin
#define kernel_fpu_end kernel_neon_end
#endif

#define VECTORS 32
#define UNIT sizeof(__uint128_t)

/* Linux needs nothing looked up. */
void nagi_debugging_init(void)
{
}

u64 nagi_address_of_vectors(const void *state)
{
	return ((const struct nagi_thread_state *)state)->vectors[0];
}

/* No unit of the registers lies in two pieces. */
static __uint128_t *unit_at(const struct nagi_thread_state *state, size_t offset)
{
	offset += offsetof(struct nagi_vectors, registers);
	return phys_to_virt(state->vectors[offset / NAGI_VECTOR_PIECE]) +
	       offset % NAGI_VECTOR_PIECE;
}

static size_t bytes_for(unsigned int length)
{
	return length ? SVE_SIG_REGS_SIZE(length / UNIT) : VECTORS * UNIT;
}

static size_t bytes_in_unit(size_t offset, unsigned int length)
{
	return min(UNIT, bytes_for(length) - offset);
}

static bool is_low_end(size_t offset, unsigned int length)
{
	return !length || (offset < VECTORS * length && offset % length == 0);
}

static bool needs_sve_form(const struct nagi_thread_state *state, unsigned int length)
{
	for (size_t offset = 0; offset < bytes_for(length); offset += UNIT) {
		if (!is_low_end(offset, length) &&
		    memchr_inv(unit_at(state, offset), 0, bytes_in_unit(offset, length)))
			return true;
	}
	return false;
}

static unsigned int length_of(struct task_struct *task)
{
	return system_supports_sve() ? thread_get_sve_vl(&task->thread) : 0;
}

static bool has_sve_form(const struct task_struct *task)
{
	return task->thread.fp_type == FP_STATE_SVE && !(task->thread.svcr & SVCR_SM_MASK);
}

/* No CPU has the task's registers any more, so none saves them over these. */
static void set_form(struct task_struct *task, bool is_sve)
{
	task->thread.fp_type = is_sve ? FP_STATE_SVE : FP_STATE_FPSIMD;
	update_tsk_thread_flag(task, TIF_SVE, is_sve);
	task->thread.svcr = 0;
	task->thread.fpsimd_cpu = NR_CPUS;
	set_tsk_thread_flag(task, TIF_FOREIGN_FPSTATE);
}

/*
 * As Linux does at a task's first use of SVE, and it frees this too. The caller may hold the
 * scheduler's locks, so nobody must be woken to find memory.
 */
static bool make_room(struct task_struct *task)
{
	const unsigned int length =
		max(thread_get_sve_vl(&task->thread), thread_get_sme_vl(&task->thread));

	if (!task->thread.sve_state)
		task->thread.sve_state = kzalloc(bytes_for(length), __GFP_HIGH | __GFP_NOWARN);
	return task->thread.sve_state;
}

/* The lengths differ only after the call that has changed it, which has zeroed the rest. */
bool nagi_show_vectors(struct task_struct *task, struct nagi_thread_view thread)
{
	struct user_fpsimd_state *to = &task->thread.uw.fpsimd_state;
	const struct nagi_thread_state *state = thread.state;
	const struct nagi_vectors *from = thread.vectors;
	unsigned int length;
	bool is_sve;

	if (!smp_load_acquire(&state->is_aside))
		return false;
	length = state->vector_length;
	is_sve = length == length_of(task) && needs_sve_form(state, length);
	if (is_sve && !make_room(task))
		return false;
	set_form(task, is_sve);
	to->fpsr = from->fpsr;
	to->fpcr = from->fpcr;
	for (int index = 0; index < VECTORS; index++)
		to->vregs[index] = *unit_at(state, index * (length ?: UNIT));
	for (size_t offset = 0; is_sve && offset < bytes_for(length); offset += UNIT)
		memcpy((u8 *)task->thread.sve_state + offset, unit_at(state, offset),
		       bytes_in_unit(offset, length));
	return true;
}

void nagi_take_vectors(struct task_struct *task, struct nagi_thread_view thread)
{
	const struct user_fpsimd_state *from = &task->thread.uw.fpsimd_state;
	const u8 *whole = has_sve_form(task) ? (const u8 *)task->thread.sve_state : NULL;
	const unsigned int length = length_of(task);
	struct nagi_thread_state *state = thread.state;
	struct nagi_vectors *to = thread.vectors;

	to->fpsr = from->fpsr;
	to->fpcr = from->fpcr;
	for (size_t offset = 0; offset < bytes_for(length); offset += UNIT) {
		if (whole)
			memcpy(unit_at(state, offset), whole + offset,
			       bytes_in_unit(offset, length));
		else if (is_low_end(offset, length))
			*unit_at(state, offset) = from->vregs[offset / (length ?: UNIT)];
		else
			memset(unit_at(state, offset), 0, bytes_in_unit(offset, length));
	}
	state->vector_length = length;
	state->thread_pointer = task->thread.uw.tp_value;
	state->must_be_loaded = true;
}

void nagi_save_own_vectors(void)
{
	kernel_fpu_begin();
	kernel_fpu_end();
}
