#include "kernel/mm/backing/kinds.h"
#include "kernel/sched/job.h"

namespace nagi {
namespace {

constexpr AnonymousBacking anonymous;
constexpr FarBacking far;
constexpr MirroredBacking mirrored;

} // namespace

const Backing& Backing::of(uint32_t flags, const Job& job)
{
    if (flags & NAGI_REGION_MIRROR)
        return mirrored;
    return job.flags & NAGI_JOB_FAR_MEMORY ? far : anonymous;
}

bool advice_refuses_locked_memory(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE || advice == MADV_COLD ||
           advice == MADV_PAGEOUT;
}

} // namespace nagi
