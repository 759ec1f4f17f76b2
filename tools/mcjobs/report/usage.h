// The parts of the report that need only a scheduler's log: use over time, waits and requests.
#pragma once

#include "tools/mcjobs/model/job.h"
#include "tools/mcjobs/model/users.h"
#include "tools/mcjobs/report/document.h"

namespace nagi::jobs {

class Usage {
public:
    void add(const Job& job);
    void write(Document& document) const;

private:
    struct Entry {
        double submit, start, end, wait, elapsed, walltime, procs, nodes;
        uint32_t user;
    };

    // A log may count processors or nodes. The report uses the count that more jobs have.
    bool in_procs() const { return with_procs_ >= with_nodes_; }
    double size(const Entry& entry) const { return in_procs() ? entry.procs : entry.nodes; }
    std::string size_unit() const { return in_procs() ? "processors" : "nodes"; }

    void write_timeline(Document& document, double begin, double end) const;
    void write_waits(Document& document) const;
    void write_requests(Document& document) const;

    std::vector<Entry> entries_;
    Users users_;
    size_t with_procs_ = 0, with_nodes_ = 0;
};

} // namespace nagi::jobs
