#include "arch/x86_64/lwk/trapped_instruction.h"

#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

constexpr std::array<__u64 nagi_registers::*, 16> by_number{
    &Registers::rax, &Registers::rcx, &Registers::rdx, &Registers::rbx, &Registers::rsp, &Registers::rbp,
    &Registers::rsi, &Registers::rdi, &Registers::r8,  &Registers::r9,  &Registers::r10, &Registers::r11,
    &Registers::r12, &Registers::r13, &Registers::r14, &Registers::r15};

// A protection key does not keep code from running.
bool read_code(UserAddr from, std::span<uint8_t> to)
{
    const UserPtr<const uint8_t> code(from);
    if (code.read_bytes(to.data(), to.size()))
        return true;
    const uint32_t keys = key_rights();
    set_key_rights(0);
    const Result<void> outcome = code.read_bytes(to.data(), to.size());
    set_key_rights(keys);
    return static_cast<bool>(outcome);
}

} // namespace

// The next page is touched only if the instruction reaches into it.
std::optional<Instruction> fetch_instruction(UserAddr address)
{
    std::array<uint8_t, Instruction::longest> code;
    const auto near = std::span(code).first(std::min(code.size(), page_size - raw(address) % page_size));
    if (!read_code(address, near))
        return std::nullopt;
    if (const auto found = Instruction::decode(near))
        return found;
    return read_code(address + near.size(), std::span(code).subspan(near.size())) ? Instruction::decode(code)
                                                                                  : std::nullopt;
}

General general_registers(const Registers& registers)
{
    General general;
    std::ranges::transform(by_number, general.begin(), [&](auto field) { return registers.*field; });
    return general;
}

void set_general_registers(Registers& registers, const General& general)
{
    for (size_t number = 0; number < general.size(); number++)
        registers.*by_number[number] = general[number];
}

uint64_t segment_base(const Instruction& instruction)
{
    if (instruction.segment == Instruction::Flat)
        return 0;
    return instruction.segment == Instruction::Fs ? read_thread_pointer() : read_msr(msr::other_gs_base);
}

} // namespace nagi::arch
