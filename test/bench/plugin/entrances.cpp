#include "test/bench/plugin/entrances.h"

#include "test/bench/plugin/code.h"

#include <iterator>

namespace bench::entrances {
namespace {

constexpr uint64_t modules_start = 0xffff'ffff'c000'0000;
constexpr uint64_t stack_size = 16384;
constexpr unsigned most_cpus = 256;

struct Entrance {
    uint64_t code;
    uint64_t return_slot; // Where on the stack its return address lies.
};

// One CPU at a time uses a stack, so neither needs a lock.
Entrance by_stack[1 << 16];
uint64_t stack_pointers[most_cpus]; // As of the last CALL or RET.

Entrance& entrance_of(unsigned cpu)
{
    return by_stack[stack_pointers[cpu] / stack_size % std::size(by_stack)];
}

void called(unsigned cpu, QemuAccess access, uint64_t address, void*)
{
    if (qemu_plugin_mem_is_store(access))
        stack_pointers[cpu] = address;
}

void returned(unsigned cpu, QemuAccess, uint64_t address, void*)
{
    stack_pointers[cpu] = address + sizeof address;
    if (Entrance& entrance = entrance_of(cpu); address >= entrance.return_slot)
        entrance = {};
}

void ran_in_module(unsigned cpu, void* code)
{
    if (Entrance& entrance = entrance_of(cpu); entrance.code == 0)
        entrance = {reinterpret_cast<uint64_t>(code), stack_pointers[cpu]};
}

} // namespace

// A CALL or a RET always ends its block.
void watch(QemuBlock* block)
{
    const uint64_t address = qemu_plugin_tb_vaddr(block);
    if (!is_kernel(address))
        return;
    if (address >= modules_start)
        watch_runs(qemu_plugin_tb_get_insn(block, 0), ran_in_module, address);
    QemuInstruction* const last = qemu_plugin_tb_get_insn(block, qemu_plugin_tb_n_insns(block) - 1);
    if (is_call(bytes_of(last)))
        watch_accesses(last, called);
    else if (is_return(bytes_of(last)))
        watch_accesses(last, returned);
}

uint64_t of(unsigned cpu) { return entrance_of(cpu).code; }

} // namespace bench::entrances
