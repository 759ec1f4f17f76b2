#include "common/duration.h"
#include "common/options.h"
#include "tools/mcjobs/commands/commands.h"
#include "tools/mcjobs/replay/options.h"
#include "tools/mcjobs/text/text.h"

#include <cstring>

namespace nagi::jobs {
namespace {

constexpr int status_failed = 1, status_usage = 2;

using Text = const std::string&;

CLI::Option* add_positive(CLI::App& command, Text name, Text type, Text help, Kind kind, double& value)
{
    return add_parsed(command, name, type, help, [kind, &value](Text text) {
        if ((value = parse_quantity(kind, text)) == 0)
            throw std::invalid_argument("it must be above 0");
    });
}

void add_setting(CLI::App& command, const ReplayOption& option, Settings& settings)
{
    const std::string name = std::string("--") + option.name;
    if (option.type)
        add_parsed(command, name, option.type, option.help, [&](Text text) { option.set(settings, text); });
    else
        command.add_flag_callback(
            name, [&] { option.set(settings, "yes"); }, option.help);
}

void add_setting(CLI::App& command, std::string_view name, Settings& settings)
{
    for (const ReplayOption& option : replay_options())
        if (option.name == name)
            add_setting(command, option, settings);
}

template <class Value> Value either(Text text, Text first, Value if_first, Text second, Value if_second)
{
    if (fold(text) != first && fold(text) != second)
        throw std::invalid_argument(quote(text) + " is not " + first + " or " + second);
    return fold(text) == first ? if_first : if_second;
}

void add_reading_options(CLI::App& command, Inputs& inputs)
{
    for (CLI::Option* option : {
             command.add_option("--columns", inputs.columns, "The columns of a table with no header")
                 ->type_name("LIST"),
             command
                 .add_option("--timezone", inputs.timezone,
                             "For times that name none (default: the local one)")
                 ->type_name("ZONE"),
             add_parsed(command, "--date-order", "dmy|mdy", "How to read 01/02/2025",
                        [&](Text text) {
                            inputs.date_order =
                                either(text, "dmy", DateOrder::DayFirst, "mdy", DateOrder::MonthFirst);
                        }),
             add_parsed(command, "--decimal", "point|comma", "How to read 1,234",
                        [&](Text text) {
                            inputs.decimal =
                                either(text, "point", DecimalMark::Point, "comma", DecimalMark::Comma);
                        }),
             command
                 .add_option("--encoding", inputs.encoding,
                             "For files with no byte-order mark (default: UTF-8)")
                 ->type_name("NAME"),
             command.add_flag("--skip-bad", inputs.skip_bad, "Report bad lines, and take the rest"),
         })
        option->group("Reading files");
}

CLI::App& add_command(CLI::App& app, Text name, Text help, Request& request, void (*run)(const Request&))
{
    CLI::App& command = *app.add_subcommand(name, help);
    command.callback([&request, run] { run(request); });
    command.add_flag("--json", request.json, "Print JSON");
    add_parsed(command, "--db", "FILE", "The database (default: mcjobs.db)", [&](Text path) {
        if ((request.database = path).empty())
            throw std::invalid_argument("the name is empty");
    });
    add_reading_options(command, request.inputs);
    return command;
}

// A command that works on jobs.
CLI::App& add_analysis(CLI::App& app, Text name, Text help, Request& request, void (*run)(const Request&))
{
    CLI::App& command = add_command(app, name, help, request, run);
    command.add_option("files", request.inputs.files, "Logs to use in place of the database")
        ->type_name("FILE")
        ->excludes("--db");
    for (CLI::Option* option : {
             command.add_option("--user", request.user, "Only this user's jobs")->type_name("NAME"),
             command.add_option("--account", request.account, "Only this account's jobs")->type_name("NAME"),
             command.add_option("--cluster", request.inputs.cluster, "Only this cluster's jobs")
                 ->type_name("NAME"),
             command.add_option("--from", request.from, "Only jobs that ended then or later")
                 ->type_name("DATE"),
             command.add_option("--to", request.to, "Only jobs that ended before then")->type_name("DATE"),
         })
        option->group("Choosing jobs");
    return command;
}

void add_import(CLI::App& app, Request& request)
{
    CLI::App& command = add_command(app, "import", "Store the jobs of logs and records", request, run_import);
    Inputs& inputs = request.inputs;
    command
        .add_option("files", inputs.files,
                    "mcexec records, logs of Slurm, PBS, LSF or Grid Engine, SWF or CSV")
        ->type_name("FILE");
    command.add_option("--io-read", inputs.io_read, "Read samples: jobid,YYYYmmddHHMMSS,bytes per second")
        ->type_name("FILE")
        ->allow_extra_args(false);
    command.add_option("--io-write", inputs.io_write, "Write samples")
        ->type_name("FILE")
        ->allow_extra_args(false);
    command.add_option("--cluster", inputs.cluster, "The cluster that these files come from")
        ->type_name("NAME");
}

void add_report(CLI::App& app, Request& request)
{
    CLI::App& command =
        add_analysis(app, "report", "Write an HTML page of plots and tables", request, run_report);
    command.add_option("-o,--output", request.output, "The page (default: report.html, or none with --json)")
        ->type_name("FILE");
    NodePeaks& peaks = request.report.peaks;
    add_positive(command, "--peak-flops", "FLOPS", "A node's peak, as in 128G", Kind::Flops, peaks.flops);
    add_positive(command, "--peak-bandwidth", "RATE", "A node's peak memory bandwidth, as in 64GB/s",
                 Kind::Rate, peaks.bandwidth);
    add_parsed(command, "--top", "N", "How many wasteful jobs to list (default: 25)", [&](Text text) {
        request.report.top = static_cast<size_t>(std::min(parse_quantity(Kind::Count, text), 1e9));
    });
}

void add_predict(CLI::App& app, Request& request)
{
    CLI::App& command =
        add_analysis(app, "predict", "Estimate run times from users' earlier jobs", request, run_predict);
    add_setting(command, "window", request.replay);
    add_setting(command, "seed", request.replay);
    command.add_flag("--per-job", request.per_job, "Also print each job's estimates");
}

void add_replay(CLI::App& app, Request& request)
{
    CLI::App& command =
        add_analysis(app, "replay", "Simulate the jobs under a scheduling policy", request, run_replay);
    for (const ReplayOption& option : replay_options())
        add_setting(command, option, request.replay);
    command
        .add_option("--sweep", request.sweeps, "Replay for each value: policy=fcfs,easy or procs=200..280:20")
        ->type_name("OPTION=VALUES")
        ->allow_extra_args(false);
}

void add_charge(CLI::App& app, Request& request)
{
    CLI::App& command =
        add_analysis(app, "charge", "Bill users or accounts, or price one job", request, run_charge);
    command.add_option("--tariff", request.tariff, "Changes to the default tariff")->type_name("FILE");
    command.get_option("--from")->description("The start of the period to bill");
    command.get_option("--to")->description("Its end, which is not part of it");
    BillSettings& bills = request.bills;
    add_parsed(command, "--by", "LIST",
               "One bill for each user (the default), account, queue, priority, cluster or job",
               [&](Text text) { bills.groups = parse_groups(text); });
    command.add_flag("--csv", request.csv, "Print the bills as CSV")->excludes("--json");
    command.add_flag("--whole-jobs", bills.whole_jobs,
                     "Do not split jobs: bill each in the period in which it ends");
    add_positive(command, "--node-procs", "N",
                 "Processors in a node, for logs that count only one of the two", Kind::Count,
                 bills.node_procs);

    Job& job = request.one_job;
    job.nodes = 1;
    CLI::Option* elapsed =
        add_parsed(command, "--elapsed", "TIME", "Price one job that ran so long, as in 1h",
                   [&](Text text) { job.elapsed = parse_duration(text); });
    elapsed->group("One job")->excludes("files", "--user", "--account", "--cluster", "--from", "--to", "--by",
                                        "--csv", "--whole-jobs");
    for (CLI::Option* option : {
             add_parsed(command, "--walltime", "TIME", "The time that it asked for",
                        [&](Text text) { job.walltime = parse_duration(text); }),
             add_positive(command, "--nodes", "N", "Its nodes (default: 1)", Kind::Count, job.nodes),
             add_positive(command, "--procs", "N", "Its cores, on all its nodes", Kind::Count, job.procs),
             add_parsed(command, "--gpus", "N", "Its GPUs, on all its nodes (default: 0)",
                        [&](Text text) { job.gpus = parse_quantity(Kind::Count, text); }),
             command.add_option("--queue", job.queue, "A name in the tariff, or a factor")->type_name("NAME"),
             command.add_option("--priority", job.priority, "A name in the tariff, or a factor")
                 ->type_name("NAME"),
         })
        option->group("One job")->needs(elapsed);
}

int dispatch(int argc, char** argv)
{
    CLI::App app("Stores the job logs of a computing centre, and tells what they show.", "mcjobs");
    app.set_version_flag("--version", "mcjobs " NAGI_VERSION);
    app.require_subcommand(0, 1);
    app.failure_message([](const CLI::App*, const CLI::Error& error) {
        return std::string("mcjobs: ") + error.what() + "\n";
    });
    Request request;
    add_import(app, request);
    add_analysis(app, "list", "Print the jobs as CSV or JSON", request, run_list)
        .add_flag("--csv")
        ->description("Print CSV, which is the default")
        ->excludes("--json");
    add_report(app, request);
    add_predict(app, request);
    add_replay(app, request);
    add_charge(app, request);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : status_usage;
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return status_usage;
    }
    if (std::fflush(stdout) != 0)
        throw std::runtime_error(std::string("cannot write the output: ") + std::strerror(errno));
    return 0;
}

} // namespace
} // namespace nagi::jobs

int main(int argc, char** argv)
{
    using namespace nagi::jobs;
    try {
        return dispatch(argc, argv);
    } catch (const std::invalid_argument& error) {
        warn(error.what());
        return status_usage;
    } catch (const std::exception& error) {
        warn(error.what());
        return status_failed;
    }
}
