#include "arch/x86_64/stub/cores.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "arch/x86_64/stub/machine.h"
#include "base/atomic.h"

extern "C" {
extern const char trampoline[], trampoline_end[];
extern uint64_t image_directory[];

// What a core does when it arrives: it calls the entry with these arguments, or halts if there is none.
struct {
    uint64_t entry, boot, index;
} errand;

std::array<bool, 256> has_arrived; // By APIC id.
}

namespace nagi::stub {
namespace {

constexpr uint64_t trampoline_page = 0x8000;

enum Signal : uint32_t { Nmi = 0x4400, Init = 0x4500, Startup = 0x4600 | trampoline_page >> 12 };

void send(uint32_t apic_id, Signal signal)
{
    constexpr uint32_t sending = 1 << 12;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    while (apic::reg(apic::Command) & sending)
        relax();
    apic::reg(apic::CommandTarget) = apic_id << 24;
    apic::reg(apic::Command) = signal;
}

void for_each_apic_id(uint64_t cores, auto action)
{
    for (; cores != 0; cores &= cores - 1)
        action(apic::first_core_id + std::countr_zero(cores));
}

} // namespace

Cores::Cores(const nagi_stub_facts& facts)
    : cycles_khz_(facts.cycles_khz), running_(~Set{0} >> (8 * sizeof(Set) - facts.core_count))
{
    std::copy(trampoline, trampoline_end, &at<char>(trampoline_page));
    stop();
}

// An INIT takes its time, and only the arrival shows that it has struck. It also empties the core's APIC.
void Cores::restart(Set cores) const
{
    for_each_apic_id(cores, [](uint32_t id) {
        store_release(has_arrived[id], false);
        send(id, Init);
        send(id, Startup);
    });
    for_each_apic_id(cores, [&](uint32_t id) {
        for (uint64_t sent = cycles(); !load_acquire(has_arrived[id]); relax()) {
            if (cycles() - sent > 10ULL * cycles_khz_) {
                send(id, Startup);
                sent = cycles();
            }
        }
    });
}

void Cores::start(unsigned core, uint64_t boot, unsigned index)
{
    const uint64_t image = at<nagi_boot>(boot).image;
    image_directory[0] = image | large_page;
    errand = {at<nagi_image_header>(image).entry, boot, index};
    running_ |= Set{1} << core;
    restart(Set{1} << core);
}

void Cores::alarm() const
{
    for_each_apic_id(running_, [](uint32_t id) { send(id, Nmi); });
}

void Cores::stop()
{
    errand = {};
    restart(running_);
    running_ = 0;
}

} // namespace nagi::stub
