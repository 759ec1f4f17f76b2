#include "ihk/lib/linux_settings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <sstream>

#include "ihk/lib/error.h"
#include "ihk/lib/file.h"
#include "ihk/lib/topology_record.h"

namespace nagi::ihk {
namespace {

// Each line is a Change. The number is the version of this format.
constexpr char journal[] = "/run/nagi/settings-1";

// Linux's CPUs meet at a broadcast machine check, and panic if none of them has seen its cause. A reserved
// core may be the only one that has. With zero each judges alone, as for a local machine check.
constexpr char machine_check_meeting[] = "/sys/devices/system/machinecheck/machinecheck0/monarch_timeout";

// Linux refuses new microcode while a core is offline, but not for one that is absent, as ours are.
// In sysfs the mode binds root too.
constexpr char microcode_reload[] = "/sys/devices/system/cpu/microcode/reload";

struct Change {
    std::string path, before, after;
};

std::string line_of(const Change& change)
{
    return fmt::format("{} {} {}\n", change.path, change.before, change.after);
}

void note(const Change& change)
{
    if (!change.before.empty() && !change.after.empty() && change.before != change.after)
        check(write_text(journal, line_of(change), O_CREAT | O_APPEND), "write", journal);
}

// A setting that this kernel or this CPU lacks needs no change.
void set(const std::string& path, const std::string& value)
{
    const std::string before = first_line_of(path);
    note({path, before, value});
    if (!before.empty() && before != value)
        check(write_text(path, value), "write", path);
}

void restore(const std::function<bool(const Change&)>& is_due)
{
    std::istringstream lines(read_text(journal).value_or(""));
    std::vector<Change> due;
    std::string rest;
    for (Change change; lines >> change.path >> change.before >> change.after;) {
        if (is_due(change))
            due.push_back(change);
        else
            rest += line_of(change);
    }
    if (due.empty())
        return;
    for (; !due.empty(); due.pop_back()) {
        // Linux refuses for the interrupts that it manages, and puts those back itself.
        if (const Change& change = due.back(); first_line_of(change.path) == change.after)
            write_text(change.path, change.before);
    }
    const std::string draft = std::string(journal) + ".new";
    check(write_text(draft, rest, O_CREAT | O_TRUNC) && rename(draft.c_str(), journal) == 0, "write",
          journal);
}

std::string frequency_folder(uint32_t cpu)
{
    return fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/", cpu);
}

void set_mode(const char* path, mode_t mode)
{
    check(chmod(path, mode) == 0 || errno == ENOENT, "set the mode of", path);
}

} // namespace

void prepare_linux()
{
    restore_linux(); // In case a command was killed before it could.
    record_topology();
    set(machine_check_meeting, "0");
    set_mode(microcode_reload, 0);
}

void take_at_full_speed(const CpuList& cpus, const std::function<void()>& take_cpus)
{
    CpuList changed;
    try {
        for (const uint32_t cpu : cpus) {
            const std::string governor = frequency_folder(cpu) + "scaling_governor";
            const std::string preference = frequency_folder(cpu) + "energy_performance_preference";
            if (const std::string now = first_line_of(governor); now.empty() || now == "performance")
                continue;
            changed.push_back(cpu);
            // The governor overrules the preference, and some drivers then forget the old one.
            note({preference, first_line_of(preference), "performance"});
            set(governor, "performance");
        }
        take_cpus();
    } catch (...) {
        restore_governors(changed);
        throw;
    }
}

void restore_governors(const CpuList& cpus)
{
    restore([&](const Change& change) {
        return std::ranges::any_of(
            cpus, [&](uint32_t cpu) { return change.path.starts_with(frequency_folder(cpu)); });
    });
}

void note_moved_interrupts(const std::function<void()>& take_cpus)
{
    std::vector<Change> changes;
    for (const unsigned irq : numbered_entries("/proc/irq")) {
        const std::string path = fmt::format("/proc/irq/{}/smp_affinity_list", irq);
        changes.push_back({path, first_line_of(path), ""});
    }
    take_cpus();
    for (const Change& change : changes)
        note({change.path, change.before, first_line_of(change.path)});
}

void restore_linux()
{
    restore([](const Change&) { return true; });
    check(unlink(journal) == 0 || errno == ENOENT, "remove", journal);
    if (struct stat reload{}; stat(microcode_reload, &reload) == 0 && (reload.st_mode & ACCESSPERMS) == 0)
        set_mode(microcode_reload, S_IWUSR);
    forget_topology();
}

// Linux takes the last such word, and any value that starts like one that it knows.
bool makes_bus_locks_fatal(const std::string& command_line)
{
    std::istringstream words(command_line);
    bool is_fatal = false;
    for (std::string word; words >> word;) {
        if (word.starts_with("split_lock_detect="))
            is_fatal = word.starts_with("split_lock_detect=fatal");
    }
    return is_fatal;
}

bool guards_against_speculation()
{
    return first_line_of("/sys/devices/system/cpu/vulnerabilities/spectre_v1").starts_with("Mitigation");
}

} // namespace nagi::ihk
