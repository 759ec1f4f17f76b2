#include "arch/x86_64/lwk/umip.h"

#include <cstring>

#include "arch/x86_64/lwk/trapped_instruction.h"
#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

enum Secret : uint8_t { Sldt, Str, Sgdt, Sidt, Smsw };

// No LDT, Linux's selector of the task, two tables where none can be, and CR0.
constexpr std::array<uint64_t, 5> answers{0, 0x40, 0xffff'ffff'fffe'0000, 0xffff'ffff'ffff'0000, 0x8005'0033};

std::optional<Secret> secret_of(const Instruction& instruction)
{
    const unsigned variant = instruction.variant();
    if (instruction.encoding != Instruction::Legacy || instruction.map != Instruction::After0f ||
        instruction.is_locked)
        return std::nullopt;
    if (instruction.opcode == 0 && variant < 2)
        return variant == 0 ? Sldt : Str;
    if (instruction.opcode == 1 && variant < 2 && instruction.names_memory)
        return variant == 0 ? Sgdt : Sidt;
    return instruction.opcode == 1 && variant == 4 ? std::optional(Smsw) : std::nullopt;
}

} // namespace

std::optional<Exception> answer_secret_store(Registers& registers)
{
    const auto instruction = features.umip ? fetch_instruction(registers.instruction()) : std::nullopt;
    const auto secret = instruction ? secret_of(*instruction) : std::nullopt;
    if (!instruction || !secret)
        return std::nullopt;
    const uint64_t answer = answers[*secret], next = registers.rip + instruction->length;
    General general = general_registers(registers);
    if (instruction->names_memory) {
        // A table's address follows its limit, which is zero.
        const bool is_table = secret == Sgdt || secret == Sidt;
        const __uint128_t bytes = __uint128_t{answer} << (is_table ? 16 : 0);
        const UserAddr target{segment_base(*instruction) + instruction->offset(general, next)};
        if (!UserPtr<char>(target).write_bytes(&bytes, is_table ? 10 : 2))
            return Exception{Exception::Signal, {SIGSEGV, SEGV_MAPERR, target}};
    } else {
        std::memcpy(&general[instruction->base.value_or(0)], &answer, instruction->operand_size());
        set_general_registers(registers, general);
    }
    registers.rip = next;
    return Exception{};
}

} // namespace nagi::arch
