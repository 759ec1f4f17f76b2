#include "ihk/process/process.h"

#include <fmt/core.h>

#include <algorithm>

#include "ihk/cli/command.h"
#include "ihk/lib/device.h"
#include "ihk/lib/error.h"
#include "ihk/survey/survey.h"
#include "mcexec/proxy/view/bits.h"
#include "mcexec/proxy/view/files.h"

namespace nagi::ihk {
namespace {

using std::string_view;

// Asks the driver, which tells as much as Linux lets the caller read in /proc.
class Outsider {
public:
    Outsider(unsigned pid, const std::string& directory) : pid_(pid), proof_(open_proof(directory)) {}

    // What has gone meanwhile has no answer, as for a shadow. The process itself must be there.
    long inquire(int /*pid*/, nagi_inquiry inquiry, uint64_t argument)
    try {
        if (inquiry == NAGI_INQUIRE_NAME) // To learn it would interrupt a core.
            return -ENOENT;
        question_ = {proof_.get(), inquiry, argument, {}};
        pool_.exchange(NAGI_ASK_ABOUT_TASK, question_);
        return 0;
    } catch (const Error& error) {
        if (error.number() != ESRCH && error.number() != ENOENT)
            throw;
        if (inquiry == NAGI_INQUIRE_PROCESS)
            throw Error(ESRCH, "process {} does not run on an LWK", pid_);
        return -error.number();
    }

    const nagi_payload& payload() const { return question_.answer; }

private:
    File open_proof(const std::string& directory) const
    {
        if (File maps(open((directory + "maps").c_str(), O_RDONLY | O_CLOEXEC)); maps.get() >= 0)
            return maps;
        if (errno == ENOENT)
            throw Error(ESRCH, "there is no process {}", pid_);
        return {directory + "stat", O_RDONLY};
    }

    unsigned pid_;
    File proof_;
    Device pool_{pool_path(), NAGI_POOL};
    nagi_task_question question_{};
};

// `text` is Linux's `stat` of the thread.
void write_thread(unsigned tid, string_view text, const nagi_thread_facts& thread, view::Output& out)
{
    constexpr int fields_from_state_to_times = 10;
    const size_t name_start = text.find('(') + 1, name_end = text.rfind(')');
    string_view rest = text.substr(name_end + 1);
    const string_view state = view::take_word(rest);
    for (int skipped = 0; skipped < fields_from_state_to_times; skipped++)
        view::take_word(rest);
    const uint64_t user = view::number_in(view::take_word(rest)), system = view::number_in(rest);
    out << fmt::format("{:<8} {:<6} {:<5} {:<10.2f} {:<16} ", tid,
                       view::seems_asleep(state, thread) ? "R" : state, thread.cpu,
                       static_cast<double>(user + system) / static_cast<double>(sysconf(_SC_CLK_TCK)),
                       printable(text.substr(name_start, name_end - name_start)));
    view::Bits(thread.affinity).write_list(out);
    out << '\n';
}

void write_threads(const view::Subject& subject, int /*original*/, view::Output& out)
{
    const std::string tasks = fmt::format("{}task", subject.directory);
    out << "TID      STATE  CORE  SECONDS    NAME             ALLOWED\n";
    for (const unsigned tid : numbered_entries(tasks)) {
        const std::optional<std::string> text = read_text(fmt::format("{}/{}/stat", tasks, tid));
        const auto thread = subject.lwk.thread(static_cast<int>(tid));
        if (text && !text->empty() && thread)
            write_thread(tid, *text, *thread, out);
    }
}

struct Part {
    string_view name, original;
    view::Writer* write;
};

constexpr Part parts[] = {
    {"threads", "stat", write_threads}, {"status", "status", view::write_status},
    {"stat", "stat", view::write_stat}, {"statm", "statm", view::write_statm},
    {"maps", "maps", view::write_maps}, {"numa_maps", "numa_maps", view::write_numa_maps}};

void write_part(const Part& part, const view::Subject& subject, string_view heading)
{
    const File original(fmt::format("{}{}", subject.directory, part.original), O_RDONLY);
    view::Output out(STDOUT_FILENO, UINT64_MAX);
    part.write(subject, original.get(), out << heading);
    if (const long result = out.finish(); result < 0)
        throw Error(static_cast<int>(-result), "cannot write {}: {}", part.name,
                    std::strerror(static_cast<int>(-result)));
}

void write_all_parts(const view::Subject& subject)
{
    for (const Part& part : parts) {
        try {
            write_part(part, subject, fmt::format("{}==> {} <==\n", &part == parts ? "" : "\n", part.name));
        } catch (const Error& error) {
            if (error.number() != EACCES)
                throw;
            say(error.what());
        }
    }
}

} // namespace

void show_process(unsigned pid, const std::optional<std::string>& file)
{
    const Part* const chosen = std::ranges::find(parts, file.value_or(""), &Part::name);
    if (file && chosen == std::end(parts))
        throw Error(EINVAL, "'{}' is not one of threads, status, stat, statm, maps and numa_maps", *file);
    const std::string directory = fmt::format("/proc/{}/", pid);
    Outsider outsider(pid, directory);
    const view::Lwk lwk(outsider, static_cast<int>(pid));
    const view::Subject subject{lwk, directory, lwk.process().value(), static_cast<int>(pid)};
    if (file)
        write_part(*chosen, subject, "");
    else
        write_all_parts(subject);
}

} // namespace nagi::ihk
