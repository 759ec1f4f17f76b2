/* usage: check-libihk IMAGE. A scheduler's use of libihk, in C, on an empty pool with CPUs 0-3. */
#include <ihklib.h>

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "expect.h"

#define MIB (1L << 20)
#define MOST_CHUNKS 64

static char* image;

static long bytes_in(const struct ihk_mem_chunk* chunks, int count)
{
    long bytes = 0;
    while (count-- > 0)
        bytes += (long)chunks[count].size;
    return bytes;
}

static long pooled_bytes(void)
{
    struct ihk_mem_chunk chunks[MOST_CHUNKS];
    const int count = ihk_get_num_reserved_mem_chunks(0);
    return count > MOST_CHUNKS || ihk_query_mem(0, chunks, count) != 0 ? -1 : bytes_in(chunks, count);
}

static long assigned_bytes(void)
{
    struct ihk_mem_chunk chunks[MOST_CHUNKS];
    const int count = ihk_os_get_num_assigned_mem_chunks(0);
    return count > MOST_CHUNKS || ihk_os_query_mem(0, chunks, count) != 0 ? -1 : bytes_in(chunks, count);
}

static void ignore(int number) { (void)number; }

static int reserve_under_a_timer(struct ihk_mem_chunk* chunk)
{
    const struct itimerval often = {{0, 2000}, {0, 2000}}, never = {{0, 0}, {0, 0}};
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &often, NULL);
    const int result = ihk_reserve_mem(0, chunk, 1);
    setitimer(ITIMER_REAL, &never, NULL);
    return result;
}

static void reserve(void)
{
    int cpus[] = {3, 2}, absent[] = {2, 99}, found[2] = {0};
    struct ihk_mem_chunk enough = {48 * MIB, 0}, odd = {2 * MIB, 0}, huge = {1L << 40, 0},
                         nowhere = {4 * MIB, 9};

    EXPECT(ihk_reserve_cpu(1, cpus, 2), -ENOENT);
    EXPECT(ihk_reserve_cpu(0, cpus, -1), -EINVAL);
    EXPECT(ihk_reserve_cpu(0, cpus, 1025), -EINVAL);
    EXPECT(ihk_reserve_cpu(0, NULL, 2), -EFAULT);
    EXPECT(ihk_reserve_cpu(0, absent, 2), -EINVAL);
    EXPECT(ihk_reserve_cpu(0, NULL, 0), 0);
    EXPECT(ihk_get_num_reserved_cpus(0), 0);
    EXPECT(ihk_reserve_cpu(0, cpus, 2), 0);
    EXPECT(ihk_query_cpu(0, found, 1), -EINVAL);
    EXPECT(ihk_query_cpu(0, NULL, 2), -EINVAL);
    EXPECT(ihk_query_cpu(0, found, 2), 0);
    EXPECT(found[0] * 10 + found[1], 23);

    EXPECT(ihk_reserve_mem(0, &odd, 1), -EINVAL);
    EXPECT(ihk_reserve_mem(0, &huge, 1), -ENOMEM);
    EXPECT(ihk_reserve_mem(0, &nowhere, 1), -EINVAL);
    EXPECT(ihk_reserve_mem(0, &enough, 2049), -EINVAL);
    EXPECT(reserve_under_a_timer(&enough), 0);
    EXPECT(pooled_bytes(), 48 * MIB);
}

static void assign(void)
{
    int cpus[] = {3, 2}, found[2] = {0};
    struct ihk_mem_chunk all = {-1UL, 0}, some = {8 * MIB, 0}, too_much = {64 * MIB, 0};
    struct ihk_ikc_cpu_map map[] = {{2, 1}, {3, 0}}, offline[] = {{2, 3}, {3, 0}};

    EXPECT(ihk_os_get_status(0), -ENOENT);
    EXPECT(ihk_create_os(0), 0);
    EXPECT(ihk_create_os(0), 1);
    EXPECT(ihk_get_os_instances(0, found, ihk_get_num_os_instances(0)), 0);
    EXPECT(found[1], 1);
    EXPECT(ihk_os_load(0, image), -EINVAL);
    EXPECT(ihk_os_assign_cpu(0, cpus, 2), 0);
    EXPECT(ihk_os_assign_cpu(1, cpus, 1), -EINVAL);
    EXPECT(ihk_release_cpu(0, cpus, 1), -EINVAL);
    EXPECT(ihk_destroy_os(0, 1), 0);
    EXPECT(ihk_destroy_os(0, 1), -EINVAL);
    EXPECT(ihk_os_query_cpu(0, found, ihk_os_get_num_assigned_cpus(0)), 0);
    EXPECT(found[0] * 10 + found[1], 32);

    EXPECT(ihk_os_assign_mem(0, &too_much, 1), -ENOMEM);
    EXPECT(ihk_os_assign_mem(0, &all, 1), 0);
    EXPECT(ihk_os_release_mem(0, &some, 1), 0);
    EXPECT(assigned_bytes(), 40 * MIB);
    EXPECT(pooled_bytes(), 8 * MIB);

    EXPECT(ihk_os_set_ikc_map(0, map, 1), -EINVAL);
    EXPECT(ihk_os_set_ikc_map(0, offline, 2), -EINVAL);
    EXPECT(ihk_os_set_ikc_map(0, map, 2), 0);
    EXPECT(ihk_os_get_ikc_map(0, map, 2), 0);
    EXPECT(map[1].src_cpu * 10 + map[1].dst_cpu, 21);
}

