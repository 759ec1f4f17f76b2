/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a core from real mode to its parking page. Linux never runs it: restart.c copies it to a low page. */
#include <asm/processor-flags.h>

#define AT(label) (label - nagi_trampoline)

.section .rodata
.balign 16
.globl nagi_trampoline, nagi_trampoline_arguments

.code16
nagi_trampoline:
	cli
	mov %cs, %ax
	mov %ax, %ds
	mov AT(destination), %ebx
	lgdtl AT(segments)
	lidtl AT(gates)
	mov $X86_CR0_PE | X86_CR0_ET, %eax
	mov %eax, %cr0
	ljmpl *AT(destination)

/* A struct trampoline_arguments follows. */
.balign 8
nagi_trampoline_arguments:
destination = nagi_trampoline_arguments
segments = destination + 6
gates = segments + 6
