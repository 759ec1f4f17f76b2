// What completion queues and counters share: they learn of an operation's end by asking their endpoints.
#pragma once

#include <rdma/fi_eq.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "comm/fabric/domain.h"

namespace nagi::fabric {

class Reporter {
public:
    class Source {
    public:
        // Reports what has ended. The caller holds the domain's lock for transfers.
        virtual void collect() = 0;

    protected:
        ~Source() = default;
    };

    Domain& domain() const { return *domain_; }

    // The caller holds the domain's lock.
    void attach(Source& source)
    {
        if (std::ranges::find(sources_, &source) == sources_.end())
            sources_.push_back(&source);
    }
    void detach(Source& source) { std::erase(sources_, &source); }

protected:
    Reporter(Domain& domain, fi_wait_obj way) : domain_(domain), way_(way)
    {
        require(way == FI_WAIT_NONE || way == FI_WAIT_UNSPEC || way == FI_WAIT_YIELD, FI_ENOSYS,
                "a completion queue or counter has no object to wait on: use FI_WAIT_UNSPEC");
    }

    void collect()
    {
        for (Source* source : sources_)
            source->collect();
    }

    // LLC has nothing to sleep on, so this looks again and again. A nap is a small part of the time so far.
    // Returns 0, -FI_ETIMEDOUT, or -FI_EINTR if a signal cuts a nap short.
    int wait_until(int milliseconds, auto is_done) const
    {
        using namespace std::chrono;
        constexpr nanoseconds first_nap_after = 200us, longest_nap = 1ms;
        require(way_ != FI_WAIT_NONE, FI_EINVAL, "cannot wait on what was opened with FI_WAIT_NONE");
        const auto start = steady_clock::now();
        while (!is_done()) {
            const nanoseconds waited = steady_clock::now() - start;
            if (milliseconds >= 0 && waited >= milliseconds * 1ms)
                return -FI_ETIMEDOUT;
            const timespec nap{0, std::min(waited / 8, longest_nap).count()};
            if (way_ == FI_WAIT_YIELD || waited < first_nap_after)
                sched_yield();
            else if (nanosleep(&nap, nullptr) != 0)
                return -FI_EINTR;
        }
        return 0;
    }

private:
    Use<Domain> domain_;
    fi_wait_obj way_;
    std::vector<Source*> sources_;
};

} // namespace nagi::fabric
