#include "ihk/survey/survey.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "ihk/lib/error.h"
#include "ihk/lib/instance.h"
#include "ihk/lib/node_memory.h"
#include "ihk/lib/pool.h"

namespace nagi::ihk {
namespace {

std::string user_name(uid_t uid)
{
    const passwd* const entry = getpwuid(uid);
    return entry ? printable(entry->pw_name) : std::to_string(uid);
}

std::string users_of(int index)
{
    constexpr mode_t others = S_IROTH | S_IWOTH, members = S_IRGRP | S_IWGRP;
    struct stat device {};
    check(stat(instance_path(index).c_str(), &device) == 0, "examine", instance_path(index));
    if ((device.st_mode & others) == others)
        return "everyone";
    if ((device.st_mode & members) != members)
        return user_name(device.st_uid);
    const group* const entry = getgrgid(device.st_gid);
    return user_name(device.st_uid) + ':' +
           (entry ? printable(entry->gr_name) : std::to_string(device.st_gid));
}

std::vector<NodeMemory> by_node(const nagi_amounts& total, const nagi_amounts& free)
{
    std::vector<NodeMemory> nodes;
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (total.bytes[node] != 0)
            nodes.push_back({node, total.bytes[node], free.bytes[node]});
    }
    return nodes;
}

JobSurvey survey_job(const nagi_job_status& status)
{
    JobSurvey job{status, user_name(status.uid), printable(status.command), {}};
    for (uint32_t cpu = 0; cpu < NAGI_MAX_CPUS; cpu++) {
        if (status.cores.words[cpu / 64] >> cpu % 64 & 1)
            job.cpus.push_back(cpu);
    }
    return job;
}

InstanceSurvey survey_instance(unsigned index)
{
    const Instance instance = Instance::through_pool(index);
    const nagi_instance_status status = instance.status();
    const nagi_amounts assigned = add_up(instance.chunks());
    InstanceSurvey survey{{}, index, status.status, users_of(index), instance.cores(), {}};
    survey.name = fmt::format("mcos{}", index);
    survey.device = instance.device_index();
    survey.cpus = numbers_of(survey.cores);
    survey.memory = by_node(assigned, status.status == NAGI_STATUS_INACTIVE ? assigned : status.free);
    for (const nagi_job_status& job : instance.jobs())
        survey.jobs.push_back(survey_job(job));
    return survey;
}

Partition survey_pool(int device)
{
    const Pool pool(device);
    const nagi_amounts pooled = add_up(pool.chunks());
    return {pool.is_card() ? fmt::format("pool{}", device) : "pool", pool.cpus(), by_node(pooled, pooled),
            static_cast<unsigned>(device)};
}

CardSurvey survey_card(int device)
{
    const nagi_device_status status = Pool(device).describe();
    return {status, printable(status.processor), survey_pool(device)};
}

void survey_driver(Survey& survey)
{
    survey.pool = survey_pool(host_device);
    for (const int device : devices()) {
        if (device != host_device)
            unless_gone([&] { survey.cards.push_back(survey_card(device)); });
    }
    for (const unsigned index : find_instances())
        unless_gone([&] { survey.instances.push_back(survey_instance(index)); });
}

// Linux counts the reserved memory in its total, as memory in use.
Partition survey_linux(const Survey& others)
{
    nagi_amounts total = read_node_memory({"MemTotal"});
    for (const Partition* partition : others.partitions()) {
        if (partition->device != host_device)
            continue;
        for (const NodeMemory& memory : partition->memory)
            total.bytes[memory.node] -= std::min<uint64_t>(memory.total, total.bytes[memory.node]);
    }
    return {"linux", parse_cpus(read_text("/sys/devices/system/cpu/online").value_or("")),
            by_node(total, read_available_memory())};
}

} // namespace

Survey take_survey()
{
    Survey survey{};
    survey.time = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    survey.pool.name = "pool";
    unless_gone([&] { survey_driver(survey); });
    survey.in_linux = survey_linux(survey);
    return survey;
}

} // namespace nagi::ihk
