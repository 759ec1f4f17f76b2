#include "common/duration.h"
#include "common/options.h"
#include "tools/mcnoise/commands.h"
#include "tools/mcnoise/projection.h"

namespace nagi::noise {
namespace {

constexpr int status_failed = 1, status_usage = 2;

struct Options {
    Request request;
    Comparison comparison;
    Outputs outputs;
    Projection projection;
    std::vector<std::string> files;
};

struct Range {
    double least;
    double most;
};

constexpr Range any_time{1, 1e18};

double parse_ns(const std::string& text, Range range, bool bare_is_seconds = false)
{
    const double ns = std::round(parse_duration(text, bare_is_seconds) * second);
    if (ns < range.least || ns > range.most)
        throw std::invalid_argument("'" + text + "' must be at " +
                                    (ns < range.least ? "least " + format_duration(range.least / second)
                                                      : "most " + format_duration(range.most / second)));
    return ns;
}

CLI::Option* add_time(CLI::App& command, const std::string& name, double& ns, Range range,
                      const std::string& help)
{
    return add_parsed(command, name, "TIME", help,
                      [&ns, range](const std::string& text) { ns = parse_ns(text, range); });
}

void add_cpus(CLI::App& command, const std::string& name, Cpus& cpus, const std::string& help)
{
    add_parsed(command, name, "LIST", help, [&cpus](const std::string& text) { cpus = parse_cpus(text); });
}

Source parse_injection(const std::string& text)
{
    const size_t slash = text.find('/');
    if (slash == std::string::npos)
        throw std::invalid_argument("give a length and a period, as in 200us/10ms");
    const Source source{parse_ns(text.substr(slash + 1), {1e6, 3600 * second}),
                        parse_ns(text.substr(0, slash), any_time)};
    // Otherwise the measuring loop might never run again.
    if (source.length > source.period / 2)
        throw std::invalid_argument("the length may be at most half the period, which comes second");
    return source;
}

CLI::Option* add_quantum(CLI::App& command, Request& request)
{
    return add_time(command, "--quantum", request.quantum, {1e3, 10 * second},
                    "The length of a sample (default: 100us)");
}

void add_measuring(CLI::App& command, Options& options)
{
    Request& request = options.request;
    add_parsed(command, "--duration,-d", "TIME", "How long to measure (default: 5s)",
               [&](const std::string& text) {
                   request.duration = parse_ns(text, {1e6, 7 * 86400 * second}, true);
               });
    add_time(command, "--threshold", request.threshold, any_time,
             "A longer loss is a detour (default: 1us, or 5% of the quantum)");
    add_parsed(command, "--inject", "LENGTH/PERIOD", "Add known noise to each core, as in 200us/10ms",
               [&](const std::string& text) { request.injection = parse_injection(text); });
    command.add_option("--csv", options.outputs.csv, "Write every sample")->type_name("FILE");
    command.add_flag("-q,--quiet", request.quiet, "Show no progress");
}

void add_outputs(CLI::App& command, Outputs& outputs,
                 const std::string& page_help = "Write a page with plots")
{
    command.add_option("-o,--html", outputs.html, page_help)->type_name("FILE");
    command.add_flag("--json", outputs.json, "Print JSON in place of the tables");
}

void add_method(CLI::App& app, Options& options, Method method, const std::string& help)
{
    CLI::App& command = *app.add_subcommand(name_of(method), help);
    add_cpus(command, "--cpus,-c", options.request.cpus, "The cores, as in 2-5,12 (default: all allowed)");
    CLI::Option* const quantum = method == Method::Detour ? nullptr : add_quantum(command, options.request);
    if (method == Method::FixedWork)
        command.add_option("--work", options.request.work, "Steps in a sample, to repeat an earlier run's")
            ->check(CLI::Range(uint64_t{100}, uint64_t{100'000'000'000}))
            ->excludes(quantum);
    add_measuring(command, options);
    add_outputs(command, options.outputs);
    command.callback([&options, method] {
        options.request.method = method;
        run_measurement(options.request, options.outputs);
    });
}

Method parse_method(const std::string& text)
{
    for (const Method method : {Method::FixedWork, Method::FixedTime, Method::Detour})
        if (CLI::detail::to_lower(text) == name_of(method))
            return method;
    throw std::invalid_argument("'" + text + "' is not fwq, ftq or detour");
}

void add_compare(CLI::App& app, Options& options)
{
    CLI::App& command = *app.add_subcommand("compare", "Measure the LWK and Linux, and write a page");
    Comparison& comparison = options.comparison;
    add_parsed(command, "--method", "NAME", "fwq (the default), ftq or detour",
               [&](const std::string& text) { options.request.method = parse_method(text); });
    add_cpus(command, "--linux-cpus", comparison.linux_cpus,
             "Default: the isolated ones, or else the upper half");
    add_cpus(command, "--lwk-cpus", comparison.lwk_cpus, "Default: all that mcexec gives");
    command.add_flag("--disturb", comparison.disturb,
                     "Fork, write and unmap on Linux's other cores meanwhile");
    command.add_option("--launcher", comparison.launcher, "In place of mcexec")->type_name("WORDS");
    add_quantum(command, options.request);
    add_measuring(command, options);
    add_outputs(command, options.outputs, "The page (default: mcnoise.html)");
    command.callback([&options] {
        if (options.outputs.html.empty())
            options.outputs.html = "mcnoise.html";
        run_comparison(options.comparison, options.request, options.outputs);
    });
}

void add_report(CLI::App& app, Options& options)
{
    CLI::App& command = *app.add_subcommand("report", "Show saved results side by side");
    command.add_option("results", options.files, "What --json printed")->type_name("FILE")->required();
    add_outputs(command, options.outputs);
    command.callback([&options] { run_report(options.files, options.outputs); });
}

void add_project(CLI::App& app, Projection& projection)
{
    CLI::App& command = *app.add_subcommand("project", "Give the slowdown of a bulk-synchronous job");
    command.add_option("results", projection.files, "Measured noise: what --json printed")->type_name("FILE");
    add_time(command, "--length,-L", projection.length, any_time, "Or noise of this length...");
    add_time(command, "--every,-I", projection.period, any_time, "...at this interval, on each thread");
    add_time(command, "--step,-S", projection.step, any_time, "The computing between two barriers")
        ->required();
    add_parsed(command, "--threads,-N", "COUNT", "May be repeated (default: 1, 10, ... 1000000)",
               [&](const std::string& text) { projection.threads.push_back(parse_threads(text)); })
        ->trigger_on_parse();
    command.add_flag("--json", projection.json, "Print JSON");
    command.callback([&projection] {
        if (projection.threads.empty())
            projection.threads = {1, 10, 100, 1e3, 1e4, 1e5, 1e6};
        run_projection(projection);
    });
}

int dispatch(int argc, char** argv)
{
    CLI::App app("Measures how much a kernel disturbs a computing thread, on Linux or under mcexec.",
                 "mcnoise");
    app.set_version_flag("--version", "mcnoise " NAGI_VERSION);
    app.require_subcommand(0, 1);
    Options options;
    add_method(app, options, Method::FixedWork, "Fixed work quantum: time the same work again and again");
    add_method(app, options, Method::FixedTime, "Fixed time quantum: count the work done in equal times");
    add_method(app, options, Method::Detour, "Read the clock without pause, and keep the gaps");
    add_compare(app, options);
    add_report(app, options);
    add_project(app, options.projection);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : status_usage;
    }
    if (!app.get_subcommands().empty())
        return 0;
    std::cerr << app.help();
    return status_usage;
}

} // namespace
} // namespace nagi::noise

int main(int argc, char** argv)
try {
    return nagi::noise::dispatch(argc, argv);
} catch (const std::bad_alloc&) {
    std::cerr << "mcnoise: out of memory; give a shorter duration, a longer quantum or fewer cores\n";
    return nagi::noise::status_failed;
} catch (const std::exception& error) {
    std::cerr << "mcnoise: " << error.what() << '\n';
    return nagi::noise::status_failed;
}
