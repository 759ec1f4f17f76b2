#include "test/machine/hardware/counters.h"

#include "arch/x86_64/lwk/counter_unit.h"
#include "kernel/hal/counters.h"
#include "test/machine/hardware/user_mode.h"

namespace sim {
namespace {

constexpr uint64_t counter_bits = (uint64_t{1} << 48) - 1, counter_event_bits = 0xf'0000'ffff;
constexpr uint64_t counts_programs = 1 << 16, counter_interrupts = 1 << 20, counter_runs = 1 << 22;
constexpr uint32_t fixed_counters = 0x309, fixed_modes = 0x38d, offcore_response = 0x1a6;

struct Bank {
    unsigned size;
    uint32_t selects, values, stride, gate, gate_reset;
};

Bank counter_bank()
{
    constexpr std::array<Bank, 4> banks{{{4, 0x186, 0x4c1, 1, 0x38f, 0x390},
                                         {4, 0xc001'0000, 0xc001'0004, 1, 0, 0},
                                         {6, 0xc001'0200, 0xc001'0201, 2, 0, 0},
                                         {6, 0xc001'0200, 0xc001'0201, 2, 0xc000'0301, 0xc000'0302}}};
    return banks.at(static_cast<size_t>(counter_model));
}

// The bits that a register has. None if there is no such register.
uint64_t bits_of_register(uint32_t number)
{
    const Bank bank = counter_bank();
    const bool is_intel = counter_model == CounterModel::Skylake;
    for (unsigned index = 0; index < bank.size; index++) {
        if (number == bank.selects + index * bank.stride)
            return is_intel ? 0xffff'ffff : 0xf'ffdf'ffff;
        if (number == bank.values + index * bank.stride)
            return counter_bits;
    }
    if (number != 0 && (number == bank.gate || number == bank.gate_reset))
        return is_intel ? 0x7'0000'000f : 0x3f;
    if (!is_intel)
        return 0;
    return number - fixed_counters < 3  ? counter_bits
           : number == fixed_modes      ? 0xfff
           : number == offcore_response ? 0x3f'ffff'8fff
                                        : 0;
}

nagi::arch::CounterUnit<Counters&> counter_unit()
{
    static nagi::arch::CounterLayout layout;
    layout = nagi::arch::CounterLayout::find(Counters::cpuid);
    return {layout, this_core().counters};
}

} // namespace

Counters::Leaf Counters::cpuid(uint32_t number)
{
    const bool is_zen_4 = counter_model == CounterModel::Zen4;
    if (counter_model == CounterModel::Skylake)
        return number == 0     ? Leaf{.ebx = 0x756e'6547}
               : number == 0xa ? Leaf{0x0730'0404, 0, 0, 0x603}
                               : Leaf{};
    switch (number) {
    case 0:
        return {.ebx = 0x6874'7541};
    case 1:
        return {.eax = counter_model == CounterModel::Opteron ? 0x10'0f42U
                       : is_zen_4                             ? 0xa1'0f11U
                                                              : 0x83'0f10U};
    case 0x8000'0001:
        return {.ecx = counter_model == CounterModel::Opteron ? 0U : 1U << 23};
    case 0x8000'0022:
        return is_zen_4 ? Leaf{7, 0x4106} : Leaf{};
    default:
        return {};
    }
}

uint64_t& Counters::at(uint32_t number)
{
    if (bits_of_register(number) == 0)
        fail("the LWK uses a register of the counters that does not exist");
    return registers_[number];
}

void Counters::write(uint32_t number, uint64_t value)
{
    uint64_t& kept = at(number);
    if (value & ~bits_of_register(number))
        fail("the LWK sets a reserved bit of the counters");
    kept = number == counter_bank().gate_reset ? 0 : value;
}

bool Counters::is_let_through(unsigned bit)
{
    return counter_bank().gate == 0 || (at(counter_bank().gate) >> bit & 1);
}

bool Counters::add(uint32_t number, uint64_t times, bool interrupts)
{
    const uint64_t sum = at(number) + times;
    at(number) = sum & counter_bits;
    return sum > counter_bits && interrupts &&
           !std::exchange(interrupt_is_masked, counter_model == CounterModel::Skylake);
}

bool Counters::count(uint64_t event, uint64_t times)
{
    constexpr uint64_t merges = 0xf'0000'00ff | counter_runs, wanted = counts_programs | counter_runs;
    const Bank bank = counter_bank();
    bool interrupts = false;
    for (unsigned index = 0; index < bank.size; index++) {
        const uint64_t select = at(bank.selects + index * bank.stride);
        if ((select & (counter_event_bits | wanted)) != (event | wanted) || !is_let_through(index))
            continue;
        if (event == floating_point && counter_model >= CounterModel::Zen2 &&
            at(bank.selects + (index + 1) * bank.stride) != merges)
            fail("Zen's operations are counted without the next counter");
        interrupts |= add(bank.values + index * bank.stride, times, (select & counter_interrupts) != 0);
    }
    if (counter_model == CounterModel::Skylake && event == instructions && (at(fixed_modes) & 2) &&
        is_let_through(32))
        interrupts |= add(fixed_counters, times, (at(fixed_modes) & 8) != 0);
    return interrupts;
}

std::optional<uint64_t> Counters::read_as_program(uint32_t index)
{
    if (!programs_may_read)
        return {};
    return at(index & fixed ? fixed_counters + (index & ~fixed)
                            : counter_bank().values + index * counter_bank().stride);
}

bool Counters::is_blank() const
{
    return !programs_may_read && std::ranges::all_of(registers_, [](const auto& entry) {
        return entry.second == 0 || entry.first == offcore_response;
    });
}

void cause(uint64_t event, uint64_t times)
{
    if (this_core().counters.count(event, times))
        this_core().interrupt(Core::FromCounter);
    compute(0);
}

} // namespace sim

namespace nagi::arch {

void start_counters(const nagi_meter& meter)
{
    sim::Counters& counters = sim::this_core().counters;
    if (!counters.is_blank())
        sim::fail("a thread finds another's counters in its core");
    counters.programs_may_read = meter.program_may_read != 0;
    counters.interrupt_is_masked = false;
    sim::counter_unit().start(meter);
}

void stop_counters(nagi_meter& meter)
{
    sim::counter_unit().stop(meter);
    sim::this_core().counters.programs_may_read = false;
}

} // namespace nagi::arch
