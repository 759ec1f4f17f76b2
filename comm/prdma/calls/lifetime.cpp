// MPI_Init and MPI_Finalize. The other calls are redirected only once all that they need is there.
#include <sched.h>

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "comm/prdma/calls/hook.h"
#include "comm/prdma/calls/matching.h"
#include "comm/prdma/lanes/outlet.h"
#include "comm/prdma/support/directory.h"

namespace prdma {
namespace {

int world_rank;
bool wants_report;

uint32_t setting(const char* name, uint32_t usual, uint32_t most)
{
    const char* const variable = std::getenv(name);
    const std::string_view text = variable ? variable : "";
    if (text.empty())
        return usual;
    uint32_t value = 0;
    if (const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
        end != text.end() || error != std::errc() || value > most) {
        std::fprintf(stderr, "prdma: %s is '%s', and must be a number from 0 to %" PRIu32 "\n", name,
                     variable, most);
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    return value;
}

// The cause is seldom one rank's alone.
void say_why_off(const std::string& reason)
{
    if (world_rank == 0 || wants_report)
        std::fprintf(stderr, "prdma: rank %d: off, since %s\n", world_rank, reason.c_str());
}

bool join(bool have_all_ranks)
{
    llc_address own;
    bool is_ready = llc_open(&llc) == 0 && register_cells() == 0 && llc_own_address(llc, &own) == 0;
    if (!is_ready)
        say_why_off(std::string("LLC cannot start: ") + llc_error());
    if (have_all_ranks) {
        gather_addresses(is_ready ? std::optional(own) : std::nullopt);
    } else if (is_ready && !(is_ready = publish_address(own))) {
        say_why_off(
            "the launcher has no name service. If all ranks have this library, set PRDMA_ALL_RANKS=1");
    }
    if (!is_ready && llc)
        llc_close(llc);
    return is_ready;
}

void report()
{
    llc_counters counters{};
    llc_read_counters(llc, &counters);
    const auto& [sends, receives, lanes] = statistics;
    std::fprintf(stderr,
                 "prdma: rank %d: patterns carried %" PRIu64 " of %" PRIu64 " sends and %" PRIu64
                 " of %" PRIu64 " receives; %" PRIu64 " lanes, %" PRIu64 " rendezvous\n",
                 world_rank, sends.carried, sends.started(), receives.carried, receives.started(), lanes,
                 counters.rendezvous);
}

// MPI runs the program's callbacks for MPI_COMM_SELF first, and a lane may still be owed their messages.
int finalize()
{
    withdraw_address();
    retire_for_good();
    const int error = real<PMPI_Finalize>();
    for (; !Outlet::tidy(); sched_yield())
        drive_llc();
    if (wants_report)
        report();
    llc_close(llc);
    return error;
}

// Far from the tags that programs choose, at either end of the range.
int choose_token_tag()
{
    int* highest = nullptr;
    int found = 0;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    return *highest - *highest / 7;
}

void begin()
{
    PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    wants_report = setting("PRDMA_REPORT", 0, 1);
    longest_pause = setting("PRDMA_PAUSE", longest_pause, UINT32_MAX);
    if (!join(setting("PRDMA_ALL_RANKS", 0, 1)))
        return;

    token_tag = choose_token_tag();
    PMPI_Comm_dup(MPI_COMM_SELF, &private_comm);
    PMPI_Comm_set_errhandler(private_comm, MPI_ERRORS_RETURN);
    add_communicator(MPI_COMM_WORLD, 1);
    add_communicator(MPI_COMM_SELF, 2);

    int level = 0;
    PMPI_Query_thread(&level);
    is_threaded = level == MPI_THREAD_MULTIPLE;
    hook_communicators();
    hook_completion();
    hook_messages();
    hook_requests();
    HOOK_UNLOCKED(Finalize, finalize);
    if (is_threaded)
        hook_blocking_calls_for_threads();
}

template <auto Call, class... Arguments> int initialize(Arguments... arguments)
{
    const int error = real<Call>(arguments...);
    if (error == MPI_SUCCESS)
        begin();
    return error;
}

} // namespace
} // namespace prdma

void prdma_attach(prdma::Redirect its_redirect)
{
    using namespace prdma;
    redirect = its_redirect;
    HOOK_UNLOCKED(Init, initialize<PMPI_Init>);
    HOOK_UNLOCKED(Init_thread, initialize<PMPI_Init_thread>);
}