static void boot(void)
{
    int cpu = 2;

    EXPECT(ihk_os_boot(0), -EINVAL);
    EXPECT(ihk_os_load(0, "/nonexistent"), -ENOENT);
    EXPECT(ihk_os_load(0, "/bin/sh"), -EINVAL);
    EXPECT(ihk_os_load(0, NULL), -EINVAL);
    EXPECT(ihk_os_load(0, image), 0);
    EXPECT(ihk_os_kargs(0, "hidosx turbo"), -EINVAL);
    EXPECT(ihk_os_kargs(0, "hidos unknown_word"), 0);
    EXPECT(ihk_os_get_status(0), IHK_STATUS_INACTIVE);
    EXPECT(ihk_os_boot(0), 0);
    EXPECT(ihk_os_get_status(0), IHK_STATUS_RUNNING);
    EXPECT(ihk_os_boot(0), -EBUSY);
    EXPECT(ihk_os_release_cpu(0, &cpu, 1), -EBUSY);
    EXPECT(ihk_os_load(0, image), -EBUSY);
    EXPECT(ihk_os_kargs(0, "hidos"), -EBUSY);
}

static void account_for_a_job(void)
{
    static struct ihk_os_rusage usage;
    const unsigned long* const by_cpu = usage.cpuacct_usage_percpu;

    EXPECT(system("mcexec dd if=/dev/zero of=/dev/null bs=4M count=1 status=none"), 0);
    EXPECT(ihk_os_getrusage(0, &usage, sizeof usage - 1), -EINVAL);
    EXPECT(ihk_os_getrusage(0, NULL, sizeof usage), -EFAULT);
    EXPECT(ihk_os_getrusage(0, &usage, sizeof usage), 0);
    EXPECT(4 * MIB <= usage.memory_max_usage && usage.memory_max_usage < 16 * MIB, 1);
    EXPECT(usage.cpuacct_usage > 0 && usage.cpuacct_usage == by_cpu[2] + by_cpu[3], 1);
    EXPECT(usage.num_threads, 0);
    EXPECT(usage.max_num_threads, 1);
}

static void freeze_and_thaw(void)
{
    unsigned long first = 1, with_an_absent_one = 3;

    EXPECT(ihk_os_thaw(&first, 1), -EINVAL);
    EXPECT(ihk_os_freeze(NULL, 1), -EFAULT);
    EXPECT(ihk_os_freeze(&first, 0), -EINVAL);
    EXPECT(ihk_os_freeze(&with_an_absent_one, 2), -ENOENT);
    EXPECT(ihk_os_freeze(&with_an_absent_one, 1), 0);
    EXPECT(ihk_os_get_status(0), IHK_STATUS_FROZEN);
    EXPECT(ihk_os_freeze(&first, 1), -EBUSY);
    EXPECT(ihk_os_thaw(&first, 1), 0);
    EXPECT(ihk_os_get_status(0), IHK_STATUS_RUNNING);
}

static void examine(void)
{
    static char log[4 * MIB - 4096];
    unsigned long total = 0, free = 0;
    long sizes[IHK_MAX_NUM_PGSIZES] = {0};

    EXPECT(ihk_os_get_kmsg_size(0), sizeof log);
    EXPECT(ihk_os_kmsg(0, log, 4096), -EINVAL);
    const long size = ihk_os_kmsg(0, log, sizeof log);
    EXPECT(size > 0 && size == (long)strlen(log) && log[size - 1] == '\n', 1);
    EXPECT(ihk_os_clear_kmsg(0), 0);
    EXPECT(ihk_os_kmsg(0, log, sizeof log), 0);

    EXPECT(ihk_os_get_num_numa_nodes(0), 1);
    EXPECT(ihk_os_query_total_mem(0, &total, 1), 0);
    EXPECT(ihk_os_query_free_mem(0, &free, 1), 0);
    EXPECT(20 * MIB < free && free <= total && total < 40 * MIB, 1);
    EXPECT(ihk_os_get_pagesizes(0, sizes, ihk_os_get_num_pagesizes(0)), 0);
    EXPECT(sizes[IHK_OS_PGSIZE_2MB], 2 * MIB);
}

/* An emulator may have no counters, and then Linux knows no raw event. */
static bool knows_raw_events(void)
{
    glob_t units;
    const bool found = glob("/sys/bus/event_source/devices/{cpu,armv*}", GLOB_BRACE, NULL, &units) == 0;

    globfree(&units);
    return found;
}

