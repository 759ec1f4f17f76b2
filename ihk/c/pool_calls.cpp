// The functions of ihklib.h that take a device.
#include <atomic>

#include "ihk/c/boundary.h"

namespace nagi::ihk {
namespace {

std::atomic<int> next_percent = Pool::default_percent;

Indices instances_for_root(int device)
{
    const Pool pool(device);
    if (geteuid() != 0)
        throw Error(EACCES, "only root may list the instances");
    return pool.instances();
}

} // namespace

void set_reservation_option(int key, int value)
{
    switch (key) {
    case IHK_RESERVE_MEM_BALANCED_ENABLE:
        if (value != 0)
            throw Error(ENOSYS,
                        "Nagi does not support IHK_RESERVE_MEM_BALANCED_ENABLE: give a size for each node");
        return;
    case IHK_RESERVE_MEM_BALANCED_BEST_EFFORT:
    case IHK_RESERVE_MEM_BALANCED_VARIANCE_LIMIT:
        return; // They matter only with the one above.
    case IHK_RESERVE_MEM_MIN_CHUNK_SIZE:
        if (value > static_cast<int>(NAGI_CHUNK_ALIGN))
            throw Error(ENOSYS, "Nagi does not support an IHK_RESERVE_MEM_MIN_CHUNK_SIZE above 2 MiB");
        return;
    case IHK_RESERVE_MEM_MAX_SIZE_RATIO_ALL:
        if (value < 1 || value > 100)
            throw Error(EINVAL, "IHK_RESERVE_MEM_MAX_SIZE_RATIO_ALL must be from 1 to 100, not {}", value);
        next_percent = value;
        return;
    case IHK_RESERVE_MEM_TIMEOUT:
        throw Error(ENOSYS, "Nagi does not support IHK_RESERVE_MEM_TIMEOUT");
    default:
        throw Error(EINVAL, "there is no key {}", key);
    }
}

void reserve_memory(const Pool& pool, const nagi_amounts& amounts)
{
    const int percent = next_percent.exchange(Pool::default_percent);
    for (const uint64_t bytes : amounts.bytes) {
        if (bytes != NAGI_ALL_MEMORY && bytes % memory_unit != 0)
            throw Error(EINVAL, "{} bytes is not a multiple of {} MiB", bytes, memory_unit >> 20);
    }
    const HandlersBlocked handlers;
    pool.reserve(amounts, percent);
}

} // namespace nagi::ihk

using namespace nagi::ihk;

int ihk_reserve_cpu(int dev, int* cpus, int n)
{
    const HandlersBlocked handlers;
    return guarded([&] { Pool(dev).reserve(cpus_from(cpus, n)); });
}

int ihk_get_num_reserved_cpus(int dev)
{
    return guarded([&] { return Pool(dev).cpus().size(); });
}

int ihk_query_cpu(int dev, int* cpus, int n)
{
    const int result = guarded([&] { copy_out(Pool(dev).cpus(), cpus, n); });
    return result == -EFAULT ? -EINVAL : result;
}

int ihk_release_cpu(int dev, int* cpus, int n)
{
    const HandlersBlocked handlers;
    return guarded([&] { Pool(dev).release(cpus_from(cpus, n)); });
}

int ihk_reserve_mem_conf(int dev, int key, void* value)
{
    return guarded([&] {
        const Pool must_exist(dev);
        set_reservation_option(key, checked_array(static_cast<int*>(value), 1, 1)[0]);
    });
}

int ihk_reserve_mem(int dev, ihk_mem_chunk* chunks, int n)
{
    return guarded([&] { reserve_memory(Pool(dev), amounts_from(chunks, n)); });
}

int ihk_get_num_reserved_mem_chunks(int dev)
{
    return guarded([&] { return Pool(dev).chunks().size(); });
}

int ihk_query_mem(int dev, ihk_mem_chunk* chunks, int n)
{
    return guarded([&] { copy_out(Pool(dev).chunks(), chunks, n); });
}

int ihk_release_mem(int dev, ihk_mem_chunk* chunks, int n)
{
    return guarded([&] { Pool(dev).release(amounts_to_release(chunks, n)); });
}

int ihk_create_os(int dev)
{
    return guarded([&] { return Pool(dev).create_for_everyone(); });
}

int ihk_get_num_os_instances(int dev)
{
    return guarded([&] { return instances_for_root(dev).size(); });
}

int ihk_get_os_instances(int dev, int* indices, int n)
{
    return guarded([&] { copy_out(instances_for_root(dev), indices, n); });
}

int ihk_destroy_os(int dev, int os)
{
    const int result = guarded([&] { Pool(dev).destroy(os); });
    return result == -ENOENT && has_device(dev) ? -EINVAL : result;
}
