#include "ihk/boot/holders.h"

#include <array>
#include <csignal>
#include <set>

#include "ihk/lib/error.h"
#include "ihk/lib/instance.h"
#include "ihk/lib/waiting.h"

namespace nagi::ihk {
namespace {

// It compares names, because stat() on another's file can hang on a dead server.
bool holds(pid_t pid, const std::string& device)
{
    for (const unsigned descriptor : numbered_entries(fmt::format("/proc/{}/fd", pid))) {
        std::array<char, 32> target{};
        const std::string link = fmt::format("/proc/{}/fd/{}", pid, descriptor);
        if (readlink(link.c_str(), target.data(), target.size() - 1) > 0 && device == target.data())
            return true;
    }
    return false;
}

std::set<pid_t> holders(const std::string& device)
{
    std::set<pid_t> pids;
    for (const pid_t pid : numbered_entries("/proc")) {
        if (pid != getpid() && holds(pid, device))
            pids.insert(pid);
    }
    return pids;
}

std::set<pid_t> users(int index)
{
    std::set<pid_t> pids = holders(instance_path(index));
    for (const nagi_job_status& job : Instance::through_pool(index).jobs())
        pids.insert(job.pid);
    return pids;
}

} // namespace

void require_unused(const Indices& instances, std::string_view advice)
{
    for (const int index : instances) {
        std::set<pid_t> pids;
        if (comes_true([&] { return (pids = users(index)).empty(); }))
            continue;
        std::string list;
        for (const pid_t pid : pids)
            list += fmt::format(" {}", pid);
        throw Error(EBUSY, "{} is in use by {}{}: {}", instance_path(index),
                    pids.size() == 1 ? "pid" : "pids", list, advice);
    }
}

void kill_holders(const std::string& device)
{
    for (const pid_t pid : holders(device))
        kill(pid, SIGKILL);
}

} // namespace nagi::ihk
