#include "ihk/lib/instance.h"

#include <sys/eventfd.h>
#include <sys/stat.h>

#include <array>

#include "ihk/lib/error.h"
#include "ihk/lib/waiting.h"

namespace nagi::ihk {

CpuList numbers_of(const std::vector<nagi_cpu_status>& cpus)
{
    CpuList numbers;
    for (const nagi_cpu_status& cpu : cpus)
        numbers.push_back(cpu.route.cpu);
    return numbers;
}

std::string_view name_of(uint64_t status)
{
    return std::array{"INACTIVE", "BOOTING", "RUNNING", "SHUTDOWN", "PANIC", "HUNGUP", "FREEZING", "FROZEN"}
        .at(status);
}

void set_owner(int index, const Owner& owner)
{
    const std::string path = instance_path(index);
    const mode_t mode = owner.group ? 0660 : owner.user ? 0600 : 0666;
    check(chown(path.c_str(), owner.user.value_or(0), owner.group.value_or(0)) == 0 &&
              chmod(path.c_str(), mode) == 0,
          "set the owner of", path);
}

void check_kargs(std::string_view arguments)
{
    if (arguments.size() >= NAGI_KARGS_SIZE)
        throw Error(EINVAL, "the kernel arguments have {} bytes, and the limit is {}", arguments.size(),
                    NAGI_KARGS_SIZE - 1);
}

void Instance::set_kargs(std::string_view arguments) const
{
    check_kargs(arguments);
    device_.send(NAGI_SET_KARGS, arguments);
}

nagi_instance_status Instance::status() const
{
    return device_.list<nagi_instance_status>(NAGI_GET_STATUS, 0, 1).at(0);
}

void Instance::await_frozen() const
{
    constexpr unsigned patience_s = 30;
    if (!comes_true([this] { return status().status != NAGI_STATUS_FREEZING; }, patience_s))
        throw Error(ETIMEDOUT, "instance {} is still freezing after {} s", index(), patience_s);
}

nagi_instance_usage Instance::usage() const
{
    return device_.list<nagi_instance_usage>(NAGI_GET_USAGE, 0, 1).at(0);
}

std::vector<nagi_cpu_status> Instance::cores() const
{
    return device_.list<nagi_cpu_status>(NAGI_LIST_CPUS, index());
}

Routes Instance::routes() const
{
    Routes routes;
    for (const nagi_cpu_status& core : cores())
        routes.push_back(core.route);
    return routes;
}

Chunks Instance::chunks() const { return device_.chunks_of(index()); }

std::vector<nagi_job_status> Instance::jobs() const { return device_.list<nagi_job_status>(NAGI_LIST_JOBS); }

std::string Instance::log() const
{
    const std::vector<char> text = device_.list<char>(NAGI_READ_LOG, 0, NAGI_LOG_SIZE);
    std::string log(text.begin(), text.end());
    // The ring has overwritten the start of its oldest line.
    if (log.size() == NAGI_LOG_SIZE)
        log.erase(0, log.find('\n') + 1);
    // A core that was stopped in mid-line leaves its room unfilled.
    std::erase(log, '\0');
    return log;
}

File Instance::watch_status() const
{
    File event(eventfd(0, EFD_CLOEXEC));
    check(event.get() >= 0, "make", "an eventfd");
    device_.ask(NAGI_WATCH_STATUS, event.get());
    return event;
}

} // namespace nagi::ihk
