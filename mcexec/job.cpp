#include "mcexec/job.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "base/cpu_set.h"
#include "ihk/lib/lists.h"
#include "mcexec/rank.h"
#include "nagi_build_id.h"

namespace nagi {
namespace {

// Linux lists nodes as it lists CPUs. Gives nothing for a bad list, or an empty one.
ihk::CpuList numbers_in(std::string_view text)
try {
    return ihk::parse_cpus(text);
} catch (const std::invalid_argument&) {
    return {};
}

// As numactl leaves it.
nagi_policy inherited_policy()
{
    constexpr size_t most_nodes = 1024;
    int mode = MPOL_DEFAULT;
    std::array<__u64, most_nodes / 64> nodes{};
    linux_call(SYS_get_mempolicy, &mode, nodes.data(), most_nodes);
    return {static_cast<__u32>(mode & ~MPOL_MODE_FLAGS), static_cast<__u32>(mode & MPOL_MODE_FLAGS),
            nodes[0]};
}

// Linux refuses a mask that has no room for all its nodes. That is far cheaper to ask than /sys.
bool has_one_node()
{
    __u64 nodes = 0;
    return linux_call(SYS_get_mempolicy, nullptr, &nodes, 1) == 0;
}

// In libnuma's syntax: "!" turns the list round, and "+" counts among the nodes that can be used.
nagi_policy parse_policy(std::string_view text)
{
    if (text.empty() || text == "all")
        return text.empty() ? inherited_policy() : nagi_policy{MPOL_BIND, 0, ~__u64{0}};
    const size_t marks = std::min(text.find_first_not_of("!+"), text.size());
    const auto has = [&](char mark) { return text.substr(0, marks).find(mark) != std::string_view::npos; };
    const ihk::CpuList list = numbers_in(text.substr(marks));
    if (list.empty() || std::ranges::max(list) >= NAGI_MAX_NODES || (has('!') && has('+')))
        throw Failure(fmt::format("-m: '{}' is not a list of nodes such as 0-1,3", text));
    __u64 nodes = 0;
    for (const unsigned node : list)
        nodes |= __u64{1} << node;
    return {MPOL_BIND, has('+') ? MPOL_F_RELATIVE_NODES : 0U, has('!') ? ~nodes : nodes};
}

ihk::CpuList cpus_of_node(unsigned node)
{
    std::string list;
    std::ifstream(fmt::format("/sys/devices/system/node/node{}/cpulist", node)) >> list;
    return numbers_in(list);
}

// Gives nothing on failure, for the job is then refused too, or has lost its LWK.
template <class Item>
std::vector<Item> ask(const Descriptor& device, unsigned instance, nagi_admin_operation operation,
                      size_t count)
{
    std::vector<Item> items(count);
    nagi_admin_request request{NAGI_BUILD_ID,
                               reinterpret_cast<uintptr_t>(items.data()),
                               count * sizeof(Item),
                               instance,
                               instance,
                               {}};
    if (linux_call(SYS_ioctl, device.get(), NAGI_ADMIN_IOCTL(operation), &request) < 0)
        items.clear();
    return items;
}

bool is_card(const Descriptor& device, unsigned instance)
{
    const auto status = ask<nagi_device_status>(device, instance, NAGI_DESCRIBE_DEVICE, 1);
    return !status.empty() && status[0].index != 0;
}

uint64_t serving_nodes(const Descriptor& device, unsigned instance, const nagi_job_request& job)
{
    CpuSet serving;
    for (const nagi_cpu_status& core :
         ask<nagi_cpu_status>(device, instance, NAGI_LIST_CPUS, job.core_count)) {
        if (CpuSet(job.cores).contains(core.route.cpu))
            serving.add(core.route.linux_cpu);
    }
    uint64_t nodes = 0;
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (std::ranges::any_of(cpus_of_node(node), [&](unsigned cpu) { return serving.contains(cpu); }))
            nodes |= uint64_t{1} << node;
    }
    return nodes;
}

Failure not_booted(unsigned instance)
{
    return Failure(fmt::format("no LWK is booted{}. Boot one with: sudo mcreboot.sh -c CPUS -m SIZE@NODE",
                               instance == 0 ? "" : fmt::format(" as instance {}", instance)));
}

Failure refusal(int error, const Options& options, const nagi_job_request& request)
{
    switch (error) {
    case ENXIO:
        return not_booted(options.instance);
    case EAGAIN:
        return Failure(
            fmt::format("the LWK is frozen. Thaw it with: sudo ihkosctl {} thaw", options.instance));
    case EPROTO:
    case ENOTTY:
        return Failure("mcexec and the loaded module come from different builds");
    case ERANGE:
        if (options.first_core >= request.core_count)
            return Failure(
                fmt::format("-c {}: the LWK has only {} cores", options.first_core, request.core_count),
                EINVAL);
        return Failure(fmt::format("{} ranks need a core each, and the LWK has only {}", request.shares,
                                   request.core_count - options.first_core),
                       EINVAL);
    case EBUSY:
        return Failure(fmt::format("the LWK's cores are taken by another job{}. Jobs share them with -n",
                                   request.holder > 0 ? fmt::format(" (pid {})", request.holder) : ""));
    case EUSERS:
        return Failure(
            fmt::format("another user has a job on this LWK{}, and could read your data by speculative "
                        "execution. Wait for "
                        "it to end, or ask for an instance of your own or for mcreboot.sh --trust-users",
                        request.holder > 0 ? fmt::format(" (pid {})", request.holder) : ""));
    default:
        return Failure(fmt::format("cannot start a job: {}", std::strerror(error)));
    }
}

} // namespace

