#pragma once

#include <optional>

#include "mcexec/proxy/shadow/shadow.h"
#include "mcexec/proxy/view/words.h"

namespace nagi::view {

inline constexpr uint64_t kibibyte = 1024;

// Asks the LWK about the machine and one process. There is no answer about a process that has gone,
// runs on Linux or is hidden from the asker.
class Lwk {
    template <class Facts>
    std::optional<Facts> ask(nagi_inquiry inquiry, uint64_t argument, Facts nagi_payload::*facts) const
    {
        const nagi_payload* const answer = ask_(asker_, pid_, inquiry, argument);
        return answer ? std::optional(answer->*facts) : std::nullopt;
    }

public:
    static constexpr int own_process = 0;

    // The asker is a Shadow, or has inquire() and payload() as that does.
    template <class Asker> explicit Lwk(Asker& asker, int pid = own_process) requires requires
    {
        asker.payload();
    } : asker_(&asker), pid_(pid)
    {
        ask_ = [](void* through, int about, nagi_inquiry inquiry, uint64_t argument) -> const nagi_payload* {
            Asker& typed = *static_cast<Asker*>(through);
            return typed.inquire(about, inquiry, argument) < 0 ? nullptr : &typed.payload();
        };
    }

    int pid() const { return pid_; }
    void turn_to(int pid) { pid_ = pid; }

    auto process() const { return ask(NAGI_INQUIRE_PROCESS, 0, &nagi_payload::process); }
    auto regions_above(uint64_t at) const { return ask(NAGI_INQUIRE_REGIONS, at, &nagi_payload::regions); }
    auto resident(uint64_t start) const { return ask(NAGI_INQUIRE_RESIDENT, start, &nagi_payload::resident); }
    auto name(uint64_t start) const { return ask(NAGI_INQUIRE_NAME, start, &nagi_payload::name); }
    auto pages_from(uint64_t start) const { return ask(NAGI_INQUIRE_PAGES, start, &nagi_payload::pages); }
    auto thread(int tid) const { return ask(NAGI_INQUIRE_THREAD, tid, &nagi_payload::thread); }
    auto machine() const { return ask(NAGI_INQUIRE_MACHINE, 0, &nagi_payload::machine); }
    auto core(unsigned cpu) const { return ask(NAGI_INQUIRE_CORE, cpu, &nagi_payload::core); }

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
    void* asker_;
    const nagi_payload* (*ask_)(void* asker, int pid, nagi_inquiry inquiry, uint64_t argument);
    int pid_;
};

// A shadow sleeps while its thread runs. Linux knows best when the thread is stopped or dead.
inline bool seems_asleep(string_view state, const nagi_thread_facts& thread)
{
    return thread.running != 0 && (state.starts_with('S') || state.starts_with('D'));
}

} // namespace nagi::view
