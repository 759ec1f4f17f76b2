// A survey as one line of JSON. mcstat(1) describes it.
#include <nlohmann/json.hpp>

#include "ihk/lib/instance.h"
#include "ihk/survey/survey.h"

namespace nagi::ihk {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

template <class Item> Json describe_all(const std::vector<Item>& items, Json (*describe)(const Item&))
{
    Json list = Json::array();
    for (const Item& item : items)
        list.push_back(describe(item));
    return list;
}

Json describe_memory(const NodeMemory& memory)
{
    return {{"node", memory.node}, {"bytes", memory.total}, {"free_bytes", memory.free}};
}

Json describe_partition(const Partition& partition)
{
    return {{"cpus", partition.cpus}, {"memory", describe_all(partition.memory, describe_memory)}};
}

Json describe_core(const nagi_cpu_status& core)
{
    Json facts{{"cpu", core.route.cpu},
               {"node", core.node},
               {"served_by", core.route.linux_cpu},
               {"idle", core.idle != 0},
               {"frequency_khz", core.frequency_khz != 0 ? Json(core.frequency_khz) : Json()}};
    for (const Counter& counter : counters)
        facts[counter.name] = core.counters.*counter.field;
    return facts;
}

Json describe_job(const JobSurvey& job)
{
    return {{"pid", job.status.pid},
            {"uid", job.status.uid},
            {"user", job.user},
            {"command", job.command},
            {"cpus", job.cpus},
            {"processes", job.status.processes},
            {"threads", job.status.threads},
            {"resident_bytes", job.status.resident}};
}

Json describe_card(const CardSurvey& card)
{
    const nagi_device_status& status = card.status;
    return {{"device", status.index},
            {"bus_address", status.bus_address},
            {"linux_node", status.linux_node >= 0 ? Json(status.linux_node) : Json()},
            {"processor", card.processor},
            {"cpu_count", status.cpu_count},
            {"bytes", status.bytes},
            {"bytes_for_copies", status.bytes_for_copies},
            {"copied_bytes", status.copied_bytes},
            {"pool", describe_partition(card.pool)}};
}

Json describe_instance(const InstanceSurvey& instance)
{
    Json facts{{"index", instance.index},
               {"device", instance.device},
               {"status", name_of(instance.status)},
               {"users", instance.users}};
    facts.update(describe_partition(instance));
    facts["cores"] = describe_all(instance.cores, describe_core);
    facts["jobs"] = describe_all(instance.jobs, describe_job);
    return facts;
}

} // namespace

std::string as_json(const Survey& survey)
{
    const Json all{{"version", format_version},
                   {"time", survey.time},
                   {"linux", describe_partition(survey.in_linux)},
                   {"pool", describe_partition(survey.pool)},
                   {"cards", describe_all(survey.cards, describe_card)},
                   {"instances", describe_all(survey.instances, describe_instance)}};
    return all.dump() + '\n';
}

} // namespace nagi::ihk
