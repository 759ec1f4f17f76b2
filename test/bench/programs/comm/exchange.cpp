// usage: exchange-LIBRARY RANKS MEETING_FILE WORK...
//
// One rank of a job that measures a communication library. After each work's results it prints the work's
// name. Start two ranks on a CPU each, or more on the same two: rank 0 then takes one, and the rest share the
// other.
#include "test/bench/programs/comm/works.h"

#include <cstdio>
#include <err.h>
#include <map>
#include <string_view>
#include <unistd.h>

namespace bench {

void Job::begin(Window& window, Window::Kind kind) const
{
    if (is_measured())
        window.begin(kind);
}

void Job::end(Window& window) const
{
    if (is_measured())
        window.end();
}

void Job::report(std::span<const Window> windows, unsigned operations) const
{
    if (!is_measured())
        return;
    for (const Window& window : windows)
        window.print(operations);
}

void Job::report(const char* figure, double value) const
{
    if (is_measured())
        dprintf(STDOUT_FILENO, "{\"figure\":\"%s\",\"value\":%g}\n", figure, value);
}

} // namespace bench

int main(int argc, char** argv)
{
    using namespace bench;
    const std::map<std::string_view, void (*)(const Job&)> works = {
        {"8", small_message},
        {"1m", large_message},
        {"uneven", uneven_messages},
        {"peers", idle_peers},
        {"halo-6", [](const Job& job) { overlapped_halo(job, 6); }},
        {"halo-26", [](const Job& job) { overlapped_halo(job, 26); }},
        {"halo-6-at-once", [](const Job& job) { halo_at_once(job, 6); }},
        {"halo-26-at-once", [](const Job& job) { halo_at_once(job, 26); }},
        {"overlap", [](const Job& job) { start_compute_wait(job, Watched::WholeRound); }},
        {"computing", [](const Job& job) { start_compute_wait(job, Watched::Computing); }},
    };
    if (argc < 4)
        errx(2, "usage: exchange-LIBRARY RANKS MEETING_FILE WORK...");
    const std::span names(argv + 3, argv + argc);
    for (const char* name : names) {
        if (!works.contains(name))
            errx(2, "no work is named '%s'", name);
    }

    Meeting meeting(argv[2], parse_count(argv[1]));
    const std::unique_ptr<Library> library = Library::open(meeting);
    const Job job{meeting, *library};
    if (meeting.ranks() > 2)
        pin_to_allowed_cpu(job.is_measured() ? 0 : 1);
    meeting.wait();
    for (const char* name : names) {
        works.at(name)(job);
        if (job.is_measured())
            dprintf(STDOUT_FILENO, "{\"work\":\"%s\"}\n", name);
        meeting.wait();
    }
}
