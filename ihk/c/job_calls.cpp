// The functions of ihklib.h that concern all the jobs of an instance.
#include <algorithm>
#include <climits>
#include <numeric>

#include "ihk/c/boundary.h"

namespace nagi::ihk {
namespace {

static_assert(int{IHK_STATUS_FREEZING} == NAGI_STATUS_FREEZING &&
              int{IHK_STATUS_FROZEN} == NAGI_STATUS_FROZEN);
static_assert(NAGI_MAX_CPUS <= IHK_MAX_NUM_CPUS && NAGI_MAX_NODES <= IHK_MAX_NUM_NUMA_NODES);

// Time in the LWK counts as user time, so the system's stays at zero.
ihk_os_rusage to_rusage(const nagi_instance_usage& usage)
{
    constexpr unsigned long tick_ns = 10'000'000; // As in a cgroup's cpuacct.stat.
    const auto small = NAGI_PAGE_SIZE == 4096 ? IHK_OS_PGSIZE_4KB : IHK_OS_PGSIZE_64KB;
    ihk_os_rusage rusage{};
    rusage.memory_stat_rss[small] = usage.resident[NAGI_PAGE_SMALL];
    rusage.memory_stat_rss[IHK_OS_PGSIZE_2MB] = usage.resident[NAGI_PAGE_LARGE];
    rusage.memory_stat_mapped_file[small] = usage.mirrored;
    rusage.memory_max_usage = usage.peak_resident;
    rusage.memory_kmem_usage = usage.kernel;
    rusage.memory_kmem_max_usage = usage.peak_kernel;
    std::copy_n(usage.by_node.bytes, NAGI_MAX_NODES, rusage.memory_numa_stat);
    std::copy_n(usage.cpu_ns, NAGI_MAX_CPUS, rusage.cpuacct_usage_percpu);
    rusage.cpuacct_usage = std::reduce(usage.cpu_ns, std::end(usage.cpu_ns));
    rusage.cpuacct_stat_user = rusage.cpuacct_usage / tick_ns;
    rusage.num_threads = static_cast<int>(usage.threads);
    rusage.max_num_threads = static_cast<int>(usage.most_threads);
    return rusage;
}

// All are checked before any is changed.
std::vector<Instance> instances_in(const unsigned long* bitmap, int bits, bool must_be_frozen)
{
    constexpr int word_bits = sizeof *bitmap * CHAR_BIT;
    if (bits <= 0)
        throw Error(EINVAL, "the bitmap must have at least one bit, not {}", bits);
    if (!bitmap)
        throw Error(EFAULT, "the bitmap is null");
    std::vector<Instance> instances;
    for (int index = 0; index < bits; index++) {
        if ((bitmap[index / word_bits] >> index % word_bits & 1) == 0)
            continue;
        const uint64_t status = instances.emplace_back(index).status().status;
        if (must_be_frozen ? !is_frozen(status) : status != NAGI_STATUS_RUNNING)
            throw Error(is_frozen(status) ? EBUSY : EINVAL, "instance {} is {}", index, name_of(status));
    }
    return instances;
}

} // namespace
} // namespace nagi::ihk

using namespace nagi::ihk;

int ihk_os_getrusage(int os, ihk_os_rusage* usage, size_t size)
{
    return guarded([&] {
        const Instance instance(os);
        if (!usage)
            throw Error(EFAULT, "the record is null");
        if (size != sizeof *usage)
            throw Error(EINVAL, "the size must be {}", sizeof *usage);
        *usage = to_rusage(instance.usage());
    });
}

int ihk_os_freeze(unsigned long* os_bitmap, int bits)
{
    return guarded([&] {
        const std::vector<Instance> instances = instances_in(os_bitmap, bits, false);
        for (const Instance& instance : instances)
            instance.freeze();
        for (const Instance& instance : instances)
            instance.await_frozen();
    });
}

int ihk_os_thaw(unsigned long* os_bitmap, int bits)
{
    return guarded([&] {
        for (const Instance& instance : instances_in(os_bitmap, bits, true))
            instance.thaw();
    });
}
