// The stores of SSE, AVX and AVX-512.
#include <cstring>

#include "arch/x86_64/lwk/emulation/execution.h"

namespace nagi::arch {
namespace {

using Vector = VectorUnit::Vector;
using enum Instruction::Selector;

int64_t signed_lane(const Vector& vector, unsigned lane, unsigned size)
{
    uint64_t value = 0;
    std::memcpy(&value, &vector[size_t{lane} * size], size);
    return static_cast<int64_t>(value << (64 - 8 * size)) >> (64 - 8 * size);
}

class VectorStore {
public:
    explicit VectorStore(Execution& execution)
        : execution_(execution), instruction_(execution.instruction), vectors_(execution.vectors),
          whole_(instruction_.vector_size), word_(instruction_.is_wide ? 8 : 4)
    {
    }

    Result<void> run()
    {
        if (instruction_.map == Instruction::Plain)
            return unknown_store;
        vectors_.take_registers();
        source_ = vectors_.vector(instruction_.reg);
        if (!instruction_.names_memory)
            return instruction_.map == Instruction::After0f && instruction_.opcode == 0xf7 && is(With66)
                       ? store_by_signs(execution_.in_segment(execution_.processor.general[Rdi]),
                                        instruction_.base.value_or(0), 1)
                       : unknown_store;
        switch (instruction_.map) {
        case Instruction::After0f:
            return move();
        case Instruction::After0f38:
            return instruction_.encoding == Instruction::Evex ? rearrange() : move_by_signs();
        case Instruction::After0f3a:
            return is(With66) ? extract() : unknown_store;
        default:
            return unknown_store;
        }
    }

private:
    bool is(Instruction::Selector selector) const { return instruction_.selector == selector; }
    uint64_t lanes() const
    {
        return instruction_.mask != 0 ? vectors_.mask(instruction_.mask) : ~uint64_t{0};
    }

    // Without a prefix, some of these opcodes are MMX's.
    Result<void> move()
    {
        switch (instruction_.opcode) {
        case 0x11: // MOVUPS, MOVSS and the like.
        case 0x29: // MOVAPS
        case 0x2b: // MOVNTPS
            return is(WithF3)   ? store_part(0, 4)
                   : is(WithF2) ? store_part(0, 8)
                                : store(source_, whole_, word_);
        case 0x13: // MOVLPS
            return store_part(0, 8);
        case 0x17: // MOVHPS
            return store_part(1, 8);
        case 0x7e: // MOVD
            return is(With66) ? store_part(0, word_) : unknown_store;
        case 0xd6: // MOVQ
            return is(With66) ? store_part(0, 8) : unknown_store;
        case 0x7f: // MOVDQU
        case 0xe7: // MOVNTDQ
            return is(None) ? unknown_store : store(source_, whole_, is(WithF2) ? word_ / 4 : word_);
        case 0x91: { // KMOV
            const unsigned size = (instruction_.is_wide ? 8 : 2) / (is(With66) ? 2 : 1);
            return execution_.store(execution_.target(), vectors_.mask(instruction_.variant()), size);
        }
        case 0xae: // STMXCSR
            return instruction_.variant() == 3 ? execution_.store(execution_.target(), vectors_.control(), 4)
                                               : unknown_store;
        default:
            return unknown_store;
        }
    }

    Result<void> extract()
    {
        const auto chosen = [&](unsigned size, unsigned of) {
            return instruction_.immediate & (of / size - 1);
        };
        const auto element = [&](unsigned size) { return store_part(chosen(size, 16), size); };
        const auto lane = [&](unsigned size) {
            return size < whole_ ? store_part(chosen(size, whole_), size, word_) : unknown_store;
        };
        switch (instruction_.opcode) {
        case 0x14:
            return element(1);
        case 0x15:
            return element(2);
        case 0x16:
            return element(word_);
        case 0x17:
            return element(4);
        case 0x19:
        case 0x39:
            return lane(16);
        case 0x1b:
        case 0x3b:
            return lane(32);
        default:
            return unknown_store;
        }
    }

    // VMASKMOVPS and the like.
    Result<void> move_by_signs()
    {
        const unsigned opcode = instruction_.opcode;
        if (opcode != 0x2e && opcode != 0x2f && opcode != 0x8e)
            return unknown_store;
        return store_by_signs(execution_.target(), instruction_.third, opcode == 0x2f ? 8 : word_);
    }

