// Brings a core from its parking page's state to the LWK's.
#include "kernel/hal/processor.h"

#include "arch/x86_64/lwk/across.h"
#include "arch/x86_64/lwk/apic.h"
#include "arch/x86_64/lwk/cpuid_leaf.h"
#include "arch/x86_64/lwk/kernel_map.h"
#include "kernel/hal/context.h"
#include "kernel/hal/entry.h"
#include "kernel/hal/log.h"

extern "C" {
extern const char system_call_entry[], trap_entries[], early_nmi[], early_machine_check[];
bool has_smap; // For the entry code.
}

namespace nagi::arch {

Features features;

namespace {

// The selectors are Linux's, since programs can read them.
constexpr uint16_t kernel_code = 0x10, kernel_data = 0x18, task_selector = 0x40;

constexpr uint64_t code_descriptor = 0x00af'9b00'0000'ffff, data_descriptor = 0x00cf'9300'0000'ffff;

constexpr size_t trap_entry_size = 16;

// These can strike before the entry code has a stack, so each has its own.
constexpr std::array<uint8_t, 4> traps_with_stacks{1, 2, 8, 18};
constexpr size_t stack_size = 8 << 10, stack_stride = 16 << 10, stacks_per_cpu = 1 + traps_with_stacks.size();

struct Gate {
    uint64_t low, high;
};
std::array<Gate, 256> gates;

struct [[gnu::packed]] TablePointer {
    uint16_t limit;
    const void* base;
};

Gate gate_to(const char* handler, uint64_t stack = 0, bool is_for_programs = false)
{
    const auto entry = reinterpret_cast<uint64_t>(handler);
    const uint64_t type = is_for_programs ? 0xee : 0x8e;
    return {(entry & 0xffff) | kernel_code << 16 | stack << 32 | type << 40 | entry >> 16 << 48, entry >> 32};
}

void build_gates()
{
    for (size_t vector = 0; vector < gates.size(); vector++) {
        const auto* const own_stack = std::find(traps_with_stacks.begin(), traps_with_stacks.end(), vector);
        const uint64_t stack =
            own_stack == traps_with_stacks.end() ? 0 : own_stack - traps_with_stacks.begin() + 1;
        gates[vector] = gate_to(trap_entries + vector * trap_entry_size, stack, vector == 3 || vector == 4);
    }
}

// The first core can take seconds to set up, and a machine check with no handler resets the machine.
void load_early_descriptors()
{
    static constexpr std::array<uint64_t, 4> early_segments{0, 0, code_descriptor, data_descriptor};
    static std::array<Gate, 19> early_gates;
    early_gates[2] = gate_to(early_nmi);
    early_gates[18] = gate_to(early_machine_check);
    const TablePointer segments{sizeof early_segments - 1, early_segments.data()};
    const TablePointer traps{sizeof early_gates - 1, early_gates.data()};
    asm volatile("lgdt %0; lidt %1" : : "m"(segments), "m"(traps) : "memory");
}

uint64_t cpu_and_node(const CpuState& cpu) { return cpu.record->node << node_shift | cpu.record->cpu; }

void load_descriptors(CpuState& cpu)
{
    const auto task = reinterpret_cast<uint64_t>(&cpu.task_state);
    const uint64_t number = cpu_and_node(cpu);
    auto& table = cpu.descriptors;
    table[kernel_code / 8] = code_descriptor;
    table[kernel_data / 8] = data_descriptor;
    table[user_data / 8] = 0x00cf'f300'0000'ffff;
    table[user_code / 8] = 0x00af'fb00'0000'ffff;
    table[task_selector / 8] =
        (sizeof(TaskState) - 1) | (task & 0xff'ffff) << 16 | 0x89ULL << 40 | task >> 24 << 56;
    table[task_selector / 8 + 1] = task >> 32;
    table[cpu_number_selector / 8] = 0x0040'f500'0000'0000 | (number & 0xffff) | (number >> 16 & 0xf) << 48;
    cpu.task_state.io_map = sizeof(TaskState); // Past the end: no port is allowed.

    const TablePointer segments{sizeof table - 1, table.data()};
    const TablePointer traps{sizeof gates - 1, gates.data()};
    asm volatile("lgdt %0\n"
                 "pushq %2; pushq $1f; lretq\n"
                 "1: mov %w3, %%ss; ltr %w4; lldt %w5; lidt %1\n"
                 "mov %w5, %%ds; mov %w5, %%es; mov %w5, %%fs; mov %w5, %%gs"
                 :
                 : "m"(segments), "m"(traps), "i"(kernel_code), "r"(kernel_data), "r"(task_selector), "r"(0)
                 : "memory");
    write_msr(msr::gs_base, reinterpret_cast<uint64_t>(&cpu));
}

void enable_features()
{
    // Protection, FPU monitor and errors, write protection, alignment checks, paging. Caches are on.
    constexpr uint64_t cr0 = 0x8005'0033;
    // PAE, machine checks, global pages, FXSAVE, SIMD exceptions, XSAVE.
    uint64_t cr4 = 1 << 5 | 1 << 6 | 1 << 7 | 1 << 9 | 1 << 10 | 1 << 18;
    cr4 |= uint64_t{features.umip} << 11 | uint64_t{features.base_instructions} << 16 |
           uint64_t{features.tagged_tlb} << 17 | uint64_t{features.smep} << 20 |
           uint64_t{features.smap} << 21 | uint64_t{features.keys} << 22;
    asm volatile("mov %0, %%cr0; mov %1, %%cr4" : : "r"(cr0), "r"(cr4) : "memory");
    asm volatile("xsetbv"
                 :
                 : "c"(0), "a"(static_cast<uint32_t>(features.vector_state)),
                   "d"(features.vector_state >> 32));
    trap_tiles();
}

void set_model_registers(const CpuState& cpu)
{
    constexpr uint32_t sysenter_code = 0x174, pat = 0x277, efer = 0xc000'0080, star = 0xc000'0081,
                       lstar = 0xc000'0082, flag_mask = 0xc000'0084, tsc_aux = 0xc000'0103;
    constexpr uint64_t system_calls = 1, no_execute = 1 << 11;
    write_msr(efer, read_msr(efer) | system_calls | no_execute);
    write_msr(star, uint64_t{user_data - 8} << 48 | uint64_t{kernel_code} << 32);
    write_msr(lstar, reinterpret_cast<uint64_t>(system_call_entry));
    write_msr(flag_mask, 0x25'7fd5); // Every flag that a program can set, and interrupts.
    write_msr(sysenter_code, 0);     // It would still lead into Linux.
    write_msr(pat, boot_record->machine.pat);
    if (features.rdtscp)
        write_msr(tsc_aux, cpu_and_node(cpu));
}

} // namespace

void probe_cpu()
{
    const Leaf basic(1), structured(7), extended(0x8000'0001);
    if (!(basic.ecx & bit_XSAVE))
        panic("this CPU has no XSAVE");
    const bool is_virtual = (basic.ecx & 1U << 31) != 0;
    features = {
        .gigabyte_pages = (extended.edx & 1 << 26) != 0,
        .base_instructions = (structured.ebx & bit_FSGSBASE) != 0,
        .deadline_timer = (basic.ecx & 1 << 24) != 0,
        .xsaveopt = (Leaf(0xd, 1).eax & bit_XSAVEOPT) != 0,
        .smep = (structured.ebx & 1 << 7) != 0,
        .smap = (structured.ebx & 1 << 20) != 0,
        .umip = (structured.ecx & 1 << 2) != 0,
        .rdtscp = (extended.edx & 1 << 27) != 0,
        .tagged_tlb = boot_record->machine.tagged_tlb != 0,
        // A virtual machine's MWAIT may return at once.
        .monitor = (basic.ecx & 1 << 3) != 0 && !is_virtual,
        .keys = (boot_record->machine.xsave_features & key_state) != 0,
        .is_virtual = is_virtual,
        .vector_state = boot_record->machine.xsave_features,
        .vector_state_size = 0,
        .size_without_tiles = 0,
        .key_rights_offset = Leaf(0xd, std::countr_zero(key_state)).ebx,
    };
    features.vector_state_size = vector_state_size(features.vector_state);
    features.size_without_tiles = vector_state_size(features.vector_state & ~tile_data);
    vector_layout = VectorLayout::probe(features.vector_state);
    has_smap = features.smap;
    build_gates();
}

void log_features()
{
    const auto name = [](bool present, std::string_view word) { return present ? word : ""; };
    log("using:", name(boot_record->machine.apic_base == 0, " x2apic"),
        name(features.deadline_timer, " tsc-deadline"), name(features.gigabyte_pages, " 1g-pages"),
        name(features.base_instructions, " fsgsbase"), name(features.xsaveopt, " xsaveopt"),
        name(features.smep, " smep"), name(features.smap, " smap"), name(features.umip, " umip"),
        name(features.tagged_tlb, " pcid"), name(features.monitor, " mwait"), name(features.keys, " pku"),
        " xcr0=", Hex{features.vector_state});
}

void allocate_cpu(CpuState& cpu, unsigned index)
{
    const auto stack = [&](size_t number, size_t size) {
        const uint64_t top = stacks_base + (index * stacks_per_cpu + number + 1) * stack_stride;
        back_kernel_range(top - size, size, cpu.record->node);
        return top;
    };
    cpu.idle_stack = stack(0, KernelStack::size);
    for (size_t number = 0; number < traps_with_stacks.size(); number++) {
        // GS cannot be trusted on these stacks, so the word above each names the core.
        const uint64_t top = stack(1 + number, stack_size) - 16;
        *reinterpret_cast<CpuState**>(top) = &cpu;
        __builtin_memcpy(reinterpret_cast<char*>(&cpu.task_state) + offsetof(TaskState, interrupt_stacks) +
                             8 * number,
                         &top, sizeof top);
    }
}

bool has_own_state() { return read_msr(msr::gs_base) >= NAGI_DIRECT_MAP; }

void clear_spare_stacks()
{
    const CpuState& cpu = this_cpu();
    for (size_t number = 1; number <= traps_with_stacks.size(); number++)
        zero_pages(reinterpret_cast<void*>(cpu.idle_stack + number * stack_stride - stack_size),
                   stack_size - 16);

    uint64_t pointer;
    asm volatile("mov %%rsp, %0" : "=r"(pointer));
    const uint64_t bottom = cpu.idle_stack - KernelStack::size;
    if (bottom < pointer && pointer <= cpu.idle_stack)
        zero_pages(reinterpret_cast<void*>(bottom), pointer - bottom);
}

extern "C" [[noreturn]] void enter_kernel(PhysAddr record, unsigned index)
{
    load_early_descriptors();
    CpuState& core = entry::prepare_core(record, index);
    load_page_table(kernel_root());
    load_descriptors(core);
    enable_features();
    set_model_registers(core);
    enable_apic();
    asm volatile("mov %0, %%rsp; call *%1"
                 :
                 : "r"(core.idle_stack), "r"(&entry::start_core), "D"(&core)
                 : "memory");
    __builtin_unreachable();
}

} // namespace nagi::arch
