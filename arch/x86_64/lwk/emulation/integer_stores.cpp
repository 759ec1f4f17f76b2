// Moves, pushes, and the instructions that change a word in memory, with a lock or without.
#include <bit>
#include <cstring>

#include "arch/x86_64/lwk/emulation/arithmetic.h"
#include "arch/x86_64/lwk/emulation/execution.h"

namespace nagi::arch {
namespace {

using enum Operation;

uint64_t truncated(uint64_t value, unsigned size) { return value & ~uint64_t{0} >> (64 - 8 * size); }

// Linux's CPU can then finish at the first attempt, however busy the word is.
std::optional<AtomicOperation> as_one_step(const Calculation& calculation, uint64_t flags)
{
    const auto step = [&](nagi_atomic_step kind, uint64_t operand) {
        return AtomicOperation{kind, calculation.size, {truncated(operand, calculation.size), 0}};
    };
    const auto result_for = [&](uint64_t value) { return calculation.apply(value, flags); };
    switch (calculation.operation) {
    case Add:
    case Adc:
    case Sub:
    case Sbb:
    case Inc:
    case Dec:
        return step(NAGI_ATOMIC_ADD, result_for(0));
    case Or:
    case Bts:
        return step(NAGI_ATOMIC_OR, result_for(0));
    case And:
    case Btr:
        return step(NAGI_ATOMIC_AND, result_for(~uint64_t{0}));
    case Xor:
    case Not:
    case Btc:
        return step(NAGI_ATOMIC_XOR, result_for(0));
    case Xchg:
        return step(NAGI_ATOMIC_EXCHANGE, calculation.operand);
    default:
        return std::nullopt;
    }
}

class IntegerStore {
public:
    explicit IntegerStore(Execution& execution)
        : execution_(execution), instruction_(execution.instruction), general_(execution.processor.general),
          flags_(execution.processor.flags)
    {
    }

    Result<void> run()
    {
        if (instruction_.encoding != Instruction::Legacy)
            return unknown_store;
        if (instruction_.map == Instruction::Plain) {
            const Result<void> outcome = instruction_.names_memory ? run_plain() : unknown_store;
            return outcome.error() == unknown_store ? run_without_target() : outcome;
        }
        if (!instruction_.names_memory)
            return unknown_store;
        if (instruction_.map == Instruction::After0f)
            return run_escaped();
        const bool is_movbe = instruction_.map == Instruction::After0f38 && instruction_.opcode == 0xf1 &&
                              instruction_.selector != Instruction::WithF2;
        return is_movbe ? move(__builtin_bswap64(source(size())) >> (64 - 8 * size()), size())
                        : unknown_store;
    }

private:
    Result<void> run_plain()
    {
        const unsigned opcode = instruction_.opcode, variant = instruction_.variant(),
                       size = size_by_opcode();
        const uint64_t immediate = instruction_.immediate;
        if (opcode < 0x38 && opcode % 8 < 2)
            return change({Add + opcode / 8, size, source(size)});
        switch (opcode & ~1U) {
        case 0x80:
        case 0x82:
            return Add + variant == Cmp ? unknown_store : change({Add + variant, size, immediate});
        case 0x86:
            return change_and_fetch({Xchg, size, source(size)});
        case 0x88:
            return move(source(size), size);
        case 0x8e:
            return opcode == 0x8f && variant == 0 ? pop() : unknown_store;
        case 0xc0:
            return change({Rol + variant, size, 0, static_cast<uint8_t>(immediate)});
        case 0xc6:
            return variant == 0 ? move(immediate, size) : unknown_store;
        case 0xd0:
            return change({Rol + variant, size, 0, 1});
        case 0xd2:
            return change({Rol + variant, size, 0, static_cast<uint8_t>(general_[Rcx])});
        case 0xf6:
            return variant == 2 || variant == 3 ? change({Inc + variant, size}) : unknown_store;
        case 0xfe:
            return variant < 2 ? change({Inc + variant, size}) : unknown_store;
        default:
            return unknown_store;
        }
    }

