// What the plugins know of the guest's instructions, and how they watch one.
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

// Only the counter runs with such a guest. The other plugins are for cards, and so for x86-64.
inline bool guest_is_arm64 = false;

inline uint32_t last_word_of(Bytes code)
{
    uint32_t word = 0;
    memcpy(&word, code.last(sizeof word).data(), sizeof word);
    return word;
}

inline bool is_mark(Bytes code, Mark mark)
{
    constexpr uint32_t move_to_zero_register = 0xd280'001f;
    constexpr unsigned char long_nop[] = {0x0f, 0x1f, 0x80};
    if (guest_is_arm64)
        return last_word_of(code) == (move_to_zero_register | static_cast<uint16_t>(mark) << 5);
    return code.size() == sizeof long_nop + sizeof mark &&
           memcmp(code.data(), long_nop, sizeof long_nop) == 0 &&
           last_word_of(code) == static_cast<uint32_t>(mark);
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

// Whether the block may be a further round of what is one instruction to x86-64: a REP, or on arm64 a loop
// around DC ZVA, which zeroes a line. It is one if the block before has ended at the same instruction.
inline bool may_be_further_round(const QemuBlock* block)
{
    constexpr uint32_t zero_line = 0xd50b'7420, any_register = 31;
    if (!guest_is_arm64)
        return is_repeat(bytes_of(qemu_plugin_tb_get_insn(block, 0)));
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        if ((last_word_of(bytes_of(qemu_plugin_tb_get_insn(block, i))) & ~any_register) == zero_line)
            return true;
    }
    return false;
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
