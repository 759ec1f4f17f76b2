#include "mcexec/proxy/view/files.h"

#include <fcntl.h>

#include "mcexec/proxy/view/topology.h"

namespace nagi::view {
namespace {

Writer* writer_for_task(string_view name)
{
    static constexpr std::pair<string_view, Writer*> writers[] = {
        {"maps", write_maps},     {"smaps", write_smaps},        {"smaps_rollup", write_smaps_rollup},
        {"status", write_status}, {"stat", write_stat},          {"numa_maps", write_numa_maps},
        {"statm", write_statm},   {"oom_score", write_oom_score}};
    for (const auto& [known, writer] : writers) {
        if (name == known)
            return writer;
    }
    return nullptr;
}

// Not getpid(), for /proc may belong to an outer namespace.
bool is_own_pid(uint64_t pid)
{
    Path self;
    return self.read_link("/proc/self") > 0 && number_in(self.view()) == pid;
}

// `rest` follows /proc/, and must name a file of a process or thread.
bool take_task(string_view rest, Subject& subject)
{
    const std::optional<uint64_t> pid = take_number(rest);
    subject.is_thread = take(rest, "/task/");
    const std::optional<uint64_t> tid = subject.is_thread ? take_number(rest) : pid;
    if (!pid || !tid || !take(rest, "/") || after_last(rest, '/') != rest)
        return false;
    subject.tid = static_cast<int>(*tid);
    if (!is_own_pid(*pid))
        subject.lwk.turn_to(static_cast<int>(*pid));
    return true;
}

// `rest` follows /proc/.
Writer* match_proc(string_view rest, Subject& subject)
{
    if (rest == "meminfo")
        return write_meminfo;
    if (rest == "stat")
        return write_cpu_times;

    Writer* const writer = writer_for_task(after_last(rest, '/'));
    return writer && take_task(rest, subject) ? writer : nullptr;
}

// `rest` follows /sys/devices/system/node/.
Writer* match_node(string_view rest, Subject& subject)
{
    if (is_among(rest, {"has_memory", "has_normal_memory"}))
        return write_memory_nodes;
    const std::optional<uint64_t> node = take(rest, "node") ? take_number(rest) : std::nullopt;
    if (!node || rest != "/meminfo")
        return nullptr;
    subject.node = *node;
    return write_meminfo;
}

Writer* match_device(string_view name)
{
    if (name == "local_cpus")
        return write_device_cpu_mask;
    if (name == "numa_node" && Topology::of_job().is_card())
        return write_unknown_node;
    return name == "local_cpulist" ? write_device_cpu_list : nullptr;
}

// `group` follows /sys/fs/cgroup, and ends with a slash.
bool is_own_cpuset(string_view group)
{
    const Descriptor file = Path("/proc/self/cpuset").open(O_RDONLY | O_CLOEXEC);
    Lines lines(file.get());
    if (!lines.next())
        return false;
    const auto is_own = [own = lines.line()](string_view text) {
        return text == own || (take(text, own) && text == "/");
    };
    // The first version of cgroups has a hierarchy for each controller.
    return is_own(group) || (take(group, "/cpuset") && is_own(group));
}

// Linux drops an offline CPU from every cpuset, and hwloc would then call the job's cores forbidden.
Writer* match_cgroup(string_view rest)
{
    const string_view name = after_last(rest, '/');
    rest.remove_suffix(name.size());
    if (is_among(name, {"cpuset.cpus.effective", "cpuset.effective_cpus", "cpuset.cpus"}))
        return is_own_cpuset(rest) ? write_job_cores : nullptr;
    if (is_among(name, {"cpuset.mems.effective", "cpuset.effective_mems", "cpuset.mems"}))
        return is_own_cpuset(rest) ? write_memory_nodes : nullptr;
    return nullptr;
}

Writer* match(string_view path, Subject& subject)
{
    if (take(path, "/proc/"))
        return match_proc(path, subject);
    if (take(path, "/sys/devices/system/node/"))
        return match_node(path, subject);
    if (take(path, "/sys/devices/"))
        return match_device(after_last(path, '/'));
    if (take(path, "/sys/fs/cgroup"))
        return match_cgroup(path);
    return nullptr;
}

} // namespace

std::optional<Lwk> find_owner(Shadow& shadow, string_view path)
{
    Subject subject{.lwk = Lwk(shadow), .directory = {}, .process = {}};
    return take(path, "/proc/") && take_task(path, subject) && subject.lwk.process()
               ? std::optional(subject.lwk)
               : std::nullopt;
}

std::optional<File> find_file(Shadow& shadow, string_view path)
{
    Subject subject{.lwk = Lwk(shadow), .directory = path, .process = {}};
    subject.directory.remove_suffix(after_last(path, '/').size());
    Writer* writer = match(path, subject);
    const std::optional<nagi_process_facts> process = writer ? subject.lwk.process() : std::nullopt;
    if (!process)
        return std::nullopt;
    subject.process = *process;
    return File{subject, writer};
}

} // namespace nagi::view
