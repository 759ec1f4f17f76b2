// The functions of uti.h.
#include <uti.h>

#include <algorithm>

#include "comm/uti/threads.h"

namespace {

constexpr uint64_t known_flags = (UTI_FLAG_FABRIC_INTR_AFFINITY << 1) - UTI_FLAG_NUMA_SET;

} // namespace

int uti_attr_init(uti_attr_t* attr)
{
    if (!attr)
        return EINVAL;
    *attr = {};
    return 0;
}

int uti_attr_destroy(uti_attr_t* attr) { return attr ? 0 : EINVAL; }

int uti_attr_add_flags(uti_attr_t* attr, uint64_t flags)
{
    if (!attr || (flags & ~known_flags))
        return EINVAL;
    attr->flags |= flags;
    return 0;
}

int uti_attr_numa_set(uti_attr_t* attr, const uint64_t* nodes, size_t node_count)
{
    if (!attr || !nodes || node_count > UTI_MAX_NUMA_DOMAINS)
        return EINVAL;
    std::ranges::fill(attr->numa_set, 0);
    for (size_t node = 0; node < node_count; ++node)
        attr->numa_set[node / 64] |= nodes[node / 64] & (uint64_t{1} << node % 64);
    return uti_attr_add_flags(attr, UTI_FLAG_NUMA_SET);
}

int uti_pthread_create(pthread_t* thread, const pthread_attr_t* attr, void* (*start)(void*), void* argument,
                       const uti_attr_t* uti_attr)
{
    if (!thread || !start)
        return EINVAL;
    return nagi::uti::start_thread(pthread_create, thread, attr, start, argument,
                                   uti_attr ? *uti_attr : uti_attr_t{});
}

int uti_set_loglevel(UTI_LOGLEVEL level)
{
    if (static_cast<unsigned>(level) > UTI_LOGLEVEL_DEBUG)
        return EINVAL;
    nagi::uti::log_level = level;
    return 0;
}
