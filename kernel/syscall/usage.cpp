// CPU clocks and the use of resources, from the LWK's counts and those that the driver publishes.
#include "kernel/process/lookup.h"
#include "kernel/sched/clock.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

constexpr Nanoseconds clock_tick = 10 * millisecond;

const nagi_process_usage& published(const Thread& self) { return self.space().record().usage; }

// The LWK hears of a utility thread's time only when that comes back.
bool knows_whole_process(const Thread& self)
{
    return !self.is_borrower() && !self.program().has_utility_threads();
}

// A thread on another core may stop its clock at a moment just before the one at which we have read it.
uint64_t no_less_than_before(std::atomic<uint64_t>& told, uint64_t time)
{
    uint64_t before = told;
    while (before < time && !told.compare_exchange_weak(before, time)) {
    }
    return std::max(before, time);
}

// `add` gets the sum and each living thread. The caller is no borrower.
template <class Add> nagi_usage sum_over_process(Thread& self, Add add)
{
    for (const nagi_process_usage& process = published(self);; spin_once()) {
        const uint32_t version = load_acquire(process.version);
        nagi_usage sum = process.others;
        self.program().for_each_thread([&](const Thread& thread) {
            if (!thread.is_borrower() && !thread.is_dismissed())
                add(sum, thread);
        });
        std::atomic_thread_fence(std::memory_order_acquire);
        if (version % 2 == 0 && load_acquire(process.version) == version) {
            sum.user_ns = no_less_than_before(self.program().user_ns_told, sum.user_ns);
            return sum;
        }
    }
}

// Only its times are right.
nagi_usage times_of_process(Thread& self)
{
    return sum_over_process(self, [](nagi_usage& sum, const Thread& thread) {
        sum.user_ns += thread.user_ns();
        sum.system_ns += thread.system_ns();
    });
}

nagi_usage usage_of_process(Thread& self)
{
    return sum_over_process(self, [](nagi_usage& sum, const Thread& thread) {
        const nagi_usage own = thread.usage();
        nagi_add_usage(&sum, &own);
    });
}

// A negative id has a pid or a tid, whether it is a thread's, and what it counts.
std::optional<uint64_t> read_cpu_clock(Thread& self, clockid_t id)
{
    constexpr int of_process = 2, of_thread = 6;
    const int kind = id < 0 ? id & 7 : 0, task = id < 0 ? ~(id >> 3) : 0;
    std::optional<uint64_t> time;
    if (id == CLOCK_THREAD_CPUTIME_ID || kind == of_thread) {
        with_thread_of_job(self, task, [&](Thread& thread) {
            if (thread.utility.is_wanted)
                return;
            if (&thread == &self)
                time = self.user_ns() + self.system_ns();
            else if (self.has_sibling(thread))
                time = no_less_than_before(thread.cpu_ns_told, thread.user_ns() + thread.system_ns());
        });
    } else if ((id == CLOCK_PROCESS_CPUTIME_ID || kind == of_process) && (task == 0 || task == self.pid()) &&
               knows_whole_process(self)) {
        const nagi_usage sum = times_of_process(self);
        time = sum.user_ns + sum.system_ns;
    }
    return time;
}

timeval as_timeval(uint64_t time)
{
    const uint64_t microseconds = time / microsecond;
    return {static_cast<time_t>(microseconds / 1'000'000),
            static_cast<suseconds_t>(microseconds % 1'000'000)};
}

Result<long> give_usage(UserPtr<rusage> to, const nagi_usage& usage, uint64_t peak)
{
    rusage answer;
    answer.ru_utime = as_timeval(usage.user_ns);
    answer.ru_stime = as_timeval(usage.system_ns);
    answer.ru_maxrss = static_cast<long>(peak >> 10);
    answer.ru_minflt = static_cast<long>(usage.minor_faults);
    answer.ru_majflt = static_cast<long>(usage.major_faults);
    answer.ru_inblock = static_cast<long>(usage.blocks_read);
    answer.ru_oublock = static_cast<long>(usage.blocks_written);
    answer.ru_nvcsw = static_cast<long>(usage.sleeps);
    answer.ru_nivcsw = static_cast<long>(usage.preemptions);
    answer.ru_ixrss = answer.ru_idrss = answer.ru_isrss = answer.ru_nswap = 0;
    answer.ru_msgsnd = answer.ru_msgrcv = answer.ru_nsignals = 0;
    TRY(to.write(answer));
    return 0;
}

clock_t in_ticks(uint64_t time) { return static_cast<clock_t>(time / clock_tick); }

} // namespace

Result<long> sys_clock_gettime(Thread& self, clockid_t id, UserPtr<timespec> to)
{
    const std::optional<uint64_t> time = read_cpu_clock(self, id);
    if (!time)
        return tell_time(self, id, to);
    TRY(to.write({static_cast<time_t>(*time / second), static_cast<long>(*time % second)}));
    return 0;
}

Result<long> sys_getrusage(Thread& self, int who, UserPtr<rusage> to)
{
    if (!knows_whole_process(self))
        return forward(self);
    const nagi_process_usage& process = published(self);
    if (who == RUSAGE_CHILDREN)
        return give_usage(to, process.children, process.peak_of_children);
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD)
        return Errno::Invalid;
    return give_usage(to, who == RUSAGE_SELF ? usage_of_process(self) : self.usage(),
                      std::max(process.peak, self.space().record().peak_resident));
}

Result<long> sys_times(Thread& self, UserPtr<tms> to)
{
    if (to && !knows_whole_process(self)) {
        TRY(forward(self));
    } else if (to) {
        const nagi_usage own = times_of_process(self), &children = published(self).children;
        TRY(to.write({in_ticks(own.user_ns), in_ticks(own.system_ns), in_ticks(children.user_ns),
                      in_ticks(children.system_ns)}));
    }
    return in_ticks(clock::now(CLOCK_MONOTONIC) + boot_record->clock.tick_offset);
}

} // namespace nagi
