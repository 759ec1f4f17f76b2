// mcexec's command line and environment. See docs/man/mcexec.1.
#pragma once

#include <sys/resource.h>

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "mcexec/program/start_record.h"
#include "mcexec/record/recorder.h"

namespace nagi {

// Ends mcexec with one line and a status.
class Failure : public std::runtime_error {
public:
    explicit Failure(const std::string& message, int status = 1) : runtime_error(message), status_(status) {}
    int status() const { return status_; }

private:
    int status_;
};

struct Options {
    unsigned instance = 0;
    unsigned ranks = 0; // Zero takes all the free cores.
    unsigned first_core = 0;
    std::string memory_nodes;
    uint64_t heap_step = 0;
    uint64_t stack_premap = default_stack_premap;
    std::optional<rlim_t> stack_limit, hard_stack_limit;
    uint64_t far_bytes = 0;
    bool one_page_table = false;
    bool prdma = false;
    unsigned pvas_copies = 0;
    bool trace = false;
    bool no_yield = false;
    bool parallel_io = false;
    bool leave_proxy_unbound = false;
    std::vector<std::string> utility_threads; // Lists of patterns.
    unsigned utility_rank = 0;
    bool last_core_serves = false;
    RecordOptions record;
    std::span<char* const> command; // A null follows it.
};

// Exits after --help or --version.
Options parse_options(std::span<char* const> words);

} // namespace nagi
