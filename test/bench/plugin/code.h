// What the plugins know of x86-64's instructions, and how they watch one.
#pragma once

#include "test/bench/marks.h"
#include "test/bench/plugin/qemu.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace bench {

using Bytes = std::span<const unsigned char>;

inline bool is_kernel(uint64_t address) { return address >> 63; }

inline Bytes bytes_of(const QemuInstruction* instruction)
{
    return {static_cast<const unsigned char*>(qemu_plugin_insn_data(instruction)),
            qemu_plugin_insn_size(instruction)};
}

inline bool is_mark(Bytes code, Mark mark)
{
    constexpr size_t opcode_size = sizeof mark_opcode;
    return code.size() == opcode_size + sizeof mark && memcmp(code.data(), mark_opcode, opcode_size) == 0 &&
           memcmp(code.data() + opcode_size, &mark, sizeof mark) == 0;
}

// MOVS, CMPS, STOS, LODS or SCAS, behind REP or REPNE. Prefixes are all that such an opcode follows.
inline bool is_repeat(Bytes code)
{
    const unsigned opcode = code.back();
    bool repeats = false;
    for (const unsigned prefix : code.first(code.size() - 1)) {
        if (prefix == 0xf2 || prefix == 0xf3)
            repeats = true;
        else if (prefix != 0x66 && (prefix & 0xf0) != 0x40)
            return false;
    }
    return repeats && ((opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf));
}

// Without the prefixes, but for LOCK. In 32-bit code a REX is an instruction of its own, and nothing is left.
inline Bytes from_opcode(Bytes code)
{
    const auto is_prefix = [](unsigned byte) {
        const bool is_segment = (byte & 0xe7) == 0x26 || byte == 0x64 || byte == 0x65;
        const bool is_rex = (byte & 0xf0) == 0x40;
        return is_segment || is_rex || byte == 0x66 || byte == 0x67 || byte == 0xf2 || byte == 0xf3;
    };
    return {std::ranges::find_if_not(code, is_prefix), code.end()};
}

// Behind LOCK, or an XCHG, which needs none.
inline bool is_locked(Bytes code)
{
    code = from_opcode(code);
    return !code.empty() && (code[0] == 0xf0 || code[0] == 0x86 || code[0] == 0x87);
}

inline bool is_call(Bytes code)
{
    code = from_opcode(code);
    return code.size() > 1 && (code[0] == 0xe8 || (code[0] == 0xff && (code[1] >> 3 & 7) == 2));
}

inline bool is_return(Bytes code)
{
    code = from_opcode(code);
    return !code.empty() && code[0] == 0xc3;
}

inline void watch_runs(QemuInstruction* instruction, QemuExecuted executed, uint64_t data = 0)
{
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, executed, qemu_reads_no_registers,
                                           reinterpret_cast<void*>(data));
}

// The callback's data is the instruction's address.
inline void watch_accesses(QemuInstruction* instruction, QemuAccessed accessed)
{
    qemu_plugin_register_vcpu_mem_cb(instruction, accessed, qemu_reads_no_registers, qemu_loads_and_stores,
                                     reinterpret_cast<void*>(qemu_plugin_insn_vaddr(instruction)));
}

} // namespace bench
