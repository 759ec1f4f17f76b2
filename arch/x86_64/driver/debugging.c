// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/debugging.h"

#include <asm/debugreg.h>
#include <asm/fpu/api.h>
#include <asm/pkru.h>
#include <linux/elf.h>
#include <linux/hw_breakpoint.h>
#include <linux/io.h>
#include <linux/regset.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include "arch/x86_64/registers.h"
#include "ihk/abi/mailbox.h"
#include "linux-driver/base/compat.h"

/* Linux may have five levels of paging, and the LWK would fault on an address beyond its four. */
#define LWK_USER_LIMIT ((1UL << 47) - PAGE_SIZE)

/* Both begin with the general registers and the number of the call, in the same order. */
#define GENERAL_BYTES offsetof(struct pt_regs, ip)
static_assert(offsetof(struct pt_regs, orig_ax) == offsetof(struct nagi_registers, vector));

static const struct user_regset *vector_set;

/* Linux takes and gives only a whole area, with room for AMX's tiles. */
static DEFINE_RAW_SPINLOCK(area_lock);
static union {
	struct xregs_state saved;
	u8 bytes[4 * PAGE_SIZE];
} area;

static size_t area_size(void)
{
	return vector_set->n * vector_set->size;
}

void nagi_debugging_init(void)
{
	const struct user_regset_view *view = task_user_regset_view(current);

	for (const struct user_regset *set = view->regsets; set < view->regsets + view->n; set++) {
		if (set->core_note_type == NT_X86_XSTATE && set->n * set->size <= sizeof(area))
			vector_set = set;
	}
}

u64 nagi_address_of_vectors(const void *state)
{
	return ((const struct nagi_thread_state *)state)->vectors;
}

static bool is_in_call(const struct nagi_registers *registers)
{
	return registers->error == NAGI_CALL_BEGUN || registers->error == NAGI_CALL_FORWARDED;
}

long nagi_call_in_progress(struct nagi_thread_view thread)
{
	const struct nagi_registers *registers = thread.registers;

	return is_in_call(registers) ? (u32)registers->vector : -1L;
}

bool nagi_handler_ends_call(long number)
{
	return number == __NR_pause || number == __NR_rt_sigsuspend;
}

struct nagi_call_state nagi_own_call(const struct pt_regs *own)
{
	return (struct nagi_call_state){ (int)own->orig_ax, own->ax };
}

static bool suit_both_kernels(u64 fs_base, u64 gs_base)
{
	return fs_base < LWK_USER_LIMIT && gs_base < LWK_USER_LIMIT;
}

static void show_bases(struct task_struct *task, const struct nagi_thread_state *state)
{
	task->thread.fsbase = state->fs_base;
	task->thread.gsbase = state->gs_base;
	if (task == current)
		wrmsrq(MSR_FS_BASE, state->fs_base);
}

void nagi_show_registers(struct task_struct *task, struct nagi_thread_view thread,
			 enum nagi_moment moment, long result)
{
	const struct nagi_thread_state *state = thread.state;
	const struct nagi_registers *from = state->is_steered ? &state->steered : thread.registers;
	struct pt_regs *to = task_pt_regs(task);

	memcpy(to, from, GENERAL_BYTES);
	to->ip = from->rip;
	to->sp = from->rsp;
	to->flags = X86_EFLAGS_IF | X86_EFLAGS_FIXED | (from->rflags & NAGI_FLAGS_OF_A_PROGRAM);
	if (!state->is_steered) {
		if (state->has_own_trap_flag)
			to->flags &= ~X86_EFLAGS_TF;
		if (is_in_call(from))
			to->ax = result;
		else if (from->error != NAGI_CALL_ENDED)
			to->orig_ax = -1;
	}

	/* A program can give itself bases that Linux would refuse. */
	if (suit_both_kernels(state->fs_base, state->gs_base))
		show_bases(task, state);
}

static size_t shared_bytes(const struct nagi_thread_state *state)
{
	return min_t(size_t, state->vector_bytes, area_size());
}

/* The tiles' data is left out, for Linux has no room for it until the task itself has used it. */
bool nagi_show_vectors(struct task_struct *task, struct nagi_thread_view thread)
{
	const struct nagi_thread_state *state = thread.state;
	unsigned long flags;
	int err;

	if (!vector_set || !smp_load_acquire(&state->is_aside))
		return false;
	raw_spin_lock_irqsave(&area_lock, flags);
	memcpy(area.bytes, thread.vectors, shared_bytes(state));
	area.saved.header.xfeatures &= ~XFEATURE_MASK_XTILE_DATA;
	area.saved.header.xfeatures |= XFEATURE_MASK_FPSSE;
	err = vector_set->set(task, vector_set, 0, area_size(), area.bytes, NULL);
	raw_spin_unlock_irqrestore(&area_lock, flags);
	return !err;
}

