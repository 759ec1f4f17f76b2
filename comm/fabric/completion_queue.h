#pragma once

#include "comm/fabric/reporter.h"

namespace nagi::fabric {

// It cannot overflow. A failure keeps its place among the other entries.
class CompletionQueue : public Object<CompletionQueue, fid_cq, FI_CLASS_CQ>, public Reporter {
public:
    CompletionQueue(Domain& domain, fi_cq_attr& attributes);
    ~CompletionQueue();

    // The caller holds the domain's lock for transfers.
    void push(Operation& operation)
    {
        operation.next = nullptr;
        *std::exchange(end_, &operation.next) = &operation;
    }

    template <class Entry> int read(Entry* entries, size_t room, fi_addr_t* sources);
    template <class Entry>
    int wait_and_read(Entry* entries, size_t room, fi_addr_t* sources, int milliseconds);
    int read_failure(fi_cq_err_entry& entry);
    void signal() { ++signals_; }

private:
    void pop();

    Operation* first_ = nullptr;
    Operation** end_ = &first_;
    // A signal wakes all who wait, or else the next who does.
    std::atomic<unsigned> signals_ = 0, signals_seen_ = 0;
};

} // namespace nagi::fabric
