// The functions of ihklib.h that take an instance.
#include <array>

#include "ihk/c/boundary.h"
#include "ihk/lib/dump.h"
#include "ihk/lib/image.h"

namespace nagi::ihk {
namespace {

static_assert(int{IHK_STATUS_HUNGUP} == NAGI_STATUS_HUNG && int{IHK_STATUS_RUNNING} == NAGI_STATUS_RUNNING);

// McKernel's. Callers size their buffers by it, and Nagi's log is smaller.
constexpr int kmsg_size = (4 << 20) - 4096;
static_assert(NAGI_LOG_SIZE < kmsg_size);

constexpr std::array<long, IHK_MAX_NUM_PGSIZES> page_sizes{4L << 10, 64L << 10, 2L << 20,   32L << 20,
                                                           1L << 30, 16L << 30, 512L << 20, 4L << 40};

size_t count_nodes(const nagi_instance_status& status)
{
    size_t count = NAGI_MAX_NODES;
    while (count > 0 && status.total.bytes[count - 1] == 0)
        count--;
    if (count == 0)
        throw Error(EINVAL, "the instance has not booted");
    return count;
}

void copy_by_node(int os, nagi_amounts nagi_instance_status::*amounts, unsigned long* bytes, int count)
{
    const nagi_instance_status status = Instance(os).status();
    copy_out(std::span((status.*amounts).bytes, count_nodes(status)), bytes, count,
             [](auto size) { return size; });
}

} // namespace

void set_kargs_with_hidos(const Instance& instance, const char* arguments)
{
    if (!arguments)
        throw Error(EFAULT, "the kernel arguments are null");
    if (fmt::format(" {} ", arguments).find(" hidos ") == std::string::npos)
        throw Error(EINVAL, "the kernel arguments lack the word 'hidos'");
    instance.set_kargs(arguments);
}

} // namespace nagi::ihk

using namespace nagi::ihk;

int ihk_os_assign_cpu(int os, int* cpus, int n)
{
    return guarded([&] { Instance(os).assign(cpus_from(cpus, n)); });
}

int ihk_os_get_num_assigned_cpus(int os)
{
    return guarded([&] { return Instance(os).cpus().size(); });
}

int ihk_os_query_cpu(int os, int* cpus, int n)
{
    return guarded([&] { copy_out(Instance(os).cpus(), cpus, n); });
}

int ihk_os_release_cpu(int os, int* cpus, int n)
{
    return guarded([&] { Instance(os).release(cpus_from(cpus, n)); });
}

int ihk_os_assign_mem(int os, ihk_mem_chunk* chunks, int n)
{
    return guarded([&] { Instance(os).assign(amounts_from(chunks, n)); });
}

int ihk_os_get_num_assigned_mem_chunks(int os)
{
    return guarded([&] { return Instance(os).chunks().size(); });
}

int ihk_os_query_mem(int os, ihk_mem_chunk* chunks, int n)
{
    return guarded([&] { copy_out(Instance(os).chunks(), chunks, n); });
}

int ihk_os_release_mem(int os, ihk_mem_chunk* chunks, int n)
{
    return guarded([&] { Instance(os).release(amounts_to_release(chunks, n)); });
}

int ihk_os_set_ikc_map(int os, ihk_ikc_cpu_map* map, int n)
{
    return guarded([&] {
        const Instance instance(os);
        Routes routes;
        for (const auto [source, target] : checked_array(map, n, NAGI_MAX_CPUS))
            routes.push_back({static_cast<uint32_t>(source), static_cast<uint32_t>(target)});
        if (const size_t assigned = instance.cpus().size(); routes.size() != assigned)
            throw Error(EINVAL, "the map has {} CPUs, and the instance has {}", n, assigned);
        instance.set_routes(routes);
    });
}

int ihk_os_get_ikc_map(int os, ihk_ikc_cpu_map* map, int n)
{
    return guarded([&] {
        copy_out(Instance(os).routes(), map, n, [](nagi_route route) {
            return ihk_ikc_cpu_map{static_cast<int>(route.cpu), static_cast<int>(route.linux_cpu)};
        });
    });
}

int ihk_os_load(int os, char* path)
{
    return guarded([&] {
        const Instance instance(os);
        if (!path)
            throw Error(EINVAL, "the path is null");
        instance.set_image(read_image(path));
    });
}

int ihk_os_kargs(int os, char* args)
{
    return guarded([&] { set_kargs_with_hidos(Instance(os), args); });
}

int ihk_os_boot(int os)
{
    return guarded([&] { Instance(os).boot(); });
}

int ihk_os_shutdown(int os)
{
    return guarded([&] { Instance(os).shut_down(); });
}

int ihk_os_get_status(int os)
{
    return guarded([&] { return Instance(os).status().status; });
}

int ihk_os_get_eventfd(int os, int type)
{
    return guarded([&] {
        const Instance instance(os);
        if (type == IHK_OS_EVENTFD_TYPE_OOM || type == IHK_OS_EVENTFD_TYPE_KMSG)
            throw Error(ENOSYS, "Nagi supports only IHK_OS_EVENTFD_TYPE_STATUS");
        if (type != IHK_OS_EVENTFD_TYPE_STATUS)
            throw Error(EINVAL, "there is no event of type {}", type);
        return instance.watch_status().release();
    });
}

int ihk_os_makedumpfile(int os, char* path, int level, int interactive)
{
    return guarded([&] {
        const Instance instance(os);
        if (interactive)
            throw Error(ENOSYS, "Nagi does not support interactive dumps: open the file with gdb");
        if (!path)
            throw Error(EFAULT, "the path is null");
        dump(instance, path, dump_level(level));
    });
}

int ihk_os_get_kmsg_size(int os)
{
    return guarded([&] {
        const Instance must_exist(os);
        return kmsg_size;
    });
}

int ihk_os_kmsg(int os, char* buf, ssize_t size)
{
    return guarded([&] {
        const std::string log = Instance(os).log();
        if (size != kmsg_size)
            throw Error(EINVAL, "the size must be {}", kmsg_size);
        std::memcpy(checked_array(buf, kmsg_size, kmsg_size).data(), log.c_str(), log.size() + 1);
        return log.size();
    });
}

int ihk_os_clear_kmsg(int os)
{
    return guarded([&] { Instance(os).clear_log(); });
}

int ihk_os_get_num_numa_nodes(int os)
{
    return guarded([&] { return count_nodes(Instance(os).status()); });
}

int ihk_os_query_free_mem(int os, unsigned long* bytes, int n)
{
    return guarded([&] { copy_by_node(os, &nagi_instance_status::free, bytes, n); });
}

int ihk_os_query_total_mem(int os, unsigned long* bytes, int n)
{
    return guarded([&] { copy_by_node(os, &nagi_instance_status::total, bytes, n); });
}

int ihk_os_get_num_pagesizes(int os)
{
    return guarded([&] {
        const Instance must_exist(os);
        return page_sizes.size();
    });
}

int ihk_os_get_pagesizes(int os, long* sizes, int n)
{
    return guarded([&] {
        const Instance must_exist(os);
        copy_out(page_sizes, sizes, n, [](long size) { return size; });
    });
}
