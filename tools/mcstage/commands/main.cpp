#include "common/duration.h"
#include "common/options.h"
#include "common/size.h"
#include "tools/mcstage/commands/commands.h"
#include "tools/mcstage/commands/plan.h"

namespace nagi::stage {
namespace {

void add_bandwidth(CLI::App& command, Options& options)
{
    add_parsed(
        command, "--bandwidth", "RATE", "Copy outputs no faster than this, as in 500MB/s",
        [&](const std::string& text) { options.bandwidth = static_cast<uint64_t>(parse_bandwidth(text)); });
}

void add_packing(CLI::App& command, Options& options)
{
    command.add_flag("--compress", options.packing.compress, "Compress files with zstd");
    command.add_flag("--dedup", options.packing.dedup, "Store equal blocks once");
}

void add_quiet(CLI::App& command, Options& options)
{
    command.add_flag("-q,--quiet", options.quiet, "Print only warnings and errors");
}

CLI::App* add_run(CLI::App& app, Options& options)
{
    CLI::App& run = *app.add_subcommand("run", "Run a command on local storage: run OPTIONS -- COMMAND...");
    run.add_option("--local", options.local, "The job's own directory on fast storage")
        ->type_name("DIR")
        ->required();
    run.add_option("--global", options.global, "Where inputs come from and outputs go")
        ->type_name("DIR")
        ->required();
    run.add_option("--in", options.inputs, "Files or directories to copy in first")->type_name("GLOB");
    run.add_option("--exclude", options.excludes, "Scratch files, which stay local")->type_name("GLOB");
    run.add_option("--private", options.privates,
                   "Files that no other node uses, staged however they are created")
        ->type_name("GLOB");
    add_parsed(run, "--capacity", "SIZE", "Hold the job above this much (default: 90% of the free space)",
               [&](const std::string& text) {
                   options.capacity = parse_size(text);
                   if (options.capacity == 0U)
                       throw std::invalid_argument("it must be above 0");
               });
    add_bandwidth(run, options);
    add_parsed(run, "--patience", "TIME", "How long a failing destination may hold the job (default: 30s)",
               [&](const std::string& text) { options.patience = parse_duration(text, true); });
    add_parsed(run, "--linger", "TIME", "How long to wait for processes left by the command (default: 10s)",
               [&](const std::string& text) { options.linger = parse_duration(text, true); });
    add_packing(run, options);
    run.add_option("--archive", options.archive,
                   "At the end copy the global directory here, and pack only this copy")
        ->type_name("DIR");
    run.add_flag("--in-place", options.in_place, "Stage nothing, as on a node that cannot give the view");
    add_quiet(run, options);
    // So that a forgotten "--" gets a better answer than a list of unexpected words.
    run.allow_extras();
    return &run;
}

CLI::App* add_resume(CLI::App& app, Options& options)
{
    CLI::App& resume = *app.add_subcommand("resume", "Finish a run that was killed or met a full disk");
    resume.add_option("local,--local", options.local, "The run's local directory")
        ->type_name("DIR")
        ->required();
    resume.add_option("--global", options.global, "If given, it must be the run's own")->type_name("DIR");
    add_bandwidth(resume, options);
    add_quiet(resume, options);
    return &resume;
}

CLI::App* add_archive(CLI::App& app, Options& options)
{
    CLI::App& archive = *app.add_subcommand("archive", "Copy a directory to a further tier");
    archive.add_option("from", options.from, "The directory")->type_name("DIR")->required();
    archive.add_option("to", options.to, "Its archive")->type_name("DIR")->required();
    add_packing(archive, options);
    add_quiet(archive, options);
    return &archive;
}

CLI::App* add_restore(CLI::App& app, Options& options)
{
    CLI::App& restore = *app.add_subcommand("restore", "Give back archived or packed files, bit for bit");
    restore.add_option("from", options.from, "An archive, or a global directory")
        ->type_name("DIR")
        ->required();
    restore.add_option("to", options.to, "Where the files go (default: unpack them where they are)")
        ->type_name("DIR");
    add_quiet(restore, options);
    return &restore;
}

struct PlanOptions {
    std::vector<std::string> words;
    Campaign campaign;
    bool json = false;
};

void add_plan(CLI::App& app, PlanOptions& options)
{
    CLI::App& plan = *app.add_subcommand("plan", "Give the bandwidth that a campaign needs");
    Campaign& campaign = options.campaign;
    plan.add_option("campaign", options.words, "In words: 5 PB every 10 hours");
    add_parsed(plan, "--size", "SIZE", "What is written in each period",
               [&](const std::string& text) { campaign.bytes = static_cast<double>(parse_size(text)); });
    add_parsed(plan, "--every", "TIME", "The period",
               [&](const std::string& text) { campaign.period = parse_duration(text); });
    add_parsed(plan, "--bandwidth", "RATE", "What the file system gives, to see how long a cycle takes",
               [&](const std::string& text) { campaign.bandwidth = parse_bandwidth(text); });
    plan.add_option("--nodes", campaign.nodes, "Also give each node's share")
        ->check(CLI::Range(1, 100'000'000));
    plan.add_flag("--json", options.json, "Print JSON");
}

int plan(PlanOptions options)
{
    Campaign& campaign = options.campaign;
    if (!options.words.empty()) {
        if (campaign.bytes > 0 || campaign.period > 0)
            throw std::invalid_argument("give the campaign in words or with --size and --every, not both");
        const Campaign told = parse_campaign(CLI::detail::join(options.words, " "));
        campaign.bytes = told.bytes;
        campaign.period = told.period;
    }
    if (campaign.bytes <= 0 || campaign.period < 1e-9)
        throw std::invalid_argument(
            "give a size and a time above 0, as in: mcstage plan 5 PB every 10 hours");
    std::cout << (options.json ? plan_json(campaign) : plan_text(campaign));
    return 0;
}

int dispatch(int argc, char** argv)
{
    CLI::App app(
        "Runs a job on fast local storage, and moves its outputs to the global file system meanwhile.",
        "mcstage");
    app.set_version_flag("--version", "mcstage " NAGI_VERSION);
    app.require_subcommand(1);
    Options options;
    PlanOptions plan_options;
    const CLI::App* const run_command = add_run(app, options);
    const CLI::App* const resume_command = add_resume(app, options);
    const CLI::App* const archive_command = add_archive(app, options);
    const CLI::App* const restore_command = add_restore(app, options);
    add_plan(app, plan_options);

    // The command's words never pass through the parser, which would reinterpret some.
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    options.command.assign(std::min(dashes + 1, argv + argc), argv + argc);
    try {
        app.parse(static_cast<int>(dashes - argv), argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : status_own_error;
    }

    if (!run_command->parsed()) {
        if (!options.command.empty())
            throw std::invalid_argument("only 'mcstage run' takes a command");
        if (archive_command->parsed() || restore_command->parsed())
            return copy_tree(options, restore_command->parsed());
        return resume_command->parsed() ? resume(options) : plan(plan_options);
    }
    if (const auto extras = run_command->remaining(); !extras.empty())
        throw std::invalid_argument("unexpected '" + extras.front() + "'; the command comes after '--'");
    if (options.command.empty())
        throw std::invalid_argument("no command; give it after '--'");
    return run(options);
}

} // namespace
} // namespace nagi::stage

int main(int argc, char** argv)
try {
    return nagi::stage::dispatch(argc, argv);
} catch (const std::exception& error) {
    std::cerr << "mcstage: " << error.what() << '\n';
    return nagi::stage::status_own_error;
}
