// MOVS and STOS. A repeated one goes on in batches, and may stop after any, as it would for an interrupt.
#include "arch/x86_64/lwk/emulation/arithmetic.h"
#include "arch/x86_64/lwk/emulation/execution.h"

namespace nagi::arch {
namespace {

constexpr size_t batch_size = 512;
constexpr size_t most_at_once = 4 * page_size; // Interrupts wait meanwhile.

class StringStore {
public:
    explicit StringStore(Execution& execution)
        : execution_(execution), instruction_(execution.instruction), general_(execution.processor.general),
          size_(instruction_.opcode & 1 ? instruction_.operand_size() : 1),
          copies_(instruction_.opcode < 0xaa), goes_down_(execution.processor.flags & flag::backward)
    {
    }

    Result<void> run()
    {
        if (!instruction_.repeats())
            return store(1);
        const bool is_watched = execution_.processor.is_watched;
        for (size_t done = 0; left() != 0 && done < (is_watched ? 1 : most_at_once);) {
            const size_t count = is_watched ? 1 : next_batch();
            if (const Result<void> stored = store(count); !stored) {
                if (done == 0)
                    return stored;
                break;
            }
            general_[Rcx] = left() - count;
            done += count * size_;
        }
        if (left() != 0) {
            execution_.processor.rip -= instruction_.length;
            execution_.processor.flags |= flag::resume;
        }
        return {};
    }

private:
    uint64_t left() const { return instruction_.as_address(general_[Rcx]); }
    uint64_t to() const { return instruction_.as_address(general_[Rdi]); }
    uint64_t from() const { return raw(execution_.in_segment(general_[Rsi])); }

    size_t room_in_page(uint64_t address) const
    {
        const size_t offset = address % page_size;
        return offset + size_ > page_size ? 0 : goes_down_ ? offset + size_ : page_size - offset;
    }

    // It keeps to one page on each side, so that a fault falls on its first element. And it reads nothing
    // that it writes, even if a page is mapped twice.
    size_t next_batch() const
    {
        size_t bytes = std::min(batch_size, room_in_page(to()));
        if (copies_) {
            const size_t lead = (goes_down_ ? from() - to() : to() - from()) % page_size;
            bytes = std::min(
                {bytes, room_in_page(from()), room_in_page(general_[Rsi]), lead != 0 ? lead : bytes});
        }
        return std::clamp<uint64_t>(bytes / size_, 1, left());
    }

    Result<void> store(size_t count)
    {
        const size_t bytes = count * size_, below = goes_down_ ? bytes - size_ : 0;
        std::array<uint64_t, batch_size / 8> batch;
        if (copies_)
            TRY(execution_.memory.read(UserAddr{from() - below},
                                       std::as_writable_bytes(std::span(batch)).first(bytes)));
        else
            std::fill_n(batch.begin(), (bytes + 7) / 8, pattern());
        TRY(execution_.write(UserAddr{to() - below}, batch.data(), bytes));
        const uint64_t step = goes_down_ ? -bytes : bytes;
        general_[Rdi] = instruction_.as_address(general_[Rdi] + step);
        if (copies_)
            general_[Rsi] = instruction_.as_address(general_[Rsi] + step);
        return {};
    }

    uint64_t pattern() const
    {
        const uint64_t ones = ~uint64_t{0} >> (64 - 8 * size_);
        return (general_[Rax] & ones) * (~uint64_t{0} / ones);
    }

    Execution& execution_;
    const Instruction& instruction_;
    General& general_;
    const unsigned size_;
    const bool copies_, goes_down_;
};

} // namespace

Result<void> run_string_store(Execution& execution)
{
    const Instruction& instruction = execution.instruction;
    const unsigned pair = instruction.opcode & ~1U;
    if (instruction.encoding != Instruction::Legacy || instruction.map != Instruction::Plain ||
        (pair != 0xa4 && pair != 0xaa))
        return unknown_store;
    return StringStore(execution).run();
}

} // namespace nagi::arch
