#include "comm/llc/context/workers.h"

#include <mutex>
#include <thread>

namespace nagi::llc {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Workers::Workers(Post& post, Mover& mover, Workplace& workplace)
    : post_(post), mover_(mover), workplace_(workplace)
{
    try {
        threads_.emplace_back("llc-progress", [this] {
            post_.inbox().begin_presence();
            run(0);
            post_.inbox().end_presence();
        });
        for (unsigned engine = 1; engine < mover.copying_threads(); ++engine)
            threads_.emplace_back("llc-copy", [this, engine] { run(engine); });
    } catch (...) {
        stop();
        throw;
    }
    spin_until([&] { return post_.inbox().lobby().is_open(); });
}

void Workers::stop()
{
    stopping_ = true;
    threads_.clear();
}

void Workers::run(unsigned engine)
{
    Clock::time_point last_find = Clock::now() - 1s, last_call = Clock::now(), last_tick = last_call;
    uint64_t calls = 0;
    while (!stopping_) {
        const bool tick_is_due = engine == 0 && Clock::now() - last_tick >= Network::tick_length;
        const bool found = look(engine, tick_is_due);
        const Clock::time_point now = Clock::now();
        if (tick_is_due)
            last_tick = now;
        if (std::exchange(calls, calls_.load(std::memory_order_relaxed)) != calls || found)
            last_call = now;
        if (found)
            last_find = now;
        else
            nap(now - last_find, now - last_call);
    }
}

bool Workers::look(unsigned engine, bool tick_is_due)
{
    if (engine == 0)
        post_.lock.note_utility_cpu();
    if (engine == 0 ? !tick_is_due && caller_is_working() : !mover_.has_copies())
        return false;
    post_.lock.lock(SpinLock::Holder::Utility);
    const std::lock_guard guard(post_.lock, std::adopt_lock);
    const uint64_t events = post_.events;
    try {
        if (engine == 0)
            workplace_.serve(tick_is_due);
        mover_.copy_for(engine);
    } catch (const std::exception&) {
        // Nobody is here to hear of it. A caller that meets it again gets it as a result.
    }
    return post_.events != events;
}

// It would only be held up by a thread that Linux may stop at any moment.
bool Workers::caller_is_working() const
{
    if (post_.inbox().lobby().is_waiting.load(std::memory_order_relaxed))
        return true;
    const uint64_t before = calls_.load(std::memory_order_relaxed);
    for (unsigned turn = 0; turn < 16; ++turn)
        arch::relax();
    return calls_.load(std::memory_order_relaxed) != before;
}

void Workers::nap(std::chrono::nanoseconds since_find, std::chrono::nanoseconds since_call) const
{
    const auto longest = post_.settings().longest_nap.value_or(since_call < 1s ? 1ms : 10ms);
    // On a card each look takes the program's core, and after a yield the next would wait for a whole turn.
    const std::chrono::nanoseconds shortest = is_on_card ? 100us : 0us;
    const auto length = std::min<std::chrono::nanoseconds>(std::max(since_find / 8, shortest), longest);
    if (length < 10us)
        sched_yield();
    else
        std::this_thread::sleep_for(length);
}

} // namespace nagi::llc
