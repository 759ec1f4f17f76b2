#include "comm/fabric/counter.h"

namespace nagi::fabric {

Counter::Counter(Domain& domain, const fi_cntr_attr& attributes) : Reporter(domain, attributes.wait_obj)
{
    require(attributes.events == FI_CNTR_EVENTS_COMP, FI_ENOSYS, "a counter counts only completions");
    require(attributes.flags == 0, FI_EBADFLAGS, "fi_cntr_open has no flags");
    ops = &counter_calls_;
}

Domain::Guard Counter::lock_and_collect()
{
    auto guard = domain().lock_for_transfer();
    collect();
    return guard;
}

template <Counter::Count count> uint64_t Counter::read(fid_cntr* counter)
{
    const auto guard = of(counter).lock_and_collect();
    return of(counter).*count;
}

template <Counter::Count count> int Counter::add(fid_cntr* counter, uint64_t amount)
{
    const auto guard = of(counter).lock_and_collect();
    of(counter).*count += amount;
    return 0;
}

template <Counter::Count count> int Counter::set(fid_cntr* counter, uint64_t value)
{
    const auto guard = of(counter).lock_and_collect();
    of(counter).*count = value;
    return 0;
}

int Counter::wait(uint64_t threshold, int milliseconds)
{
    const uint64_t failures = [&] {
        const auto guard = domain().lock_for_transfer();
        return failures_;
    }();
    bool has_failed = false;
    const int result = wait_until(milliseconds, [&] {
        const auto guard = lock_and_collect();
        has_failed = successes_ < threshold && failures_ != failures;
        return successes_ >= threshold || has_failed;
    });
    return has_failed ? -FI_EAVAIL : result;
}

fi_ops_cntr Counter::counter_calls_{
    .size = sizeof(fi_ops_cntr),
    .read = read<&Counter::successes_>,
    .readerr = read<&Counter::failures_>,
    .add = add<&Counter::successes_>,
    .set = set<&Counter::successes_>,
    .wait = [](fid_cntr* counter, uint64_t threshold,
               int limit) { return answer([&] { return of(counter).wait(threshold, limit); }); },
    .adderr = add<&Counter::failures_>,
    .seterr = set<&Counter::failures_>,
};

} // namespace nagi::fabric
