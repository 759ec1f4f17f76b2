// The files whose text is made anew from Linux's own and from the LWK's facts.
#pragma once

#include <sys/sysinfo.h>

#include "mcexec/proxy/view/lines.h"
#include "mcexec/proxy/view/lwk.h"
#include "mcexec/proxy/view/path.h"

namespace nagi::view {

// What a file tells of.
struct Subject {
    Lwk lwk;
    string_view directory;      // The file's, with its final slash.
    nagi_process_facts process; // The caller's, unless the file is another process's.
    int tid = 0;                // For a file of a process or thread.
    bool is_thread = false;     // The file lies in /proc/PID/task.
    std::optional<unsigned> node{};

    Descriptor open_beside(string_view name) const
    {
        Path path(directory);
        return (path << name).open(O_RDONLY | O_CLOEXEC);
    }
};

// `original` is a descriptor of Linux's own file.
using Writer = void(const Subject& subject, int original, Output& out);

struct File {
    Subject subject;
    Writer* write;
};

// `path` is absolute, has no links, and must outlive the result. Gives nothing if Linux's text is true.
std::optional<File> find_file(Shadow& shadow, string_view path);

// The process whose folder in /proc holds the file, if that is on the LWK.
std::optional<Lwk> find_owner(Shadow& shadow, string_view path);

// address_space.cpp
Writer write_maps, write_smaps, write_smaps_rollup, write_numa_maps;

// task.cpp
Writer write_status, write_stat, write_statm, write_oom_score;

// machine.cpp
Writer write_meminfo, write_cpu_times, write_job_cores, write_memory_nodes;
Writer write_device_cpu_mask, write_device_cpu_list, write_unknown_node;
void correct_sysinfo(const Lwk& lwk, struct sysinfo& info);

} // namespace nagi::view
