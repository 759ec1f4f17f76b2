// mcstat: shows who has each CPU and how much memory, the jobs, and what each core has done.
#include <climits>
#include <thread>

#include "common/duration.h"
#include "ihk/cli/command.h"
#include "ihk/lib/error.h"
#include "ihk/process/process.h"
#include "ihk/survey/survey.h"

namespace nagi::ihk {
namespace {

struct Options {
    Text delay, count, pid, file;
    bool json = false, prometheus = false;
};

// Returns what it has shown.
Survey show_survey(const Options& options, const std::optional<Survey>& earlier)
{
    Survey survey = take_survey();
    const std::string text = options.json         ? as_json(survey)
                             : options.prometheus ? as_prometheus(survey)
                                                  : as_tables(survey, earlier ? &*earlier : nullptr);
    check(std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0, "write", "the output");
    return survey;
}

void show(const Options& options)
{
    if (options.json && options.prometheus)
        throw Error(EINVAL, "choose one of --json and --prometheus");
    if (options.pid && (options.json || options.prometheus))
        throw Error(EINVAL, "-p prints text as in /proc, and takes neither --json nor --prometheus");
    if (options.file && !options.pid)
        throw Error(EINVAL, "--file needs -p PID");
    const std::chrono::duration<double> delay(parse_duration(options.delay.value_or("1"), true));
    const unsigned count = options.count   ? parse_number(*options.count, "COUNT", UINT_MAX)
                           : options.delay ? UINT_MAX
                                           : 1;
    if (delay.count() == 0 || count == 0)
        throw Error(EINVAL, "DELAY and COUNT must be above zero");

    std::optional<Survey> earlier;
    for (unsigned round = 0; round < count; round++) {
        if (round > 0)
            std::this_thread::sleep_for(delay);
        if (options.pid)
            show_process(parse_number(*options.pid, "PID", INT_MAX), options.file);
        else
            earlier = show_survey(options, earlier);
    }
}

} // namespace
} // namespace nagi::ihk

int main(int argc, char** argv)
{
    using namespace nagi::ihk;
    Command command("mcstat",
                    "Show the partitions, their jobs and each core's counters. It interrupts no core.");
    Options options;
    command.flag("--json", options.json, "Print one line of JSON each time");
    command.flag("--prometheus", options.prometheus, "Print Prometheus's text format");
    command.option("-p,--pid", "PID", options.pid,
                   "Show a process of a job: its threads, and its files in /proc");
    command.option("-f,--file", "NAME", options.file,
                   "With -p, only threads, status, stat, statm, maps or numa_maps");
    command.option("DELAY", "", options.delay, "Repeat after so many seconds, or as in 500ms");
    command.option("COUNT", "", options.count, "Stop after so many times");
    return command.run(argc, argv, [&] { show(options); });
}
