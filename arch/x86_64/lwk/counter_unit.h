// A core's performance counters, after chapter 20 of volume 3 of Intel's manual and chapter 13 of volume 2
// of AMD's. The registers are a parameter, so that the simulated machine runs this code too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "ihk/abi/meter.h"

namespace nagi::arch {

struct CounterLayout {
    // `leaf(number)` gives CPUID's eax, ebx, ecx and edx.
    template <class ReadLeaf> static CounterLayout find(ReadLeaf leaf)
    {
        constexpr uint32_t start_of_intel = 0x756e'6547; // "Genu"
        return leaf(0).ebx == start_of_intel ? of_intel(leaf) : of_amd(leaf);
    }

    unsigned general = 0, fixed = 0, width = 48;
    uint32_t first_select = 0, first_value = 0, stride = 1;
    uint32_t global_control = 0, overflow_reset = 0; // Zero if there are none.
    bool merges_pairs = false;

private:
    // Only the aliases from 0x4c1 take a whole value back. Linux gives us no event without them.
    template <class ReadLeaf> static CounterLayout of_intel(ReadLeaf leaf)
    {
        const auto unit = leaf(0xa);
        if ((unit.eax & 0xff) < 2)
            return {};
        return {.general = std::min<unsigned>(unit.eax >> 8 & 0xff, 8),
                .fixed = std::min<unsigned>(unit.edx & 0x1f, 4),
                .width = unit.eax >> 16 & 0xff,
                .first_select = 0x186,
                .first_value = 0x4c1,
                .global_control = 0x38f,
                .overflow_reset = 0x390};
    }

    template <class ReadLeaf> static CounterLayout of_amd(ReadLeaf leaf)
    {
        constexpr uint32_t core_extensions = 1 << 23, second_version = 1, family_of_zen = 0x17;
        if (!(leaf(0x8000'0001).ecx & core_extensions))
            return {.general = 4, .first_select = 0xc001'0000, .first_value = 0xc001'0004};
        const uint32_t signature = leaf(1).eax;
        const auto unit = leaf(0x8000'0022);
        const bool is_global = (unit.eax & second_version) != 0;
        return {.general = is_global ? unit.ebx & 0xf : 6,
                .first_select = 0xc001'0200,
                .first_value = 0xc001'0201,
                .stride = 2,
                .global_control = is_global ? 0xc000'0301 : 0,
                .overflow_reset = is_global ? 0xc000'0302 : 0,
                .merges_pairs = (signature >> 8 & 0xf) + (signature >> 20 & 0xff) >= family_of_zen};
    }
};

// `Registers` has read(number) and write(number, value).
template <class Registers> class CounterUnit {
public:
    CounterUnit(const CounterLayout& layout, Registers registers) : layout_(layout), registers_(registers) {}

    // A program that may read one counter may read all, and Linux has used them.
    void wipe()
    {
        set_global_control(0);
        for (unsigned index = 0; index < layout_.general; index++)
            set_general(index, 0, 0);
        if (layout_.fixed != 0)
            registers_.write(fixed_control, 0);
        for (unsigned index = 0; index < layout_.fixed; index++)
            registers_.write(first_fixed_value + index, 0);
    }

    void start(const nagi_meter& meter)
    {
        uint64_t enabled = 0, fixed_modes = 0;
        for (const nagi_counter& counter : std::span(meter.counters, meter.counter_count)) {
            if (!exists(counter))
                continue;
            const uint64_t value = counter.value & ((uint64_t{1} << layout_.width) - 1);
            if (const unsigned index = counter.index & ~is_fixed; index != counter.index) {
                registers_.write(first_fixed_value + index, value);
                fixed_modes |= fixed_mode(counter.select) << 4 * index;
                enabled |= uint64_t{1} << (32 + index);
                continue;
            }
            if (counter.extra_register != 0)
                registers_.write(counter.extra_register, counter.extra);
            if (is_pair(counter))
                set_general(counter.index + 1, merge_event | enable, top_of_pair);
            set_general(counter.index, counter.select | interrupt | enable, value);
            enabled |= uint64_t{1} << counter.index;
        }
        if (fixed_modes != 0)
            registers_.write(fixed_control, fixed_modes);
        if (layout_.overflow_reset != 0)
            registers_.write(layout_.overflow_reset, enabled);
        set_global_control(enabled);
    }

    void stop(nagi_meter& meter)
    {
        set_global_control(0);
        for (nagi_counter& counter : std::span(meter.counters, meter.counter_count)) {
            if (!exists(counter))
                continue;
            if (const unsigned index = counter.index & ~is_fixed; index != counter.index) {
                registers_.write(fixed_control, 0);
                counter.value = take_value(first_fixed_value + index);
                continue;
            }
            registers_.write(layout_.first_select + counter.index * layout_.stride, 0);
            counter.value = take_value(layout_.first_value + counter.index * layout_.stride);
            if (is_pair(counter))
                set_general(counter.index + 1, 0, 0);
        }
    }

private:
    static constexpr uint32_t is_fixed = 1 << 30, first_fixed_value = 0x309, fixed_control = 0x38d;
    static constexpr uint64_t in_program = 1 << 16, in_kernel = 1 << 17, interrupt = 1 << 20,
                              any_thread = 1 << 21, enable = 1 << 22;

    // Zen's count of floating-point operations can rise by more in a cycle than one counter takes. The next
    // one then lends its adder, and holds the 16 bits above.
    static constexpr uint64_t event_bits = 0xf'0000'00ff, floating_point_event = 3, merge_event = event_bits,
                              top_of_pair = 0xffff;

    bool is_pair(const nagi_counter& counter) const
    {
        return layout_.merges_pairs && (counter.select & event_bits) == floating_point_event;
    }

    bool exists(const nagi_counter& counter) const
    {
        return counter.index & is_fixed ? (counter.index & ~is_fixed) < layout_.fixed
                                        : counter.index + is_pair(counter) < layout_.general;
    }

    static uint64_t fixed_mode(uint64_t select)
    {
        constexpr uint64_t interrupts = 8;
        return (select & in_kernel ? 1 : 0) | (select & in_program ? 2 : 0) | (select & any_thread ? 4 : 0) |
               interrupts;
    }

    void set_general(unsigned index, uint64_t select, uint64_t value)
    {
        registers_.write(layout_.first_value + index * layout_.stride, value);
        registers_.write(layout_.first_select + index * layout_.stride, select);
    }

    void set_global_control(uint64_t enabled)
    {
        if (layout_.global_control != 0)
            registers_.write(layout_.global_control, enabled);
    }

    int64_t take_value(uint32_t number)
    {
        const unsigned unused = 64 - layout_.width;
        const uint64_t value = registers_.read(number);
        registers_.write(number, 0);
        return static_cast<int64_t>(value << unused) >> unused;
    }

    const CounterLayout& layout_;
    Registers registers_;
};

} // namespace nagi::arch
