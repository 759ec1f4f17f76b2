#include "arch/x86_64/lwk/umip.h"

#include <cstring>

#include "arch/x86_64/lwk/store_decoder.h"
#include "kernel/hal/user.h"

namespace nagi::arch {
namespace {

constexpr std::array<__u64 nagi_registers::*, 16> by_number{
    &Registers::rax, &Registers::rcx, &Registers::rdx, &Registers::rbx, &Registers::rsp, &Registers::rbp,
    &Registers::rsi, &Registers::rdi, &Registers::r8,  &Registers::r9,  &Registers::r10, &Registers::r11,
    &Registers::r12, &Registers::r13, &Registers::r14, &Registers::r15};

// By kind: no LDT, Linux's selector of the task, two tables where none can be, and CR0.
constexpr std::array<uint64_t, 5> answers{0, 0x40, 0xffff'ffff'fffe'0000, 0xffff'ffff'ffff'0000, 0x8005'0033};

std::optional<SecretStore> decode(const Registers& registers)
{
    std::array<uint8_t, 15> code;
    size_t size = 0;
    while (size < code.size() &&
           (UserPtr<const uint8_t>(registers.instruction()) + size).read_bytes(&code[size], 1))
        size++;
    StoreDecoder::General general;
    std::ranges::transform(by_number, general.begin(), [&](auto field) { return registers.*field; });
    return StoreDecoder(std::span(code).first(size), general, registers.rip).decode();
}

UserAddr target_of(const SecretStore& store)
{
    if (store.segment == SecretStore::Flat)
        return UserAddr{store.offset};
    return UserAddr{store.offset +
                    read_msr(store.segment == SecretStore::Fs ? msr::fs_base : msr::other_gs_base)};
}

} // namespace

std::optional<Exception> answer_secret_store(Registers& registers)
{
    const auto store = features.umip ? decode(registers) : std::nullopt;
    if (!store)
        return std::nullopt;
    const uint64_t answer = answers[store->kind];
    if (store->target_register) {
        std::memcpy(&(registers.*by_number[*store->target_register]), &answer, store->operand_size);
    } else {
        // A table's address follows its limit, which is zero.
        const bool is_table = store->kind == SecretStore::Sgdt || store->kind == SecretStore::Sidt;
        const __uint128_t bytes = __uint128_t{answer} << (is_table ? 16 : 0);
        const UserAddr target = target_of(*store);
        if (!UserPtr<char>(target).write_bytes(&bytes, is_table ? 10 : 2))
            return Exception{Exception::Signal, {SIGSEGV, SEGV_MAPERR, target}};
    }
    registers.rip += store->length;
    return Exception{};
}

} // namespace nagi::arch
