// mcjobs charge
#pragma once

#include "tools/mcjobs/charge/tariff.h"
#include "tools/mcjobs/text/output.h"

namespace nagi::jobs {

struct BillSettings {
    std::vector<const TextField*> groups; // a bill for each of their combinations; by default, each user
    double node_procs = unknown;          // sizes the jobs whose log counts only nodes or only processors
    double from = unknown, to = unknown;
    bool whole_jobs = false; // a job then belongs to the period in which it ends
};

// From a list such as "account,user". Throws std::invalid_argument.
std::vector<const TextField*> parse_groups(std::string_view list);

// Its queue and priority are names in the tariff, or else the factors themselves.
Result charge_one(const Tariff& tariff, const Job& job);

struct Bills {
    Result result;  // with one section
    Record heading; // has the keys of that section's records, even if there are none
};

Bills charge_all(const Tariff& tariff, Jobs& jobs, const BillSettings& settings);

} // namespace nagi::jobs
