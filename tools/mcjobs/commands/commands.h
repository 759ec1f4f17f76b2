// The subcommands, once the command line is parsed. A wrong use throws std::invalid_argument.
#pragma once

#include "tools/mcjobs/charge/charge.h"
#include "tools/mcjobs/commands/import.h"
#include "tools/mcjobs/replay/simulation.h"
#include "tools/mcjobs/report/report.h"

namespace nagi::jobs {

struct Request {
    bool json = false, csv = false;
    std::string database = "mcjobs.db";
    Inputs inputs;
    std::string user, account, from, to;

    std::string output;
    ReportSettings report;
    bool per_job = false;
    Settings replay; // predict shares some of these
    std::vector<std::string> sweeps;
    std::string tariff;
    BillSettings bills;
    Job one_job;
};

void run_import(const Request& request);
void run_list(const Request& request);
void run_report(const Request& request);
void run_predict(const Request& request);
void run_replay(const Request& request);
void run_charge(const Request& request);

} // namespace nagi::jobs
