#include "ihk/boot/boot_plan.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <sstream>

#include "ihk/cli/command.h"
#include "ihk/lib/error.h"
#include "ihk/lib/linux_settings.h"
#include "ihk/lib/node_memory.h"
#include "ihk/lib/pool.h"

namespace nagi::ihk {
namespace {

bool has(const CpuList& list, uint32_t cpu) { return std::ranges::count(list, cpu) != 0; }

void add(Holdings& holdings, const CpuList& cpus, const Chunks& chunks)
{
    holdings.cpus.insert(holdings.cpus.end(), cpus.begin(), cpus.end());
    for (const nagi_chunk_status& chunk : chunks)
        holdings.memory.bytes[chunk.node] += chunk.size;
}

void choose_cpus(BootPlan& plan, const Topology& topology)
{
    const Routes picked = pick_cpus(topology, read_interrupts());
    if (picked.empty())
        throw Error(EINVAL, "no node has a core to spare beside those that Linux needs: choose CPUs with -c");
    for (const nagi_route& route : picked)
        plan.cpus.push_back(route.cpu);
    if (plan.routes.empty() && std::ranges::any_of(picked, &nagi_route::linux_cpu))
        plan.routes = picked;
}

Error unavailable(uint32_t cpu, const CpuList& online)
{
    for (const uint32_t index : driver_is_loaded() ? Pool().instances() : Indices{}) {
        if (has(Instance::through_pool(index).cpus(), cpu))
            return {EBUSY, "CPU {} belongs to instance {}", cpu, index};
    }
    const bool exists = access(fmt::format("/sys/devices/system/cpu/cpu{}", cpu).c_str(), F_OK) == 0;
    return {EINVAL, "CPU {} {}: Linux has CPUs {}", cpu, exists ? "is offline" : "does not exist",
            format_cpus(online)};
}

void check_cpus(const BootPlan& plan, const CpuList& held, const CpuList& online)
{
    for (const uint32_t cpu : plan.cpus) {
        if (!has(held, cpu) && !has(online, cpu))
            throw unavailable(cpu, online);
    }
    if (std::ranges::all_of(online, [&](uint32_t cpu) { return has(plan.cpus, cpu); }))
        throw Error(EINVAL, "CPUs {} would leave Linux with none: it must keep at least CPU 0",
                    format_cpus(plan.cpus));
    if (has(plan.cpus, 0))
        throw Error(EINVAL, "Linux must keep CPU 0");
}

void check_routes(const BootPlan& plan, const CpuList& online)
{
    for (const auto [cpu, target] : plan.routes) {
        if (!has(plan.cpus, cpu))
            throw Error(EINVAL, "the IKC map names CPU {}, which is not among the LWK's CPUs {}", cpu,
                        format_cpus(plan.cpus));
        if (!has(online, target) || (plan.device == host_device && has(plan.cpus, target)))
            throw Error(EINVAL, "the IKC map sends interrupts to CPU {}, which Linux would not have", target);
    }
}

// The driver knows better what a node can spare. This finds what is plainly too much, for a dry run too.
void check_memory(const nagi_amounts& wanted, const nagi_amounts& held, const nagi_amounts& available)
{
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        const uint64_t bytes = wanted.bytes[node], most = held.bytes[node] + available.bytes[node];
        if (bytes != 0 && most == 0)
            throw Error(EINVAL, "there is no memory on node {}", node);
        if (bytes != NAGI_ALL_MEMORY && bytes > most)
            throw Error(ENOMEM, "node {} has {} MiB of memory available, not {} MiB", node, most >> 20,
                        bytes >> 20);
    }
}

// The driver would refuse too, but only after the instances that the plan replaces have gone.
void check_whole_cores(const BootPlan& plan, const Topology& topology)
{
    std::istringstream words(plan.kargs);
    const bool trusts_users = std::count(std::istream_iterator<std::string>(words), {}, "trust_users") != 0;
    const CpuList left = siblings_left_behind(topology, plan.cpus);
    if (!left.empty() && !trusts_users && guards_against_speculation())
        throw Error(
            EINVAL,
            "Linux would keep the hyperthread siblings {} of the LWK's CPUs, so data could leak between "
            "users: add them to -c, or boot with --trust-users",
            format_cpus(left));
    warn_of_split_cores(topology, plan.cpus);
}

// A boot disturbs no other device, and a card has one instance at a time.
void check_number(const BootPlan& plan)
{
    if (!plan.instance || !driver_is_loaded())
        return;
    for (const int index : find_instances()) {
        const int device = Instance::through_pool(index).device_index();
        if (index == plan.instance && device != plan.device)
            throw Error(EBUSY, "instance {} belongs to device {}: choose another number, or stop it first",
                        index, device);
        if (index != plan.instance && device == plan.device && device != host_device)
            throw Error(
                EBUSY,
                "device {} has instance {}, and a card has one at a time: leave out --instance to replace it",
                device, index);
    }
}

// As with chown, a name counts before a number.
template <class Entry>
unsigned find_id(const std::string& name, const Entry* entry, unsigned Entry::*id, const char* kind)
{
    if (entry)
        return entry->*id;
    if (name.find_first_not_of("0123456789") != std::string::npos)
        throw Error(EINVAL, "there is no {} '{}'", kind, name);
    return parse_number(name, kind, ~0U);
}

} // namespace

