// The boot stub of the emulated card: it describes the machine, and then serves the driver for ever.
#include <cpuid.h>

#include <array>

#include "arch/x86_64/stub/chipset.h"
#include "arch/x86_64/stub/cores.h"
#include "arch/x86_64/stub/machine.h"
#include "arch/x86_64/stub/sleep.h"
#include "base/atomic.h"
#include "nagi_build_id.h"

extern "C" uint64_t window_directory[];

namespace nagi::stub {
namespace {

struct MultibootInfo {
    uint32_t flags, lower_kib, upper_kib;
};

// At each reset SeaBIOS keeps the top 16 MiB for its tables, and works just below them.
constexpr uint64_t firmware_size = 18 << 20;

void describe_memory(nagi_stub_facts& facts, const MultibootInfo& info)
{
    const uint64_t top = (1024ULL + info.upper_kib) << 10;
    facts.start = NAGI_CHUNK_ALIGN;
    facts.end = (top + NAGI_CHUNK_ALIGN - 1) / NAGI_CHUNK_ALIGN * NAGI_CHUNK_ALIGN - firmware_size;
}

void describe_processor(nagi_stub_facts& facts)
{
    struct Leaf {
        uint32_t eax, ebx, ecx, edx;
        explicit Leaf(uint32_t number) { __cpuid_count(number, 0, eax, ebx, ecx, edx); }
    };
    const Leaf states(0xd);
    const std::array name{Leaf(0x8000'0002), Leaf(0x8000'0003), Leaf(0x8000'0004)};
    __builtin_memcpy(facts.processor, name.data(), sizeof facts.processor);
    facts.machine.xsave_features = uint64_t{states.edx} << 32 | states.eax;
    facts.machine.tagged_tlb = Leaf(1).ecx >> 17 & 1;
    facts.machine.apic_base = apic::base;
    facts.cycles_khz = measure_cycles_khz();
}

class Warden {
public:
    explicit Warden(nagi_stub& stub)
        : stub_(stub), cores_(stub.facts), cycles_khz_(stub.facts.cycles_khz), beat_(stub.beat),
          reading_(stub.reading), order_(stub.order)
    {
    }

    [[noreturn]] void serve()
    {
        for (;;) {
            // Read first, so that all that was asked before it is seen below.
            const uint32_t order = load_acquire(stub_.order);
            give_readings();
            answer_beat();
            if (order != order_) {
                obey();
                store_release(reply().order, order_ = order);
            }
            if (cycles() - last_heard_ > cycles_khz_ * 1000 * NAGI_STUB_PATIENCE_S)
                cores_.stop();
            if (cores_.any_runs())
                sleep_a_second_at_most();
            else
                sleep();
        }
    }

private:
    // Since a reset, a driver that has not yet noticed it has named no place.
    nagi_stub_reply& reply()
    {
        constexpr uint64_t window = 4ULL << 30;
        const uint64_t address = load_acquire(stub_.reply), offset = address % large_page_size;
        if (address == 0)
            return unheard_;
        const uint64_t entry = (address - offset) | large_page | NAGI_PTE_UNCACHED;
        if ((window_directory[0] & ~(NAGI_PTE_ACCESSED | NAGI_PTE_DIRTY)) != entry) {
            window_directory[0] = entry;
            asm volatile("invlpg (%0)" : : "r"(window) : "memory");
        }
        return at<nagi_stub_reply>(window + offset);
    }

    void give_readings()
    {
        constexpr uint64_t patience_ms = 2;
        for (uint64_t last = 0;; relax()) {
            if (const uint32_t reading = load_acquire(stub_.reading); reading != reading_) {
                nagi_stub_reply& answer = reply();
                answer.cycles = last = cycles();
                store_release(answer.reading, reading_ = reading);
            } else if (!load_acquire(stub_.reads_on) || cycles() - last > patience_ms * cycles_khz_) {
                return;
            }
        }
    }

    void answer_beat()
    {
        const uint32_t beat = load_acquire(stub_.beat);
        if (beat != beat_ && cores_.any_runs()) {
            last_heard_ = cycles();
            store_release(reply().beat, beat);
        }
        beat_ = beat;
    }

    void obey()
    {
        switch (load_acquire(stub_.command)) {
        case NAGI_STUB_START:
            cores_.start(stub_.core, stub_.boot, stub_.index);
            break;
        case NAGI_STUB_ALARM:
            cores_.alarm();
            break;
        default:
            cores_.stop();
        }
        last_heard_ = cycles();
    }

    nagi_stub& stub_;
    Cores cores_;
    uint64_t cycles_khz_, last_heard_ = 0;
    uint32_t beat_, reading_, order_; // The last that it has seen.
    nagi_stub_reply unheard_{};
};

} // namespace

extern "C" [[noreturn]] void run_warden(const MultibootInfo& info)
{
    auto& stub = at<nagi_stub>(NAGI_STUB_ADDRESS);
    stub.facts.build_id = NAGI_BUILD_ID;
    describe_memory(stub.facts, info);
    describe_processor(stub.facts);
    prepare_sleep(stub.facts.cycles_khz);
    if (!connect_to_host(stub.facts))
        __builtin_trap();
    Warden warden(stub);
    store_release(stub.facts.magic, NAGI_STUB_MAGIC);
    warden.serve();
}

} // namespace nagi::stub
