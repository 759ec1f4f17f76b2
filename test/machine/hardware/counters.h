// A core's performance counters, as the manuals describe them. A register that the model lacks, or a reserved
// bit, fails the scenario, as it would crash the LWK.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

namespace sim {

enum class CounterModel : uint8_t { Skylake, Opteron, Zen2, Zen4 };
inline CounterModel counter_model = CounterModel::Skylake;

class Counters {
public:
    struct Leaf {
        uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;
    };
    static Leaf cpuid(uint32_t number);

    static constexpr uint32_t fixed = 1 << 30;
    static constexpr uint64_t instructions = 0xc0, floating_point = 0x0f03;

    uint64_t read(uint32_t number) { return at(number); }
    void write(uint32_t number, uint64_t value);

    // Something happens in a program. Returns whether a counter interrupts.
    bool count(uint64_t event, uint64_t times);

    // RDPMC in a program. Gives nothing if it faults.
    std::optional<uint64_t> read_as_program(uint32_t index);

    // Whether it shows nothing, and counts nothing.
    bool is_blank() const;

    bool programs_may_read = false, interrupt_is_masked = true;

private:
    uint64_t& at(uint32_t number);
    bool is_let_through(unsigned bit);
    bool add(uint32_t number, uint64_t times, bool interrupts);

    std::map<uint32_t, uint64_t> registers_;
};

// For a program.
void cause(uint64_t event, uint64_t times);

} // namespace sim
