#include "comm/uti/threads.h"

#include <semaphore.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "comm/uti/placement.h"
#include "ihk/abi/counters.h"

namespace nagi::uti {
namespace {

std::atomic<unsigned> threads_placed;

// On the creator's stack, until `placed` is posted.
struct Start {
    Routine routine;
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

// The ranks of a node run on different CPUs, so their turns differ too.
std::optional<Wishes> gather_wishes(const uti_attr_t& attributes, const Cpus& creator_cpus,
                                    unsigned creator_cpu)
{
    Wishes wishes{attributes, {}, creator_cpus, creator_cpu, creator_cpu + threads_placed++};
    const char* const list = std::getenv("UTI_CPU_SET");
    if (!list || !*list || (wishes.listed = parse_cpus(list)))
        return wishes;
    std::fprintf(stderr, "uti: UTI_CPU_SET is '%s', which is no list of CPUs such as 0,4-7\n", list);
    return std::nullopt;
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

// Only by asking for every CPU can a thread learn its cpuset.
void give_cpus(pid_t thread, const Wishes& wishes)
{
    Placement placement{affinity_of(thread), {}};
    set_affinity(thread, ~Cpus{});
    try {
        if (const Cpus allowed = affinity_of(thread); allowed.any())
            placement = place(wishes, allowed, Topology{});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "uti: cannot place a thread: %s\n", error.what());
    }
    set_affinity(thread, placement.cpus);
    if (log_level >= UTI_LOGLEVEL_WARN)
        for (const char* wish : placement.unmet)
            std::fprintf(stderr, "uti: no CPU meets the wish about %s\n", wish);
    if (log_level >= UTI_LOGLEVEL_DEBUG)
        std::fprintf(stderr, "uti: thread %d has %zu CPUs, from %u on\n", thread, placement.cpus.count(),
                     first_of(placement.cpus));
}

void* run(void* opaque)
{
    Start& start = *static_cast<Start*>(opaque);
    const Routine routine = start.routine;
    void* const argument = start.argument;
    if (!start.has_own_affinity)
        give_cpus(gettid(), start.wishes);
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

// Linux has no such call, and needs none.
void tell_lwk(long number, long argument)
{
    const int error = errno;
    syscall(number, argument, nullptr);
    errno = error;
}

} // namespace

int start_thread(Create create, pthread_t* thread, const pthread_attr_t* attr, Routine routine,
                 void* argument, const uti_attr_t& attributes)
{
    if (is_disabled())
        return create(thread, attr, routine, argument);
    const auto wishes = gather_wishes(attributes, affinity_of(0), std::max(sched_getcpu(), 0));
    if (!wishes)
        return EINVAL;

    Start start{routine, argument, *wishes, has_affinity(attr), {}};
    sem_init(&start.placed, 0, 0);
    tell_lwk(NAGI_SYS_PLACE_NEXT_THREAD, !(attributes.flags & UTI_FLAG_PREFER_LWK));
    const int error = create(thread, attr, run, &start);
    if (constexpr int as_caller = -1; error)
        tell_lwk(NAGI_SYS_PLACE_NEXT_THREAD, as_caller);
    else
        wait_until_placed(start);
    sem_destroy(&start.placed);
    return error;
}

void convert_thread(pid_t thread)
{
    const Cpus computing = affinity_of(getpid());
    if (const auto wishes =
            is_disabled() ? std::nullopt : gather_wishes({}, computing, first_of(computing))) {
        tell_lwk(NAGI_SYS_SEND_TO_LINUX, thread);
        give_cpus(thread, *wishes);
    }
}

} // namespace nagi::uti
