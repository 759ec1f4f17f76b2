// usage: profiled MILLISECONDS. Three threads and a child each spend so long: three quarters of it in
// heavy(), and the rest in light(). With `papi`, prints what PAPI counts of such a time, and its overflows.
#include <papi.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

long milliseconds;
int overflows;

long own_milliseconds()
{
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

[[gnu::always_inline]] inline void spin_for(long span)
{
    for (const long end = own_milliseconds() + span; own_milliseconds() < end;) {
        for (int i = 0; i < 300'000; i++)
            asm volatile("");
    }
}

} // namespace

extern "C" {
void heavy() { spin_for(milliseconds * 3 / 4); }
void light() { spin_for(milliseconds / 4); }

void* both(void*)
{
    heavy();
    light();
    return nullptr;
}
}

static int count_with_papi()
{
    int events = PAPI_NULL, clock = 0;
    long long nanoseconds = 0;
    const auto count_overflow = [](int, void*, long long, void*) { overflows++; };
    int error = PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT ? PAPI_OK : PAPI_ENOINIT;
    const auto step = [&](auto function, auto... arguments) {
        error = error != PAPI_OK ? error : function(arguments...);
    };
    step(PAPI_create_eventset, &events);
    step(PAPI_event_name_to_code, "perf::TASK-CLOCK", &clock);
    step(PAPI_add_event, events, clock);
    step(PAPI_overflow, events, clock, 20'000'000, 0, +count_overflow);
    step(PAPI_start, events);
    both(nullptr);
    step(PAPI_stop, events, &nanoseconds);
    if (error != PAPI_OK)
        return printf("PAPI: %s\n", PAPI_strerror(error)), 1;
    printf("%lld %d\n", nanoseconds / 1'000'000, overflows);
    return 0;
}

int main(int argc, char** argv)
{
    milliseconds = argc > 1 ? atol(argv[1]) : 0;
    if (argc > 2)
        return count_with_papi();
    if (fork() == 0)
        return both(nullptr), 0;
    std::array<pthread_t, 2> threads{};
    for (pthread_t& thread : threads)
        pthread_create(&thread, nullptr, both, nullptr);
    both(nullptr);
    for (const pthread_t thread : threads)
        pthread_join(thread, nullptr);
    return wait(nullptr) < 0;
}