Holdings find_holdings(const BootPlan& plan)
{
    Holdings holdings;
    if (!driver_is_loaded() && plan.device == host_device)
        return holdings;
    const Pool pool(plan.device);
    for (const int index : pool.instances()) {
        if (plan.instance.value_or(index) != index)
            continue;
        const Instance old = Instance::through_pool(index);
        holdings.replaced.push_back(index);
        add(holdings, old.cpus(), old.chunks());
    }
    add(holdings, pool.cpus(), pool.chunks());
    return holdings;
}

void complete(BootPlan& plan, const Holdings& holdings)
{
    check_number(plan);
    const Topology topology = read_topology();
    if (plan.device != host_device)
        return complete_for_card(plan, Pool(plan.device).describe(), cpus_of(topology));

    const nagi_amounts available = read_available_memory();
    if (plan.cpus.empty())
        plan.cpus = holdings.cpus;
    if (plan.cpus.empty())
        choose_cpus(plan, topology);
    check_cpus(plan, holdings.cpus, cpus_of(topology));
    check_routes(plan, cpus_of(topology));

    if (is_empty(plan.memory))
        plan.memory =
            is_empty(holdings.memory) ? pick_memory(topology, plan.cpus, available) : holdings.memory;
    if (is_empty(plan.memory))
        throw Error(ENOMEM, "found no memory to spare beside CPUs {}: choose some with -m",
                    format_cpus(plan.cpus));
    check_memory(plan.memory, holdings.memory, available);
    check_whole_cores(plan, topology);
}

void complete_for_card(BootPlan& plan, const nagi_device_status& card, const CpuList& online)
{
    CpuList all(card.cpu_count);
    std::iota(all.begin(), all.end(), 0);
    if (plan.cpus.empty())
        plan.cpus = all;
    for (const uint32_t cpu : plan.cpus) {
        if (!has(all, cpu))
            throw Error(EINVAL, "CPU {} does not exist: device {} has CPUs {}", cpu, card.index,
                        format_cpus(all));
    }
    check_routes(plan, online);

    for (unsigned node = 1; node < NAGI_MAX_NODES; node++) {
        if (plan.memory.bytes[node] != 0)
            throw Error(EINVAL, "there is no node {}: a card has only node 0", node);
    }
    auto& bytes = plan.memory.bytes[0];
    if (bytes == 0)
        bytes = NAGI_ALL_MEMORY;
    if (bytes != NAGI_ALL_MEMORY && bytes > card.bytes)
        throw Error(ENOMEM, "device {} has {} MiB of memory for an LWK, not {} MiB", card.index,
                    card.bytes >> 20, bytes >> 20);
}

std::string as_command(const BootPlan& plan)
{
    const std::string device = plan.device == host_device ? "" : fmt::format(" --device {}", plan.device);
    return fmt::format("mcreboot.sh{} -c {} -m {}{}{}", device, format_cpus(plan.cpus),
                       format_memory(plan.memory), plan.routes.empty() ? "" : " -r ",
                       format_routes(plan.routes));
}

Owner parse_owner(const std::string& text)
{
    const size_t colon = std::min(text.find(':'), text.size());
    const std::string user = text.substr(0, colon), group = text.substr(std::min(colon + 1, text.size()));
    if (user.empty() && group.empty())
        throw Error(EINVAL, "the owner '{}' names no user and no group", text);
    Owner owner;
    if (!user.empty())
        owner.user = find_id(user, getpwnam(user.c_str()), &passwd::pw_uid, "user");
    if (!group.empty())
        owner.group = find_id(group, getgrnam(group.c_str()), &group::gr_gid, "group");
    return owner;
}

void warn_of_split_cores(const Topology& topology, const CpuList& cpus)
{
    if (const CpuList left = siblings_left_behind(topology, cpus); !left.empty())
        say(fmt::format(
            "warning: Linux keeps the hyperthread siblings {} of the LWK's CPUs, and will disturb it: "
            "take whole cores",
            format_cpus(left)));
}

} // namespace nagi::ihk
