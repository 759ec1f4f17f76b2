// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/processor.h"

#include <asm/arch_timer.h>

#include "arch/arm64/registers.h"

u64 nagi_cycles(void)
{
	return __arch_counter_get_cntvct();
}

u32 nagi_cycles_khz(void)
{
	return DIV_ROUND_CLOSEST(arch_timer_get_cntfrq(), 1000);
}

bool nagi_counts_cycles(const struct clocksource *source)
{
	return source->vdso_clock_mode == VDSO_CLOCKMODE_ARCHTIMER ||
	       source->vdso_clock_mode == VDSO_CLOCKMODE_ARCHTIMER_NOCOMPAT;
}

bool nagi_calls_are_watched(void)
{
	return test_syscall_work(SECCOMP) || test_syscall_work(SYSCALL_TRACE) ||
	       test_syscall_work(SYSCALL_EMU) || test_syscall_work(SYSCALL_AUDIT) ||
	       test_syscall_work(SYSCALL_TRACEPOINT);
}

/* The LWK offers no protection keys, so all memory has the first, which allows everything. */
void nagi_set_key_rights(u32 rights)
{
}

vm_flags_t nagi_flags_for_key(unsigned int key)
{
	return 0;
}

unsigned int nagi_key_of(const struct vm_area_struct *vma)
{
	return 0;
}

void nagi_note_place(struct nagi_wait_sample *sample, const void *registers)
{
	const struct nagi_registers *from = registers;

	/* DWARF numbers x0 to x30, and then the stack pointer. */
	sample->register_count = offsetof(struct nagi_registers, pc) / sizeof(u64);
	memcpy(sample->registers, from, offsetof(struct nagi_registers, pc));
	sample->instruction = from->pc;
	sample->stack_pointer = from->sp;
	sample->call = from->syndrome == NAGI_CALL_FORWARDED ? from->call : NAGI_NO_CALL;
}
