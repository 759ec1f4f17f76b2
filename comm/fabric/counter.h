#pragma once

#include "comm/fabric/reporter.h"

namespace nagi::fabric {

class Counter : public Object<Counter, fid_cntr, FI_CLASS_CNTR>, public Reporter {
public:
    Counter(Domain& domain, const fi_cntr_attr& attributes);

    // The caller holds the domain's lock for transfers.
    void count(bool succeeded) { ++(succeeded ? successes_ : failures_); }

private:
    using Count = uint64_t Counter::*;

    template <Count count> static uint64_t read(fid_cntr* counter);
    template <Count count> static int add(fid_cntr* counter, uint64_t amount);
    template <Count count> static int set(fid_cntr* counter, uint64_t value);
    int wait(uint64_t threshold, int milliseconds);
    Domain::Guard lock_and_collect();

    static fi_ops_cntr counter_calls_;

    uint64_t successes_ = 0;
    uint64_t failures_ = 0;
};

} // namespace nagi::fabric