static void count_events(void)
{
    const bool has_counters = knows_raw_events();
    ihk_perf_event_attr instructions = {.config = 0xc0, .disabled = 1};
    unsigned long count = 1;

    EXPECT(ihk_os_perfctl(0, PERF_EVENT_ENABLE), -EINVAL);
    EXPECT(ihk_os_setperfevent(0, &instructions, 0), -EINVAL);
    EXPECT(ihk_os_setperfevent(0, &instructions, 9), -EINVAL);
    EXPECT(ihk_os_setperfevent(0, NULL, 1), -EFAULT);
    EXPECT(ihk_os_setperfevent(0, &instructions, 1), has_counters ? 1 : -ENOENT);
    EXPECT(ihk_os_getperfevent(0, &count, 1), has_counters ? 0 : -EINVAL);
    EXPECT(ihk_os_perfctl(0, 3), -EINVAL);
    EXPECT(ihk_os_perfctl(0, PERF_EVENT_DESTROY), 0);
}

static void ask_for_what_is_lacking(void)
{
    int on = 1;

    EXPECT(ihk_os_get_eventfd(0, IHK_OS_EVENTFD_TYPE_OOM), -ENOSYS);
    EXPECT(ihk_reserve_mem_conf(0, IHK_RESERVE_MEM_BALANCED_ENABLE, &on), -ENOSYS);
}

static void crash_and_release(void)
{
    struct pollfd event = {ihk_os_get_eventfd(0, IHK_OS_EVENTFD_TYPE_STATUS), POLLIN, 0};
    struct ihk_mem_chunk all = {-1UL, 0};
    int cpus[] = {2, 3};

    EXPECT(poll(&event, 1, 0), 0);
    EXPECT(system("ihkosctl 0 inject panic"), 0);
    EXPECT(poll(&event, 1, 60000), 1);
    EXPECT(ihk_os_get_status(0), IHK_STATUS_PANIC);
    EXPECT(ihk_os_makedumpfile(0, "/tmp/libihk.dump", 7, 0), -EINVAL);
    EXPECT(ihk_os_makedumpfile(0, "/tmp/libihk.dump", 24, 0), 0);
    EXPECT(unlink("/tmp/libihk.dump"), 0);
    EXPECT(ihk_os_shutdown(0), 0);
    EXPECT(ihk_os_get_status(0), IHK_STATUS_INACTIVE);
    EXPECT(pooled_bytes(), 48 * MIB);
    EXPECT(ihk_release_mem(0, &all, 1), 0);
    EXPECT(ihk_release_cpu(0, cpus, 2), 0);
    EXPECT(sysconf(_SC_NPROCESSORS_ONLN), 4);
}

static void set_up_from_strings(void)
{
    static const char env[] =
        "IHK_CPUS=2\0IHK_MEM=all\0IHK_IKC_MAP=2:1\0IHK_RESERVE_MEM_MAX_SIZE_RATIO_ALL=2";
    struct ihk_ikc_cpu_map map = {0};

    EXPECT(ihk_reserve_cpu_str(0, env, 4), 0);
    EXPECT(ihk_reserve_mem_conf_str(0, env, 4), 0);
    EXPECT(ihk_reserve_mem_str(0, env, 1), -EINVAL);
    EXPECT(ihk_reserve_mem_str(0, env, 4), 0);
    EXPECT(8 * MIB < pooled_bytes() && pooled_bytes() < 64 * MIB, 1);
    EXPECT(ihk_os_assign_cpu_str(0, env, 4), 0);
    EXPECT(ihk_os_set_ikc_map_str(0, env, 4), 0);
    EXPECT(ihk_os_get_ikc_map(0, &map, 1), 0);
    EXPECT(map.src_cpu * 10 + map.dst_cpu, 21);
    EXPECT(ihk_os_kargs_str(0, env, 4, "turbo"), -EINVAL);
    EXPECT(ihk_os_kargs_str(0, "IHK_KARGS=hidos", 1, "turbo"), 0);
}

static void create_from_strings(void)
{
    static const char good[] = "IHK_CPUS=3\0OTHER=x\0IHK_MEM=all@0\0IHK_IKC_MAP=3:1\0"
                               "IHK_RESERVE_MEM_MAX_SIZE_RATIO_ALL=3";
    static const char bad[] = "IHK_CPUS=77\0IHK_MEM=8M";
    char message[IHK_ERR_MSG_SIZE] = "";
    int os = -1;

    EXPECT(ihk_create_os_str(0, &os, good, 5, image, "hidos", message), 0);
    EXPECT(os, 0);
    EXPECT(16 * MIB < assigned_bytes() && assigned_bytes() < 96 * MIB, 1);
    EXPECT(ihk_os_boot(os), 0);
    EXPECT(ihk_create_os_str(0, &os, bad, 2, image, "hidos", message), -EINVAL);
    EXPECT(strstr(message, "CPU 77") != NULL, 1);
    EXPECT(ihk_get_num_os_instances(0) + ihk_get_num_reserved_cpus(0) + pooled_bytes(), 0);
}

int main(int argc, char** argv)
{
    image = argv[argc - 1];
    reserve();
    assign();
    boot();
    examine();
    account_for_a_job();
    freeze_and_thaw();
    count_events();
    ask_for_what_is_lacking();
    crash_and_release();
    set_up_from_strings();
    create_from_strings();
    return done_testing();
}
