// uti_pthread_create(). The new thread places itself, because only by asking for every CPU can a thread learn
// its cpuset.
#include <semaphore.h>
#include <sys/resource.h>
#include <uti.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "comm/uti/placement.h"

namespace nagi::uti {
namespace {

std::atomic<UTI_LOGLEVEL> log_level = UTI_LOGLEVEL_ERR;
std::atomic<unsigned> threads_started;

// On the creator's stack, until `placed` is posted.
struct Start {
    void* (*routine)(void*);
    void* argument;
    Wishes wishes;
    bool has_own_affinity;
    sem_t placed;
};

bool is_disabled()
{
    const char* value = std::getenv("DISABLE_UTI");
    return value && std::atoi(value) != 0;
}

bool has_affinity(const pthread_attr_t* attr)
{
    Cpus cpus;
    return attr && pthread_attr_getaffinity_np(attr, sizeof cpus, reinterpret_cast<cpu_set_t*>(&cpus)) == 0 &&
           !cpus.all();
}

void take_highest_priority()
{
    constexpr int highest = -20;
    const int present = getpriority(PRIO_PROCESS, 0);
    for (int nice = highest; nice < present; ++nice)
        if (setpriority(PRIO_PROCESS, 0, nice) == 0)
            return;
    if (log_level >= UTI_LOGLEVEL_WARN)
        std::fputs("uti: the thread may not have a higher priority\n", stderr);
}

void take_cpus(const Wishes& wishes)
{
    set_own_affinity(~Cpus{});
    Placement placement{wishes.creator_cpus, {}};
    try {
        placement = place(wishes, own_affinity(), Topology{});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "uti: cannot place a thread: %s\n", error.what());
    }
    set_own_affinity(placement.cpus);
    if (log_level >= UTI_LOGLEVEL_WARN)
        for (const char* wish : placement.unmet)
            std::fprintf(stderr, "uti: no CPU meets the wish about %s\n", wish);
    if (log_level >= UTI_LOGLEVEL_DEBUG)
        std::fprintf(stderr, "uti: a thread starts on CPU %d, one of %zu\n", sched_getcpu(),
                     placement.cpus.count());
}

void* run(void* opaque)
{
    Start& start = *static_cast<Start*>(opaque);
    const auto routine = start.routine;
    void* const argument = start.argument;
    if (!start.has_own_affinity)
        take_cpus(start.wishes);
    if (start.wishes.attributes.flags & UTI_FLAG_HIGH_PRIORITY)
        take_highest_priority();
    sem_post(&start.placed);
    return routine(argument);
}

// Unlike sem_wait(), pthread_create() is no point of cancellation.
void wait_until_placed(Start& start)
{
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    while (sem_wait(&start.placed) != 0) {
    }
    pthread_setcancelstate(state, nullptr);
}

} // namespace
} // namespace nagi::uti

using namespace nagi::uti;

int uti_pthread_create(pthread_t* thread, const pthread_attr_t* attr, void* (*routine)(void*), void* argument,
                       const uti_attr_t* uti_attr)
{
    if (!thread || !routine)
        return EINVAL;
    if (is_disabled())
        return pthread_create(thread, attr, routine, argument);

    const unsigned cpu = std::max(sched_getcpu(), 0);
    // The ranks of a node run on different CPUs, so their turns differ too.
    const Wishes wishes{
        uti_attr ? *uti_attr : uti_attr_t{}, {}, own_affinity(), cpu, cpu + threads_started++};
    Start start{routine, argument, wishes, has_affinity(attr), {}};
    if (const char* list = std::getenv("UTI_CPU_SET"); list && *list) {
        start.wishes.listed = parse_cpus(list);
        if (!start.wishes.listed) {
            std::fprintf(stderr, "uti: UTI_CPU_SET is '%s', which is no list of CPUs such as 0,4-7\n", list);
            return EINVAL;
        }
    }

    sem_init(&start.placed, 0, 0);
    const int error = pthread_create(thread, attr, run, &start);
    if (!error)
        wait_until_placed(start);
    sem_destroy(&start.placed);
    return error;
}

int uti_set_loglevel(UTI_LOGLEVEL level)
{
    if (static_cast<unsigned>(level) > UTI_LOGLEVEL_DEBUG)
        return EINVAL;
    log_level = level;
    return 0;
}
