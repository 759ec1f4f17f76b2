// How the warden and the cores come into the stub, and the tables that they share.

#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT_FLAGS (1 << 1 | 1 << 16) // It wants the size of memory, and gives its own addresses.

#define CODE 0x10
#define DATA 0x18
#define TABLE 0x03    // Present and writable.
#define LARGE 0x83
#define UNCACHED 0x18
#define END_OF_INTERRUPT 0xfee000b0
#define CORE_STACK_SHIFT 6 // Enough for the frame of an NMI.

.macro enter_long_mode target
    mov $1 << 5 | 1 << 6, %eax // PAE and machine checks.
    mov %eax, %cr4
    mov $root_table, %eax
    mov %eax, %cr3
    mov $0xc0000080, %ecx
    rdmsr
    or $1 << 8 | 1 << 11, %eax // Long mode and no-execute.
    wrmsr
    mov $0x80010031, %eax // Paging and protection, with the caches on.
    mov %eax, %cr0
    ljmpl $CODE, $\target
.endm

.macro load_segments
    mov $DATA, %eax
    .irp name, ds, es, ss
    mov %eax, %\name
    .endr
    lidt gates_pointer
.endm

.section .header, "a"
header:
    .long MULTIBOOT_MAGIC, MULTIBOOT_FLAGS, -(MULTIBOOT_MAGIC + MULTIBOOT_FLAGS)
    .long header, stub_start, file_end, stub_end, warden_entry

.text
.globl warden_entry, trampoline, trampoline_end, on_wake_up, on_nothing

.code32
warden_entry:
    lgdt segments_pointer
    enter_long_mode warden_arrives

// It is copied to a low page, where a core starts after each reset.
.code16
trampoline:
    lgdtl %cs:segments_pointer - trampoline
    enter_long_mode core_arrives
segments_pointer:
    .word segments_end - segments - 1
    .long segments
trampoline_end:

.code64
warden_arrives:
    load_segments
    mov $warden_stack_top, %esp
    mov %ebx, %edi
    cld
    call run_warden

core_arrives:
    mov $1, %eax
    cpuid
    shr $24, %ebx
    lea 1(%rbx), %esp
    shl $CORE_STACK_SHIFT, %esp
    add $core_stacks, %esp
    load_segments
    mov errand, %rax
    mov errand + 8, %rdi
    mov errand + 16, %rsi
    movb $1, has_arrived(%rbx)
    test %rax, %rax
    jz 1f
    jmp *%rax
1:  hlt
    jmp 1b

on_wake_up:
    push %rax
    mov $END_OF_INTERRUPT, %eax
    movl $0, (%rax)
    pop %rax
on_nothing:
    iretq

.data
.globl image_directory, window_directory
.balign 8
segments:
    .quad 0, 0, 0x00af9b000000ffff, 0x00cf93000000ffff
segments_end:
gates_pointer:
    .word 256 * 16 - 1
    .quad gates

// The first 4 GiB are at 0 and at NAGI_DIRECT_MAP, and the window on Linux's memory follows them.
.balign 4096
root_table:
    .quad low_table + TABLE
    .fill 255, 8, 0
    .quad low_table + TABLE
    .fill 254, 8, 0
    .quad image_table + TABLE
low_table:
    .irp gigabyte, 0, 1, 2, 3
    .quad low_directories + \gigabyte * 4096 + TABLE
    .endr
    .quad window_directory + TABLE
    .fill 507, 8, 0
image_table:
    .fill 510, 8, 0
    .quad image_directory + TABLE, 0
low_directories:
    address = 0
    .rept 3 * 512
    .quad address + LARGE
    address = address + (1 << 21)
    .endr
    .rept 512 // The devices.
    .quad address + LARGE + UNCACHED
    address = address + (1 << 21)
    .endr

.bss
.balign 4096
image_directory:
    .skip 4096
window_directory:
    .skip 4096
core_stacks:
    .skip 256 << CORE_STACK_SHIFT
    .skip 8192
warden_stack_top:

.section .note.GNU-stack, "", @progbits