    // These write elsewhere than to their operand.
    Result<void> run_without_target()
    {
        const unsigned opcode = instruction_.opcode;
        if ((opcode & ~7U) == 0x50)
            return push(general_[instruction_.reg], stack_size());
        switch (opcode) {
        case 0x68:
        case 0x6a:
            return push(instruction_.immediate, stack_size());
        case 0x9c:
            return push(flags_, stack_size());
        case 0xa2:
        case 0xa3:
            return execution_.store(execution_.in_segment(instruction_.immediate), general_[Rax],
                                    size_by_opcode());
        case 0xe8:
            return call(execution_.processor.rip + instruction_.immediate);
        case 0xff:
            if (instruction_.variant() == 2)
                return call(TRY(operand(8)));
            return instruction_.variant() == 6 ? push(TRY(operand(stack_size())), stack_size())
                                               : unknown_store;
        default:
            return unknown_store;
        }
    }

    Result<void> run_escaped()
    {
        const unsigned opcode = instruction_.opcode, variant = instruction_.variant();
        if ((opcode & 0xf0) == 0x90)
            return move(holds(opcode, flags_), 1);
        switch (opcode) {
        case 0xa4:
        case 0xa5:
        case 0xac:
        case 0xad: {
            const uint8_t count = opcode & 1 ? general_[Rcx] : instruction_.immediate;
            return change({opcode & 8 ? Shrd : Shld, size(), source(size()), count});
        }
        case 0xab:
        case 0xb3:
        case 0xbb:
            return change_distant_bit(Bt + (opcode >> 3 & 3));
        case 0xba:
            return variant > 4
                       ? change({Bt + variant % 4, size(), static_cast<uint64_t>(instruction_.immediate)})
                       : unknown_store;
        case 0xb0:
        case 0xb1:
            return compare_and_exchange(size_by_opcode());
        case 0xc0:
        case 0xc1:
            return change_and_fetch({Add, size_by_opcode(), source(size_by_opcode())});
        case 0xc3:
            return move(source(size()), size());
        case 0xc7:
            return variant == 1 ? compare_and_exchange_pair() : unknown_store;
        default:
            return unknown_store;
        }
    }

    unsigned size() const { return instruction_.operand_size(); }
    unsigned size_by_opcode() const { return instruction_.opcode & 1 ? size() : 1; }
    unsigned stack_size() const { return size() == 2 ? 2 : 8; }

    // Without REX, the second four byte registers are AH to BH.
    std::byte* place_of(unsigned number, unsigned size) const
    {
        const bool is_high = size == 1 && !instruction_.has_rex && number >= 4;
        return reinterpret_cast<std::byte*>(&general_[is_high ? number - 4 : number]) + is_high;
    }

    uint64_t get(unsigned number, unsigned size) const
    {
        uint64_t value = 0;
        std::memcpy(&value, place_of(number, size), size);
        return value;
    }

    void set(unsigned number, unsigned size, uint64_t value)
    {
        value = truncated(value, size);
        std::memcpy(place_of(number, size), &value, size == 4 ? 8 : size);
    }

    uint64_t source(unsigned size) const { return get(instruction_.reg, size); }

    Result<uint64_t> operand(unsigned size) const
    {
        return instruction_.names_memory ? execution_.load(execution_.target(), size)
                                         : Result<uint64_t>(get(instruction_.base.value_or(0), size));
    }

    Result<void> move(uint64_t value, unsigned size) const
    {
        return execution_.store(execution_.target(), value, size);
    }

    Result<void> push(uint64_t value, unsigned size)
    {
        general_[Rsp] -= size;
        return execution_.store(UserAddr{general_[Rsp]}, value, size);
    }

    Result<void> pop()
    {
        const uint64_t value = TRY(execution_.load(UserAddr{general_[Rsp]}, stack_size()));
        general_[Rsp] += stack_size();
        return move(value, stack_size());
    }

