// The decisions about registers that no emulator has, against the values in Intel's and AMD's manuals.
#include <gtest/gtest.h>

#include <map>
#include <span>

#include "arch/x86_64/driver/settings_plan.h"
#include "arch/x86_64/lwk/bus_lock.h"
#include "arch/x86_64/lwk/frequency_meter.h"
#include "arch/x86_64/machine_check.h"

namespace {

using Registers = std::map<uint64_t, uint64_t>;
Registers online;

bool read_online(__u32 msr, __u64* value)
{
    const auto found = online.find(msr);
    return found != online.end() && (*value = found->second, true);
}

// As a parking page does.
void apply(nagi_settings& settings, Registers& registers)
{
    for (nagi_setting& setting : std::span(settings.list, settings.count)) {
        setting.found = registers[setting.msr];
        registers[setting.msr] = (setting.found & ~setting.mask) | setting.value;
    }
}

// What a job's core has, given the registers online and offline. Parking must bring back the latter.
Registers for_job(nagi_processor_traits traits, const Registers& when_online, const Registers& offline)
{
    online = when_online;
    traits.read = read_online;
    nagi_settings settings, undoing;
    nagi_plan_settings(&settings, &traits);
    Registers running = offline;
    apply(settings, running);
    Registers parked = running;
    nagi_plan_undoing(&undoing, &settings);
    apply(undoing, parked);
    EXPECT_EQ(parked, offline);
    return running;
}

nagi_processor_traits with(std::initializer_list<bool nagi_processor_traits::*> present)
{
    nagi_processor_traits traits{};
    for (const auto trait : present)
        traits.*trait = true;
    return traits;
}

using Traits = nagi_processor_traits;

// From the low byte up: minimum, maximum, desired, and the preference, in which 0 is performance.
TEST(Frequency, HwpGetsTheGovernorsRequestAndNotTheOfflineOne)
{
    EXPECT_EQ(for_job(with({&Traits::hwp, &Traits::speedstep}), {{0x770, 1}, {0x774, 0x2626}, {0x199, 0x800}},
                      {{0x774, 0xff000808}}),
              (Registers{{0x774, 0x2626}}));
}

TEST(Frequency, HwpThatIsOffLeavesItToTheRatioAndKeepsABanOnTurbo)
{
    constexpr uint64_t no_turbo = uint64_t{1} << 38, disengaged = uint64_t{1} << 32;
    EXPECT_EQ(for_job(with({&Traits::hwp, &Traits::speedstep}),
                      {{0x770, 0}, {0x199, disengaged | 0x1800}, {0x1a0, no_turbo | 1}},
                      {{0x199, 0x0c00}, {0x1a0, 0x850089}}),
              (Registers{{0x199, disengaged | 0x1800}, {0x1a0, no_turbo | 0x850089}}));
}

// From the low byte up: maximum, minimum, desired and the preference.
TEST(Frequency, CppcGetsTheGovernorsRequest)
{
    EXPECT_EQ(for_job(with({&Traits::cppc, &Traits::pstates}), {{0xc00102b1, 1}, {0xc00102b3, 0xa6ff}},
                      {{0xc00102b3, 0xbf001313}}),
              (Registers{{0xc00102b3, 0xa6ff}}));
}

TEST(Frequency, AmdsStatesKeepABanOnBoostAndNoOtherBitOfItsRegister)
{
    EXPECT_EQ(for_job(with({&Traits::cppc, &Traits::pstates, &Traits::boost}),
                      {{0xc00102b1, 0}, {0xc0010062, 0}, {0xc0010015, 0x2000000}},
                      {{0xc0010062, 2}, {0xc0010015, 0x109000011}}),
              (Registers{{0xc0010062, 0}, {0xc0010015, 0x10b000011}}));
}

TEST(Frequency, ARegisterThatCannotBeReadIsLeftAlone)
{
    EXPECT_EQ(for_job(with({&Traits::hwp, &Traits::speedstep, &Traits::boost}), {}, {}), Registers{});
}

TEST(Frequency, TheFirmwaresScaleFollowsTheLimit)
{
    EXPECT_EQ(nagi_performance_limit(3'500'000, 3'500'000, 2'450'000, 178, 255), 255);
    EXPECT_EQ(nagi_performance_limit(1'750'000, 3'500'000, 2'450'000, 178, 255), 127);
    EXPECT_EQ(nagi_performance_limit(2'450'000, 2'450'000, 2'450'000, 178, 255), 178);
}

TEST(Settings, OnlyTheEnhancedIbrsStaysOn)
{
    constexpr uint64_t ibrs = 1, ssbd = 4;
    EXPECT_EQ(for_job(with({&Traits::speculation_control}), {{0x48, ibrs | ssbd}}, {{0x48, ibrs}}),
              (Registers{{0x48, ssbd}}));
    EXPECT_EQ(
        for_job(with({&Traits::speculation_control, &Traits::always_on_ibrs}), {{0x48, ibrs}}, {{0x48, 0}}),
        (Registers{{0x48, ibrs}}));
}

TEST(Settings, WaitsAndBusLocksAreAsOnLinux)
{
    EXPECT_EQ(for_job(with({&Traits::user_wait, &Traits::bus_lock_trap}), {{0xe1, 100'000}, {0x1d9, 0x4005}},
                      {{0xe1, 0}, {0x1d9, 0}}),
              (Registers{{0xe1, 100'000}, {0x1d9, 4}}));
}

TEST(BusLocks, AreToldFromOtherFaultsAndTraps)
{
    using namespace nagi::arch;
    EXPECT_TRUE(is_split_lock(0x10246, true));
    EXPECT_FALSE(is_split_lock(0x50246, true)) << "the program has set AC";
    EXPECT_FALSE(is_split_lock(0x10246, false));
    EXPECT_TRUE(is_bus_lock(0xffff07f0));
    EXPECT_TRUE(is_bus_lock(0xffff47f0)) << "with a single step";
    EXPECT_FALSE(is_bus_lock(0xffff4ff0));
}

TEST(Settings, AParkedCoreSleepsInTheDeepestState)
{
    EXPECT_EQ(nagi_deepest_sleep(0x00002020), 0x21) << "Skylake's servers";
    EXPECT_EQ(nagi_deepest_sleep(0x11142120), 0x60) << "Skylake's clients";
    EXPECT_EQ(nagi_deepest_sleep(0x00000020), 0x01);
    EXPECT_EQ(nagi_deepest_sleep(0), 0);
}

TEST(FrequencyMeter, GivesTheMeanWhileAwake)
{
    constexpr uint64_t khz = 2'000'000, second = khz * 1000, month = second * 86400 * 30;
    nagi::arch::FrequencyMeter meter;
    meter.start(-uint64_t{5}, 7);
    EXPECT_EQ(meter.read_khz(995, 1007, khz), std::nullopt);
    EXPECT_EQ(meter.read_khz(second * 3 / 2 - 5, second + 7, khz), 3'000'000);
    EXPECT_NEAR(meter.read_khz(second * 3 / 2 - 5 + month * 2 / 5, second + 7 + month, khz).value_or(0),
                800'000, 1);
}

constexpr __u32 intel = NAGI_ERRORS_ENABLED | NAGI_ERRORS_RECOVERABLE;
constexpr __u32 zen = intel | NAGI_ERRORS_AMD | NAGI_ERRORS_SCALABLE | NAGI_ERRORS_MAY_OVERFLOW;

nagi_hardware_error error(__u64 status, __u64 core_status, __u64 address = 0, __u64 details = 0)
{
    return {status, address, details, core_status, 0, 0, 0, 0, 0};
}

nagi_harm harm(__u32 traits, __u64 status, __u64 core_status)
{
    const nagi_hardware_error one = error(status, core_status);
    return nagi_harm_of(&one, traits);
}

TEST(MachineCheck, IntelsKinds)
{
    EXPECT_EQ(harm(intel, 0x3d80000000000134, 7), NAGI_HARM_NONE);
    EXPECT_EQ(harm(intel, 0x9c0000000000009f, 0), NAGI_HARM_CORRECTED);
    EXPECT_EQ(harm(intel, 0xdc0010000000009f, 5), NAGI_HARM_CORRECTED) << "bit 44 is a part of a count here";
    EXPECT_EQ(harm(intel, 0xbc0000000000009f, 0), NAGI_HARM_LATENT) << "UCNA";
    EXPECT_EQ(harm(intel, 0xbd000000000000c0, 5), NAGI_HARM_LATENT) << "SRAO";
    EXPECT_EQ(harm(intel, 0xfd0000000000017a, 5), NAGI_HARM_LATENT) << "SRAO with lost events";
    EXPECT_EQ(harm(intel, 0xbd80000000000134, 7), NAGI_HARM_CONSUMED) << "SRAR, on a load";
    EXPECT_EQ(harm(intel, 0xbd80000000000150, 4), NAGI_HARM_CONSUMED) << "SRAR, on a fetch";
    EXPECT_EQ(harm(intel, 0xbd80000000000134, 5), NAGI_HARM_ANOTHERS) << "SRAR, on the sibling";
    EXPECT_EQ(harm(intel, 0xfd80000000000134, 7), NAGI_HARM_FATAL) << "SRAR with lost events";
    EXPECT_EQ(harm(intel, 0xb200000000000000, 5), NAGI_HARM_FATAL);
    EXPECT_EQ(harm(NAGI_ERRORS_ENABLED, 0xbd000000000000c0, 5), NAGI_HARM_FATAL);
}

TEST(MachineCheck, AmdsKinds)
{
    EXPECT_EQ(harm(zen, 0x9c2040000000011b, 0), NAGI_HARM_CORRECTED);
    EXPECT_EQ(harm(zen, 0x9c2030000000011b, 0), NAGI_HARM_LATENT) << "deferred";
    EXPECT_EQ(harm(zen, 0xbc00080000010135, 6), NAGI_HARM_CONSUMED) << "poison, on a load";
    EXPECT_EQ(harm(zen, 0xfc00080000010135, 6), NAGI_HARM_CONSUMED);
    EXPECT_EQ(harm(zen & ~NAGI_ERRORS_MAY_OVERFLOW, 0xfc00080000010135, 6), NAGI_HARM_FATAL);
    EXPECT_EQ(harm(zen, 0xbe00000000000108, 5), NAGI_HARM_FATAL);
}

TEST(MachineCheck, OnlyAPhysicalAddressOfOnePageNamesAPage)
{
    const auto page = [](__u32 traits, nagi_hardware_error one) { return nagi_bad_page_of(&one, traits); };
    EXPECT_EQ(page(intel, error(0xbd80000000000134, 7, 0x12345678c0, 0x86)), 0x1234567000);
    EXPECT_EQ(page(intel, error(0xbd80000000000134, 7, 0x12345678c0, 0x46)), 0) << "a linear address";
    EXPECT_EQ(page(intel, error(0xbd80000000000134, 7, 0x12345678c0, 0x95)), 0) << "2 MiB";
    EXPECT_EQ(page(intel, error(0xb980000000000134, 7, 0x12345678c0, 0x86)), 0) << "no address";
    EXPECT_EQ(page(zen, error(0xbc00080000010135, 6, 0x06000012345678c0)), 0x1234567000);
    EXPECT_EQ(page(zen, error(0x9c2030000000011b, 0, 0x12345678c0)), 0) << "a memory controller's own";
}

TEST(MachineCheck, OnlyABroadcastOfACorruptContextEndsTheNode)
{
    const auto ends = [](__u32 traits, nagi_hardware_error one) {
        return nagi_harms_whole_machine(&one, traits) != 0;
    };
    EXPECT_TRUE(ends(intel, error(0xb200000000000000, 5)));
    EXPECT_FALSE(ends(intel, error(0xb200000000000000, 13)));
    EXPECT_FALSE(ends(intel, error(0xfd80000000000134, 7)));
    EXPECT_FALSE(ends(zen, error(0xb200000000000000, 5)));
}

TEST(MachineCheck, BanksLieWhereTheManualsSay)
{
    EXPECT_EQ(nagi_status_register(9, intel), 0x425);
    EXPECT_EQ(nagi_status_register(17, zen), 0xc0002111);
}

} // namespace