    Result<void> rearrange()
    {
        const unsigned opcode = instruction_.opcode;
        if (is(WithF3))
            return opcode >= 0x10 && opcode < 0x40 && opcode % 16 < 6 ? narrow() : unknown_store;
        if (!is(With66))
            return unknown_store;
        if (opcode == 0x63 || opcode == 0x8a || opcode == 0x8b)
            return compress(opcode == 0x63 ? word_ / 4 : word_);
        return (opcode & ~3U) == 0xa0 ? scatter(opcode & 1 ? 8 : 4) : unknown_store;
    }

    // VPMOVQB and the like: with a limit and no sign, with both, or with neither.
    Result<void> narrow()
    {
        constexpr std::array<std::pair<uint8_t, uint8_t>, 6> sizes{
            {{2, 1}, {4, 1}, {8, 1}, {4, 2}, {8, 2}, {8, 4}}};
        const auto [wide, slim] = sizes[instruction_.opcode % 16];
        const int64_t most = (int64_t{1} << 8 * slim) - 1;
        Vector result{};
        for (unsigned lane = 0; lane < whole_ / wide; lane++) {
            int64_t value = signed_lane(source_, lane, wide);
            if (instruction_.opcode < 0x20)
                value = std::min<uint64_t>(value, most);
            else if (instruction_.opcode < 0x30)
                value = std::clamp(value, ~(most / 2), most / 2);
            std::memcpy(&result[size_t{lane} * slim], &value, slim);
        }
        return store(result, whole_ / wide * slim, slim);
    }

    Result<void> compress(size_t element)
    {
        Vector result{};
        size_t size = 0;
        for (unsigned lane = 0; lane < whole_ / element; lane++) {
            if (lanes() >> lane & 1)
                std::memcpy(&result[std::exchange(size, size + element)], &source_[lane * element], element);
        }
        return execution_.write(execution_.target(element), result.data(), size);
    }

    // The mask keeps the lanes that are left, so that it can go on after a fault.
    Result<void> scatter(unsigned index_size)
    {
        const Processor& processor = execution_.processor;
        const Vector indices = vectors_.vector(instruction_.index.value_or(0));
        for (unsigned lane = 0; lane < whole_ / std::max(word_, index_size); lane++) {
            if (!(lanes() >> lane & 1))
                continue;
            const uint64_t offset = instruction_.offset_with_index(processor.general, processor.rip, word_,
                                                                   signed_lane(indices, lane, index_size));
            if (const auto stored =
                    execution_.write(execution_.in_segment(offset), &source_[size_t{lane} * word_], word_);
                !stored) {
                vectors_.keep_of_mask(instruction_.mask, ~uint64_t{0} << lane);
                return stored;
            }
        }
        vectors_.keep_of_mask(instruction_.mask, 0);
        return {};
    }

    Result<void> store_by_signs(UserAddr to, unsigned signs_register, unsigned element) const
    {
        const Vector signs = vectors_.vector(signs_register);
        uint64_t chosen = 0;
        for (unsigned lane = 0; lane < whole_ / element; lane++)
            chosen |= uint64_t{signed_lane(signs, lane, element) < 0} << lane;
        return store_lanes(to, std::span(source_).first(whole_), element, chosen);
    }

    Result<void> store_part(size_t number, unsigned size, unsigned element = 0) const
    {
        return store_lanes(execution_.target(size), std::span(source_).subspan(number * size, size),
                           element != 0 ? element : size, lanes());
    }

    Result<void> store(const Vector& vector, unsigned size, unsigned element) const
    {
        return store_lanes(execution_.target(size), std::span(vector).first(size), element, lanes());
    }

    Result<void> store_lanes(UserAddr to, std::span<const std::byte> bytes, unsigned element,
                             uint64_t lanes) const
    {
        uint64_t chosen = ProgramMemory::every_byte;
        for (unsigned index = 0; lanes != ~uint64_t{0} && index < bytes.size(); index++)
            chosen ^= (~lanes >> index / element & 1) << index;
        return execution_.memory.write(to, bytes, chosen);
    }

    Execution& execution_;
    const Instruction& instruction_;
    VectorUnit& vectors_;
    const unsigned whole_, word_;
    Vector source_{};
};

} // namespace

Result<void> run_vector_store(Execution& execution) { return VectorStore(execution).run(); }

} // namespace nagi::arch