/* Linux has checked all that could make XRSTOR fault. */
void nagi_take_vectors(struct task_struct *task, struct nagi_thread_view thread)
{
	struct nagi_thread_state *state = thread.state;
	struct xregs_state *kept = thread.vectors;
	unsigned long flags;

	raw_spin_lock_irqsave(&area_lock, flags);
	if (regset_get(task, vector_set, area_size(), area.bytes) == area_size()) {
		area.saved.header.xfeatures &= ~XFEATURE_MASK_XTILE_DATA;
		area.saved.header.xfeatures |= kept->header.xfeatures & XFEATURE_MASK_XTILE_DATA;
		memcpy(kept, area.bytes, shared_bytes(state));
	}
	raw_spin_unlock_irqrestore(&area_lock, flags);

	if (suit_both_kernels(state->fs_base, state->gs_base) &&
	    suit_both_kernels(task->thread.fsbase, task->thread.gsbase)) {
		WRITE_ONCE(state->fs_base, task->thread.fsbase);
		WRITE_ONCE(state->gs_base, task->thread.gsbase);
	}
	state->must_be_loaded = true;

	/* The proxy's own memory has the first key. */
	task->thread.pkru &= ~(PKRU_AD_BIT | PKRU_WD_BIT);
}

static bool take_work(struct task_struct *task, int bit)
{
	return test_and_clear_bit(bit, &task_thread_info(task)->syscall_work);
}

u32 nagi_take_wishes(struct task_struct *task)
{
	u32 wishes = 0;

	if (take_work(task, SYSCALL_WORK_BIT_SYSCALL_TRACE))
		wishes |= NAGI_SHOW_CALLS;
	if (take_work(task, SYSCALL_WORK_BIT_SYSCALL_EMU))
		wishes |= NAGI_SHOW_CALLS | NAGI_SKIP_CALLS;
	if (test_and_clear_tsk_thread_flag(task, TIF_SINGLESTEP))
		wishes |= NAGI_STEP;
	if (test_and_clear_tsk_thread_flag(task, TIF_FORCED_TF))
		task_pt_regs(task)->flags &= ~X86_EFLAGS_TF;
	take_work(task, SYSCALL_WORK_BIT_SYSCALL_EXIT_TRAP);
	clear_tsk_thread_flag(task, TIF_BLOCKSTEP);
	return wishes;
}

void nagi_steer(struct task_struct *task, struct nagi_thread_view thread, enum nagi_moment moment,
		long result)
{
	const struct nagi_registers *own = thread.registers;
	const struct pt_regs *from = task_pt_regs(task);
	struct nagi_thread_state *state = thread.state;
	struct nagi_registers *to = &state->steered;

	memcpy(to, from, GENERAL_BYTES);
	to->rax = result ?: from->ax;
	to->error = is_in_call(own) ? own->error : 0;
	to->rip = from->ip;
	to->rsp = from->sp;
	to->rflags = from->flags;
	smp_store_release(&state->is_steered, true);
}

void nagi_take_breakpoints(struct task_struct *task, struct nagi_thread_view thread)
{
	struct nagi_thread_state *state = thread.state;
	u64 control = 0;

	for (int index = 0; index < NAGI_BREAKPOINTS; index++) {
		const struct perf_event *point = task->thread.ptrace_bps[index];

		if (!point || point->attr.disabled || point->attr.bp_addr >= LWK_USER_LIMIT)
			continue;
		state->breakpoints[index] = point->attr.bp_addr;
		control |= DR_LOCAL_ENABLE << index * DR_ENABLE_SIZE;
		control |= (u64)((point->hw.info.len | point->hw.info.type) & 0xf)
			   << (DR_CONTROL_SHIFT + index * DR_CONTROL_SIZE);
	}
	state->debug_control = control;
}

/* The task has kept its own. */
void nagi_return_breakpoints(void)
{
}

void nagi_show_debug_status(struct nagi_thread_view thread)
{
	struct nagi_thread_state *state = thread.state;

	if (state->debug_status)
		current->thread.virtual_dr6 = state->debug_status;
	state->debug_status = 0;
}

void nagi_end_own_call(struct task_struct *task, long result)
{
	task_pt_regs(task)->orig_ax = -1;
	task_pt_regs(task)->ax = result;
}

void nagi_change_own_arguments(struct task_struct *task, const struct pt_regs *from)
{
	struct pt_regs *own = task_pt_regs(task);

	own->di = from->di;
	own->si = from->si;
	own->dx = from->dx;
	own->r10 = from->r10;
	own->r8 = from->r8;
	own->r9 = from->r9;
}

void nagi_save_own_vectors(void)
{
	kernel_fpu_begin();
	kernel_fpu_end();
}