    // Intel and AMD disagree on a call of 16 bits.
    Result<void> call(uint64_t function)
    {
        return size() == 2 ? unknown_store : push(std::exchange(execution_.processor.rip, function), 8);
    }

    // Gives what was there.
    Result<uint64_t> change_at(UserAddr word, const Calculation& calculation)
    {
        const bool is_atomic = instruction_.is_locked || calculation.operation == Xchg;
        if (const auto step = is_atomic ? as_one_step(calculation, flags_) : std::nullopt) {
            const uint64_t old = TRY(execution_.memory.operate(word, *step)).low;
            calculation.apply(old, flags_);
            return old;
        }
        const uint64_t old = TRY(execution_.load(word, calculation.size)),
                       result = calculation.apply(old, flags_);
        if (!is_atomic)
            TRY(execution_.store(word, result, calculation.size));
        else if (TRY(exchange_if(word, calculation.size, {old, 0}, {result, 0})).low != old)
            return Errno::Again;
        return old;
    }

    Result<void> change(const Calculation& calculation)
    {
        return change_at(execution_.target(), calculation).error();
    }

    Result<void> change_and_fetch(const Calculation& calculation)
    {
        set(instruction_.reg, calculation.size, TRY(change_at(execution_.target(), calculation)));
        return {};
    }

    // The bit's number has a sign, and may lead out of the operand.
    Result<void> change_distant_bit(Operation operation)
    {
        const unsigned bits = 8 * size();
        const int64_t number = static_cast<int64_t>(source(size()) << (64 - bits)) >> (64 - bits);
        const uint64_t distance = static_cast<uint64_t>(number >> std::countr_zero(bits)) * size();
        const UserAddr word = execution_.in_segment(execution_.offset() + distance);
        return change_at(word, {operation, size(), source(size())}).error();
    }

    // Gives what was there. As the processor does, it writes that back if it was not the expected value.
    Result<nagi_atomic_word> exchange_if(UserAddr word, unsigned size, nagi_atomic_word expected,
                                         nagi_atomic_word wanted) const
    {
        if (instruction_.is_locked)
            return execution_.memory.operate(word, {NAGI_ATOMIC_COMPARE_EXCHANGE, size, wanted, expected});
        nagi_atomic_word old{};
        TRY(execution_.memory.read(word, std::as_writable_bytes(std::span(&old, 1)).first(size)));
        TRY(execution_.write(word, old.low == expected.low && old.high == expected.high ? &wanted : &old,
                             size));
        return old;
    }

    Result<void> compare_and_exchange(unsigned size)
    {
        const uint64_t expected = get(Rax, size);
        const uint64_t old =
            TRY(exchange_if(execution_.target(), size, {expected, 0}, {source(size), 0})).low;
        Calculation{Cmp, size, old}.apply(expected, flags_);
        if (old != expected)
            set(Rax, size, old);
        return {};
    }

    Result<void> compare_and_exchange_pair()
    {
        const bool is_wide = instruction_.is_wide;
        const auto pair = [&](unsigned low, unsigned high) {
            return is_wide ? nagi_atomic_word{general_[low], general_[high]}
                           : nagi_atomic_word{get(low, 4) | general_[high] << 32, 0};
        };
        const nagi_atomic_word expected = pair(Rax, Rdx);
        const nagi_atomic_word old =
            TRY(exchange_if(execution_.target(), is_wide ? 16 : 8, expected, pair(Rbx, Rcx)));
        flags_ |= flag::zero;
        if (old.low != expected.low || old.high != expected.high) {
            flags_ &= ~flag::zero;
            set(Rax, is_wide ? 8 : 4, old.low);
            general_[Rdx] = is_wide ? old.high : old.low >> 32;
        }
        return {};
    }

    Execution& execution_;
    const Instruction& instruction_;
    General& general_;
    uint64_t& flags_;
};

} // namespace

Result<void> run_integer_store(Execution& execution) { return IntegerStore(execution).run(); }

} // namespace nagi::arch
