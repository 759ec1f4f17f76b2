#pragma once

#include <list>

#include "comm/llc/core/mover.h"

namespace nagi::llc {

class Workplace {
public:
    // All work but copying. The caller holds the lock.
    virtual void serve(bool tick_is_due) = 0;

protected:
    ~Workplace() = default;
};

// A context's utility threads, one for each copying engine. The first also does all other work.
//
// To wake one would take the program into the kernel, so they nap instead, and look. A nap is an eighth of
// the time since the last find: short beside a phase of computing, and cheap where they are not needed.
class Workers {
public:
    Workers(Post& post, Mover& mover, Workplace& workplace);
    ~Workers() { stop(); }

    // Without the lock.
    void stop();

    // A caller is doing the work. It holds the lock.
    void note_caller()
    {
        calls_.store(calls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }

private:
    void run(unsigned engine);
    bool look(unsigned engine, bool tick_is_due);
    bool caller_is_working() const;
    void nap(std::chrono::nanoseconds since_find, std::chrono::nanoseconds since_call) const;

    Post& post_;
    Mover& mover_;
    Workplace& workplace_;
    std::atomic<uint64_t> calls_ = 0;
    alignas(longest_cache_line) std::atomic<bool> stopping_ = false;
    std::list<UtilityThread> threads_;
};

} // namespace nagi::llc
