#pragma once

#include <optional>

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi::view {

inline constexpr uint64_t page_size = 4096;
inline constexpr uint64_t kibibyte = 1024;

// Asks the LWK about the machine and one process. There is no answer about a process that has gone,
// runs on Linux or is another user's.
class Lwk {
    template <class Facts>
    std::optional<Facts> ask(nagi_inquiry inquiry, uint64_t argument, Facts nagi_payload::*answer) const
    {
        if (shadow_->inquire(pid_, inquiry, argument) < 0)
            return std::nullopt;
        return shadow_->payload().*answer;
    }

public:
    static constexpr int own_process = 0;

    explicit Lwk(Shadow& shadow, int pid = own_process) : shadow_(&shadow), pid_(pid) {}

    Shadow& shadow() const { return *shadow_; }

    auto process() const { return ask(NAGI_INQUIRE_PROCESS, 0, &nagi_payload::process); }
    auto regions_above(uint64_t at) const { return ask(NAGI_INQUIRE_REGIONS, at, &nagi_payload::regions); }
    auto resident(uint64_t start) const { return ask(NAGI_INQUIRE_RESIDENT, start, &nagi_payload::resident); }
    auto name(uint64_t start) const { return ask(NAGI_INQUIRE_NAME, start, &nagi_payload::name); }
    auto pages_from(uint64_t start) const { return ask(NAGI_INQUIRE_PAGES, start, &nagi_payload::pages); }
    auto thread(int tid) const { return ask(NAGI_INQUIRE_THREAD, tid, &nagi_payload::thread); }
    auto machine() const { return ask(NAGI_INQUIRE_MACHINE, 0, &nagi_payload::machine); }
    auto core(unsigned cpu) const { return ask(NAGI_INQUIRE_CORE, cpu, &nagi_payload::core); }

    void forget(nagi_use what) const
    {
        shadow_->head().args[0] = pid_;
        shadow_->head().args[1] = what;
        shadow_->enter_driver(NAGI_GATE_FORGET_USE);
    }

    // Bit N is set if the LWK has memory on node N.
    __u64 memory_nodes() const
    {
        const nagi_machine_facts facts = machine().value_or(nagi_machine_facts{});
        __u64 nodes = 0;
        for (unsigned node = 0; node < NAGI_MAX_NODES; ++node)
            nodes |= __u64{facts.total_pages[node] != 0} << node;
        return nodes;
    }

private:
    Shadow* shadow_;
    int pid_;
};

} // namespace nagi::view
