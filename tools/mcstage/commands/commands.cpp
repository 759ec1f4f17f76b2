#include "tools/mcstage/commands/commands.h"

#include "tools/mcstage/copy/archive.h"
#include "tools/mcstage/job/job.h"
#include "tools/mcstage/job/keeper.h"
#include "tools/mcstage/move/recovery.h"
#include "tools/mcstage/state/inputs.h"
#include "tools/mcstage/view/view.h"

#include <cstring>

#include <fmt/core.h>
#include <sys/wait.h>

namespace nagi::stage {
namespace {

fs::path resolve(const std::string& directory, std::string_view option)
{
    if (directory.empty())
        throw std::runtime_error(fmt::format("{} is empty", option));
    const fs::path path = fs::weakly_canonical(fs::absolute(directory));
    if (fs::exists(path) && !fs::is_directory(path))
        throw std::runtime_error(fmt::format("{} '{}' is not a directory", option, directory));
    return path.has_filename() ? path : path.parent_path();
}

void make_writable_directory(const fs::path& path)
{
    std::error_code error;
    fs::create_directories(path, error);
    errno = error.value();
    if (error || access(path.c_str(), R_OK | W_OK | X_OK) != 0)
        fail("write to", path);
}

// Whatever appears in the local directory is taken for an output, so it must be the job's alone.
void refuse_shared(const fs::path& local)
{
    constexpr fs::perms shared = fs::perms::sticky_bit | fs::perms::others_write;
    if ((fs::status(local).permissions() & shared) == shared && !fs::is_empty(local))
        throw std::runtime_error(fmt::format(
            "'{0}' is shared with other programs; give the job its own directory, such as '{0}/job'",
            local.string()));
}

std::vector<std::string> normal_patterns(const std::vector<std::string>& patterns)
{
    std::vector<std::string> normal;
    for (const std::string& pattern : patterns) {
        const fs::path path = fs::path(pattern).lexically_normal();
        normal.push_back(path.has_filename() ? path : path.parent_path());
    }
    return normal;
}

// The job changes directory, but in `./a.out` and `mcexec ./a.out` the user means the program here.
std::vector<std::string> keep_programs_in_reach(std::vector<std::string> command, const Workspace& local,
                                                const Inputs& inputs, const std::string& global)
{
    for (std::string& word : command) {
        const bool is_path = &word == &command.front() ? word.find('/') != std::string::npos
                                                       : word.starts_with("./") || word.starts_with("../");
        const std::string name = fs::path(word).lexically_normal();
        std::error_code invalid;
        if (is_path && fs::current_path(invalid) != global &&
            !fs::exists(fs::path(local.root()) / word, invalid) && !inputs.global.contains(name) &&
            fs::is_regular_file(word, invalid) && access(word.c_str(), X_OK) == 0)
            word = fs::absolute(word);
    }
    return command;
}

void prepare_in_place(const std::optional<std::string>& reason, Sources inputs, const Workspace& local,
                      Journal& journal, Progress& progress)
{
    const Settings& settings = journal.settings();
    if (metadata_of(join(settings.global, store_name)))
        throw std::runtime_error(fmt::format(
            "a job with no view would miss the packed files in '{0}'; first run: mcstage restore '{0}'",
            settings.global));
    if (reason)
        progress.say("this node cannot give the job a view (" + *reason +
                     "), so nothing is staged: it runs in the global directory");
    if (!settings.excludes.empty() || settings.global_packing().any())
        progress.say(
            "with no view, excluded files stay in the global directory, and no file there is packed");
    std::erase_if(inputs, [&](const auto& input) {
        return input.second.starts_with(local.root() + '/') && matches_any(input.first, settings.excludes);
    });
    copy_inputs(inputs, Role::GlobalInput, local, journal, progress);
}

// Puts the inputs in place, and chooses how the job will run.
Launch prepare(const Options& options, Inputs inputs, const Workspace& local, Journal& journal,
               Progress& progress)
{
    const Settings& settings = journal.settings();
    Launch launch;
    launch.linger = options.linger;
    const std::optional<std::string> obstacle =
        options.in_place ? std::nullopt : why_no_view(local, settings.global);
    launch.with_view = !options.in_place && !obstacle;
    Sources existing = record_existing(local, journal);
    if (launch.with_view) {
        // The job would see the local one, and might change what the user did not mean.
        for (const auto& [name, source] : inputs.global)
            if (existing.contains(name) && !fs::is_directory(source))
                throw std::runtime_error("the input '" + source + "' would overwrite '" + local / name + "'");
        copy_inputs(inputs.outside, Role::Input, local, journal, progress);
        launch.fetched = fetch(inputs.global, local, settings.capacity, progress);
    } else {
        existing.insert(inputs.outside.begin(), inputs.outside.end());
        prepare_in_place(obstacle, existing, local, journal, progress);
        inputs.global.merge(existing);
    }
    launch.command = keep_programs_in_reach(options.command, local, inputs, settings.global);
    return launch;
}

std::string describe(std::optional<int> status)
{
    if (!status)
        return "the command's end was not recorded, so any file that it was writing is as it left it";
    if (WIFSIGNALED(*status))
        return fmt::format("the command was ended by signal {} ({})", WTERMSIG(*status),
                           strsignal(WTERMSIG(*status)));
    return fmt::format("the command exited with status {}", WEXITSTATUS(*status));
}

void show_errors(const std::vector<std::string>& errors, Progress& progress)
{
    constexpr size_t most_shown = 10;
    for (size_t error = 0; error < std::min(errors.size(), most_shown); ++error)
        progress.say(errors[error]);
    if (errors.size() > most_shown)
        progress.say(fmt::format("and {} more", errors.size() - most_shown));
}

// For when the keeper has gone. Returns what went wrong.
std::vector<std::string> finish(const Workspace& local, const Options& options)
try {
    Progress progress(options.quiet);
    Journal journal = Journal::load(local.journal());
    const Settings& settings = journal.settings();
    if (!fs::is_directory(settings.global))
        return {"the global directory '" + settings.global + "' is missing"};
    remove_drafts(local, journal);
    if (journal.version() == 1)
        upgrade_from_version_1(local, journal);
    std::vector<std::string> errors = move_the_rest(local, journal, progress, options.bandwidth);
    if (progress.has_moved_any())
        progress.summarise(settings.global);
    if (errors.empty() && !settings.archive.empty()) {
        Progress archiving(options.quiet);
        errors = archive(settings.global, settings.archive, settings.packing, archiving);
        archiving.summarise(settings.archive);
    }
    return errors;
} catch (const std::exception& error) {
    return {error.what()};
}

// Returns the exit status. `otherwise` gives it for a command that did not exit by itself.
int await_and_finish(std::optional<Job>& job, const Workspace& local, const Options& options,
                     Progress& progress, int (*otherwise)(std::optional<int>))
{
    const bool patient = job->await(progress);
    const std::optional<int> status = job->wait_status();
    job.reset();
    const std::vector<std::string> errors =
        patient ? finish(local, options) : std::vector<std::string>{"stopped by a signal"};
    show_errors(errors, progress);
    const bool exited = status && WIFEXITED(*status);
    if (!exited || !errors.empty() || (status != 0 && options.command.empty()))
        progress.say(describe(status));
    if (!errors.empty()) {
        progress.say(
            fmt::format("not finished, and nothing is lost; run: mcstage resume --local '{}'", local.root()));
        return status_unfinished;
    }
    local.remove_state();
    return exited ? WEXITSTATUS(*status) : otherwise(status);
}

} // namespace

int run(const Options& options)
{
    const fs::path root = resolve(options.local, "--local");
    const fs::path global = resolve(options.global, "--global");
    const fs::path archive = options.archive ? resolve(*options.archive, "--archive") : fs::path();
    if (is_within(root, global) || is_within(global, root))
        throw std::runtime_error(
            "--local and --global must be separate directories, neither inside the other");
    for (const fs::path& other : {root, global})
        if (options.archive && (is_within(archive, other) || is_within(other, archive)))
            throw std::runtime_error(
                "--archive must be separate from --local and --global, neither inside the other");
    const Inputs inputs = find_inputs(options.inputs, global);
    make_writable_directory(global);
    if (options.archive)
        make_writable_directory(archive);
    const bool is_new = !fs::exists(root);
    make_writable_directory(root);
    if (is_new)
        fs::permissions(root, fs::perms::owner_all);

    if (!fs::exists(root / Workspace::state_name))
        refuse_shared(root);
    const Workspace local(root);
    if (fs::exists(local.journal()))
        throw std::runtime_error(fmt::format(
            "'{0}' holds an unfinished run; first run: mcstage resume --local '{0}'", root.string()));

    std::signal(SIGCHLD, SIG_DFL);
    Progress progress(options.quiet);
    std::optional<Journal> journal;
    std::optional<Job> job;
    try {
        fs::remove(local.job());
        journal = Journal::create(local.journal(),
                                  {random_id(), global,
                                   options.capacity.value_or(fs::space(root).available / 10 * 9),
                                   options.bandwidth, options.patience, normal_patterns(options.excludes),
                                   normal_patterns(options.privates), options.packing, archive});
        Launch launch = prepare(options, inputs, local, *journal, progress);
        launch.signal_mask = job.emplace(local).callers_signal_mask();
        journal->start();
        start_keeper(local, *journal, progress, launch);
        if (!job->has_begun())
            throw std::runtime_error("the command has not been started");
    } catch (const std::exception&) {
        if (journal)
            remove_inputs(local, *journal);
        local.remove_state();
        throw;
    }
    journal.reset();
    return await_and_finish(job, local, options, progress, [](std::optional<int> status) {
        return status ? 128 + WTERMSIG(*status) : status_own_error;
    });
}

int resume(const Options& options)
{
    const fs::path root = resolve(options.local, "--local");
    if (!fs::exists(root))
        throw std::runtime_error(fmt::format("--local '{}' does not exist", options.local));
    Progress progress(options.quiet);
    const Workspace local(root);
    if (!fs::exists(local.journal())) {
        local.remove_state();
        if (!options.quiet)
            progress.say(fmt::format("'{}' holds no unfinished run", root.string()));
        return 0;
    }

    std::optional<Job> job;
    {
        Journal journal = Journal::load(local.journal());
        if (!options.global.empty() && resolve(options.global, "--global") != journal.settings().global)
            throw std::runtime_error(fmt::format("the run in '{}' has the global directory '{}', not '{}'",
                                                 root.string(), journal.settings().global, options.global));
        // The job's own file tells the truth even if the journal has been damaged.
        if (!job.emplace(local).has_begun() && !journal.started()) {
            remove_drafts(local, journal);
            remove_inputs(local, journal);
            local.remove_state();
            progress.say("the command had not started; the copies of its inputs have been removed");
            return 0;
        }
    }
    if (job->is_running() && !options.quiet)
        progress.say("the command is still running; taking it over");
    if (options.bandwidth != 0)
        job->tell_keeper(signal_bandwidth(), options.bandwidth);
    return await_and_finish(job, local, options, progress, [](std::optional<int>) { return 0; });
}

int copy_tree(const Options& options, bool restoring)
{
    const std::string from = resolve(options.from, "the source");
    const std::string to = options.to ? resolve(*options.to, "the destination").string() : from;
    Progress progress(options.quiet);
    const std::vector<std::string> errors =
        restoring ? restore(from, to, progress) : archive(from, to, options.packing, progress);
    progress.summarise(to);
    show_errors(errors, progress);
    return errors.empty() ? 0 : status_unfinished;
}

} // namespace nagi::stage
