#include "mcexec/proxy/requests/utility_calls.h"

#include <linux/futex.h>
#include <linux/prctl.h>
#include <sys/mman.h>

#include "base/address.h"
#include "base/futex_tally.h"
#include "comm/xpmem/device.h"
#include "mcexec/proxy/requests/requests.h"

namespace nagi {
namespace {

// Those that the LWK would only pass on, or could.
constexpr auto are_linuxs = [] {
    std::array<bool, NAGI_SYSCALL_SLOTS> table{};
#define FORWARD(name) table[__NR_##name] = true;
#define ADJUSTED FORWARD
#define READS FORWARD
#define WRITES FORWARD
#define SHORTCUT FORWARD
#define LOCAL(...)
#define SPLIT LOCAL
#define CREDS LOCAL
#define REFUSE LOCAL
#include "base/syscalls.def"
    return table;
}();

template <class Change> void update(__u32& tally, Change change)
{
    const std::atomic_ref word(tally);
    for (__u32 found = word; !word.compare_exchange_weak(found, change(FutexTally(found)).word());) {
    }
}

// In the window Linux takes only private operations, so there the LWK has all waiters of the others.
bool may_be_refused_by_window(const nagi_request& call, long result)
{
    return result == -EFAULT && !(call.args[1] & FUTEX_PRIVATE_FLAG);
}

std::optional<long> wait_on_futex(Shadow& shadow, const nagi_request& call)
{
    const uint64_t futex = call.args[0];
    __u32& own = futex_tallies->on_linux[FutexTally::index_of(futex)];
    update(own, [&](FutexTally tally) { return tally.with(futex); });
    const long result = shadow.forward(call);
    update(own, [](FutexTally tally) { return tally.with_one_less(); });
    return may_be_refused_by_window(call, result) ? std::nullopt : std::optional(result);
}

long wake_futex(Shadow& shadow, const nagi_request& call, uint32_t bits)
{
    const uint64_t futex = call.args[0];
    const long most = std::max(static_cast<int>(call.args[2]), 1);
    long woken = shadow.forward(call);
    if (may_be_refused_by_window(call, woken))
        woken = linux_call(SYS_madvise, align_down(futex), page_size, MADV_POPULATE_WRITE) == 0 ? 0 : -EFAULT;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (woken < 0 || woken >= most ||
        !FutexTally(std::atomic_ref(futex_tallies->on_lwk[FutexTally::index_of(futex)])).may_have(futex))
        return woken;
    shadow.payload().wake = {futex, (call.args[1] & FUTEX_PRIVATE_FLAG) != 0, bits,
                             static_cast<__u32>(most - woken)};
    return woken + std::max(shadow.enter_driver(NAGI_GATE_WAKE), 0L);
}

std::optional<long> serve_futex(Shadow& shadow, const nagi_request& call)
{
    switch (static_cast<int>(call.args[1]) & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait_on_futex(shadow, call);
    case FUTEX_WAKE:
        return wake_futex(shadow, call, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return wake_futex(shadow, call, call.args[5]);
    case FUTEX_LOCK_PI: // Linux has all waiters of these.
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
        return call.args[1] & FUTEX_PRIVATE_FLAG ? std::optional(shadow.forward(call)) : std::nullopt;
    default:
        return std::nullopt;
    }
}

// Linux refuses a mask that has only the LWK's cores.
std::optional<long> serve_affinity(Shadow& shadow, const nagi_request& call)
{
    if (const int tid = call.args[0]; tid != 0 && tid != linux_call(SYS_gettid))
        return std::nullopt;
    const long result = shadow.forward(call);
    return result == -EINVAL ? std::nullopt : std::optional(result);
}

bool changes_layout(uint32_t command)
{
    return command == XPMEM_CMD_ATTACH || command == XPMEM_CMD_DETACH || command == XPMEM_CMD_RELEASE;
}

bool is_linuxs_setting(int option)
{
    return option == PR_SET_NAME || option == PR_GET_NAME || option == PR_SET_TIMERSLACK ||
           option == PR_GET_TIMERSLACK;
}

} // namespace

std::optional<long> make_on_linux(Shadow& shadow, const nagi_request& call)
{
    switch (call.number) {
    case SYS_sched_yield:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_getpid:
    case SYS_gettid:
    case SYS_getcpu:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
        return shadow.forward(call);
    case SYS_futex:
        return serve_futex(shadow, call);
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
        return serve_affinity(shadow, call);
    case SYS_prctl:
        return is_linuxs_setting(call.args[0]) ? std::optional(shadow.forward(call)) : std::nullopt;
    case SYS_ioctl:
        return changes_layout(call.args[1]) ? std::nullopt : std::optional(serve_forward(shadow, call));
    case NAGI_SYS_CPU_NUMBER:
    case NAGI_SYS_ON_LWK:
        return -ENOSYS;
    default:
        if (call.number < are_linuxs.size() && are_linuxs[call.number])
            return serve_forward(shadow, call);
        return std::nullopt;
    }
}

} // namespace nagi