Job open_job(const Options& options, int proxy)
{
    const LocalRank rank = local_rank();
    Job job{};
    nagi_job_request& request = job.granted;
    request.build_id = NAGI_BUILD_ID;
    request.first_core = options.first_core;
    request.shares = options.first_core != 0 ? 0 : options.ranks != 0 ? options.ranks : rank.count;
    request.share = rank.index;
    request.proxy_fd = proxy;
    request.settings.policy = parse_policy(options.memory_nodes);
    request.settings.heap_step = options.heap_step;
    request.far_bytes = options.far_bytes;
    request.settings.flags = (options.trace ? NAGI_JOB_TRACE : 0) |
                             (options.no_yield ? NAGI_JOB_NO_YIELD : 0) |
                             (options.parallel_io ? NAGI_JOB_PARALLEL_IO : 0) |
                             (options.last_core_serves ? NAGI_JOB_LAST_CORE_SERVES : 0) |
                             (options.far_bytes != 0 ? NAGI_JOB_FAR_MEMORY : 0) |
                             (options.one_page_table ? NAGI_JOB_ONE_TABLE : 0);

    const std::string path = fmt::format("/dev/mcos{}", options.instance);
    const Descriptor device(linux_call(SYS_openat, AT_FDCWD, path.c_str(), O_RDWR | O_CLOEXEC));
    if (device.get() == -ENOENT || device.get() == -ENXIO || device.get() == -ENODEV)
        throw not_booted(options.instance);
    if (!device)
        throw Failure(fmt::format("cannot open {}: {}", path, std::strerror(-device.get())));
    // An inherited policy names Linux's nodes. On a card it holds only for the memory that Linux takes.
    if (options.memory_nodes.empty() && request.settings.policy.nodes != 0 &&
        is_card(device, options.instance))
        request.settings.policy = {};
    job.ticket = Descriptor(linux_call(SYS_ioctl, device.get(), NAGI_OPEN_JOB, &request));
    if (!job.ticket)
        throw refusal(-job.ticket.get(), options, request);

    const nagi_policy& policy = request.settings.policy;
    if (!options.memory_nodes.empty() && policy.flags == 0 && !(policy.nodes & request.memory_nodes))
        throw Failure(fmt::format("-m {}: the LWK has no memory there", options.memory_nodes));
    job.linux_nodes = request.device == 0 || has_one_node()
                          ? request.core_nodes
                          : serving_nodes(device, options.instance, request);
    return job;
}

void stay_near(const Job& job)
{
    if (has_one_node())
        return;
    cpu_set_t near{}, allowed{}, both{};
    for (uint64_t nodes = job.linux_nodes; nodes != 0; nodes &= nodes - 1) {
        for (const unsigned cpu : cpus_of_node(std::countr_zero(nodes)))
            CPU_SET(cpu, &near);
    }
    // Linux refuses if the node has none of its CPUs, or the cpuset allows none. The proxy then stays put.
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_AND(&both, &near, &allowed);
    sched_setaffinity(0, sizeof both, CPU_COUNT(&both) > 0 ? &both : &near);
}

} // namespace nagi
