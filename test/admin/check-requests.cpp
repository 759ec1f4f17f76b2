// The driver's answers to requests that libihk would never make. Instance 0 must be running.
// As root it tries bad sizes and pointers. As the devices' owner it tries all that needs CAP_SYS_ADMIN.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <initializer_list>

#include "expect.h"
#include "ihk/abi/admin.h"
#include "ihk/abi/job.h"
#include "nagi_build_id.h"

namespace {

constexpr uint64_t kernel_address = 0xffff'ffff'8100'0000;

int pool, instance;
nagi_amounts room;

int call(int device, unsigned long command, void* argument)
{
    return ioctl(device, command, argument) < 0 ? errno : 0;
}

int ask(int device, unsigned operation, uint64_t data = 0, uint64_t size = 0, int64_t argument = 0,
        int64_t index = 0)
{
    nagi_admin_request request{NAGI_BUILD_ID, data, size, argument, index, {}};
    return call(device, NAGI_ADMIN_IOCTL(operation), &request);
}

void as_anyone()
{
    nagi_admin_request other_build{NAGI_BUILD_ID + 1, 0, 0, 0, 0, {}};
    nagi_job_request job{};
    EXPECT(call(pool, NAGI_ADMIN_IOCTL(NAGI_LIST_INSTANCES), &other_build), EPROTO);
    EXPECT(call(pool, NAGI_ADMIN_IOCTL(NAGI_LIST_INSTANCES), nullptr), EFAULT);
    EXPECT(call(pool, _IO(NAGI_ADMIN_IOCTL_TYPE, NAGI_LIST_INSTANCES), &other_build), ENOTTY);
    EXPECT(call(pool, NAGI_OPEN_JOB, &job), ENOTTY);
    EXPECT(call(instance, NAGI_OPEN_JOB, &job), EACCES); // It is open only for reading.
    EXPECT(ask(pool, NAGI_ADMIN_OPERATIONS), ENOTTY);
    EXPECT(ask(pool, NAGI_LIST_INSTANCES, kernel_address, 4), EFAULT);
    EXPECT(ask(instance, NAGI_READ_LOG, 8, UINT64_MAX), EFAULT);
    for (const int64_t index : {int64_t{-2}, int64_t{NAGI_MAX_INSTANCES}, int64_t{1} << 32, INT64_MIN}) {
        EXPECT(ask(pool, NAGI_GET_STATUS, 0, 0, 0, index), ENOENT);
        EXPECT(ask(pool, NAGI_LIST_CHUNKS, 0, 0, index), ENOENT);
    }
}

int ask_about(const char* proof)
{
    nagi_task_question question{open(proof, O_RDONLY), NAGI_INQUIRE_REGIONS, 0, {}};
    return ask(pool, NAGI_ASK_ABOUT_TASK, reinterpret_cast<uint64_t>(&question), sizeof question);
}

void ask_about_tasks()
{
    EXPECT(ask(pool, NAGI_ASK_ABOUT_TASK), EINVAL);
    for (const char* const proof : {"/nowhere", "/dev/null", "/proc/self/comm"})
        EXPECT(ask_about(proof), EBADF);
    for (const char* const proof : {"/proc/stat", "/proc/self/maps"})
        EXPECT(ask_about(proof), ESRCH);
}

void as_owner()
{
    int not_refused = 0;
    for (unsigned operation = NAGI_RESERVE_CPUS; operation < NAGI_ADMIN_OPERATIONS; operation++)
        not_refused += (ask(pool, operation) != EPERM) + (ask(instance, operation) != EPERM);
    EXPECT(not_refused, 0);
    EXPECT(ask(pool, NAGI_READ_LOG), EPERM);
    EXPECT(ask(instance, NAGI_READ_LOG), 0);
    EXPECT(ask(pool, NAGI_GET_USAGE), EPERM);
    EXPECT(ask(instance, NAGI_GET_USAGE), 0);
}

void as_root()
{
    const auto data = reinterpret_cast<uint64_t>(&room);
    EXPECT(ask(pool, NAGI_RESERVE_CPUS, data, 3), EINVAL);
    EXPECT(ask(pool, NAGI_RESERVE_CPUS, data, uint64_t{1} << 62), EINVAL);
    EXPECT(ask(pool, NAGI_RESERVE_CPUS, kernel_address, 4), EFAULT);
    EXPECT(ask(pool, NAGI_RESERVE_MEMORY, data, 0, 95), EINVAL);
    EXPECT(ask(pool, NAGI_RESERVE_MEMORY, data, sizeof room, 101), EINVAL);
    EXPECT(ask(pool, NAGI_CREATE, 0, 0, NAGI_MAX_INSTANCES), EINVAL);
    EXPECT(ask(pool, NAGI_CREATE, 0, 0, 0), EEXIST);
    EXPECT(ask(instance, NAGI_DESTROY), EBUSY);
    EXPECT(ask(instance, NAGI_SET_KARGS, data, NAGI_KARGS_SIZE), EINVAL);
    EXPECT(ask(instance, NAGI_READ_MEMORY, data, sizeof room, -1), EINVAL);
    EXPECT(ask(instance, NAGI_WATCH_STATUS, 0, 0, pool), EINVAL);
    EXPECT(ask(instance, NAGI_CAUSE_PANIC, 0, 0, 0), EINVAL);
}

} // namespace

int main()
{
    pool = open("/dev/mcd0", O_RDWR);
    instance = open("/dev/mcos0", O_RDONLY);
    as_anyone();
    ask_about_tasks();
    geteuid() == 0 ? as_root() : as_owner();
    return done_testing();
}
