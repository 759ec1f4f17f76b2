// Classic BPF, as seccomp has it. Linux has checked the program, but only a proxy says so.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace nagi::bpf {

inline bool reads_instruction_pointer(const sock_filter& step)
{
    return step.code == (BPF_LD | BPF_W | BPF_ABS) &&
           step.k - offsetof(seccomp_data, instruction_pointer) < sizeof(uint64_t);
}

class Machine {
public:
    explicit Machine(const seccomp_data& call) : words_(std::bit_cast<decltype(words_)>(call)) {}

    // Gives 0, which kills, for a program that is not valid.
    template <class Program> uint32_t run(const Program& program, size_t length)
    {
        a_ = x_ = 0;
        for (uint64_t at = 0; at < length; at++) {
            const sock_filter step = program[at];
            if (BPF_CLASS(step.code) == BPF_RET)
                return BPF_RVAL(step.code) == BPF_A ? a_ : step.k;
            if (BPF_CLASS(step.code) == BPF_JMP)
                at += BPF_OP(step.code) == BPF_JA ? step.k : holds(step) ? step.jt : step.jf;
            else if (!execute(step))
                break;
        }
        return 0;
    }

private:
    uint32_t operand(const sock_filter& step) const { return BPF_SRC(step.code) == BPF_X ? x_ : step.k; }

    bool holds(const sock_filter& step) const
    {
        switch (const uint32_t other = operand(step); BPF_OP(step.code)) {
        case BPF_JEQ:
            return a_ == other;
        case BPF_JGT:
            return a_ > other;
        case BPF_JGE:
            return a_ >= other;
        default:
            return (a_ & other) != 0;
        }
    }

    std::optional<uint32_t> load(const sock_filter& step) const
    {
        switch (BPF_MODE(step.code)) {
        case BPF_IMM:
            return step.k;
        case BPF_LEN:
            return sizeof words_;
        case BPF_MEM:
            return memory_[step.k % memory_.size()];
        default:
            return step.k < sizeof words_ ? std::optional(words_[step.k / sizeof a_]) : std::nullopt;
        }
    }

    std::optional<uint32_t> compute(const sock_filter& step) const
    {
        switch (const uint32_t other = operand(step); BPF_OP(step.code)) {
        case BPF_ADD:
            return a_ + other;
        case BPF_SUB:
            return a_ - other;
        case BPF_MUL:
            return a_ * other;
        case BPF_DIV:
            return other != 0 ? std::optional(a_ / other) : std::nullopt;
        case BPF_AND:
            return a_ & other;
        case BPF_OR:
            return a_ | other;
        case BPF_XOR:
            return a_ ^ other;
        case BPF_LSH:
            return a_ << other % 32;
        case BPF_RSH:
            return a_ >> other % 32;
        case BPF_NEG:
            return -a_;
        default:
            return std::nullopt;
        }
    }

    bool execute(const sock_filter& step)
    {
        const auto assign = [](uint32_t& target, std::optional<uint32_t> value) {
            target = value.value_or(0);
            return value.has_value();
        };
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            return assign(a_, load(step));
        case BPF_LDX:
            return assign(x_, load(step));
        case BPF_ST:
            return assign(memory_[step.k % memory_.size()], a_);
        case BPF_STX:
            return assign(memory_[step.k % memory_.size()], x_);
        case BPF_ALU:
            return assign(a_, compute(step));
        default:
            return BPF_MISCOP(step.code) == BPF_TAX ? assign(x_, a_) : assign(a_, x_);
        }
    }

    std::array<uint32_t, sizeof(seccomp_data) / sizeof(uint32_t)> words_;
    std::array<uint32_t, BPF_MEMWORDS> memory_{};
    uint32_t a_ = 0, x_ = 0;
};

} // namespace nagi::bpf
