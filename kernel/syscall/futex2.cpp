// The newer futex calls, which take a word's size and its sharing as flags.
#include <linux/futex.h>

#include "kernel/process/futex_wait.h"
#include "kernel/process/wait.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

constexpr uint32_t of_32_bits = 2;

Result<Futex> find(Thread& self, UserAddr word, uint32_t flags)
{
    if ((flags & ~FUTEX_PRIVATE_FLAG) != of_32_bits)
        return Errno::Invalid;
    return Futex::at(self.space(), word, flags & FUTEX_PRIVATE_FLAG);
}

Result<uint32_t> narrow(uint64_t value)
{
    return value >> 32 ? Result<uint32_t>(Errno::Invalid) : static_cast<uint32_t>(value);
}

Result<futexes::Expectation> read_entry(Thread& self, UserAddr list, size_t index)
{
    const futex_waitv entry = TRY((UserPtr<const futex_waitv>(list) + index).read());
    if (entry.__reserved != 0)
        return Errno::Invalid;
    const uint32_t value = TRY(narrow(entry.val));
    return futexes::Expectation{TRY(find(self, UserAddr{entry.uaddr}, entry.flags)), value};
}

Result<Deadline> read_deadline(const Thread& self, UserPtr<const timespec> time, clockid_t clock)
{
    if (!time)
        return Deadline{};
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME)
        return Errno::Invalid;
    return deadline_at(self, clock, TRY(time.read()));
}

// A program must not find a call for private memory that Linux lacks for shared memory. Linux 6.7 added
// three at once. It refuses these flags before it looks at anything else.
Result<void> require_newest_calls(Thread& self)
{
    if (!self.program().linux_has_futex2) {
        if (const Errno answer = self.perform(__NR_futex_wake, {0, 0, 0, ~0U}).error();
            answer != Errno::Invalid)
            return answer;
        self.program().linux_has_futex2 = true;
    }
    return {};
}

} // namespace

Result<long> sys_futex_waitv(Thread& self, UserAddr list, uint32_t count, uint32_t flags,
                             UserPtr<const timespec> time, clockid_t clock)
{
    if (flags != 0 || count == 0 || count > futexes::most_at_once || raw(list) == 0)
        return Errno::Invalid;
    const Deadline deadline = TRY(read_deadline(self, time, clock));
    size_t in_linux = 0;
    for (size_t index = 0; index < count; index++)
        in_linux += TRY(read_entry(self, list, index)).futex.in_linux;
    if (in_linux != 0)
        return in_linux == count ? forward(self) : Errno::Invalid;
    return futexes::wait_for_any(self, list, count, read_entry, deadline);
}

Result<long> sys_futex_wake(Thread& self, UserAddr word, uint64_t mask, int most, uint32_t flags)
{
    TRY(require_newest_calls(self));
    const uint32_t bits = TRY(narrow(mask));
    const Futex futex = TRY(find(self, word, flags));
    if (futex.in_linux)
        return forward(self);
    if (bits == 0)
        return Errno::Invalid;
    return most == 0 ? 0 : futexes::wake(self, futex, most, bits);
}

Result<long> sys_futex_wait(Thread& self, UserAddr word, uint64_t value, uint64_t mask, uint32_t flags,
                            UserPtr<const timespec> time, clockid_t clock)
{
    TRY(require_newest_calls(self));
    const uint32_t expected = TRY(narrow(value)), bits = TRY(narrow(mask));
    const Futex futex = TRY(find(self, word, flags));
    if (futex.in_linux)
        return forward(self);
    const Deadline deadline = TRY(read_deadline(self, time, clock));
    return bits == 0 ? Errno::Invalid : futexes::wait(self, {futex, expected}, bits, deadline);
}

Result<long> sys_futex_requeue(Thread& self, UserAddr pair, uint32_t flags, int to_wake, int to_move)
{
    TRY(require_newest_calls(self));
    if (flags != 0 || raw(pair) == 0)
        return Errno::Invalid;
    const auto [from, value] = TRY(read_entry(self, pair, 0));
    const Futex to = TRY(read_entry(self, pair, 1)).futex;
    if (from.in_linux != to.in_linux)
        return Errno::Invalid;
    return from.in_linux ? forward(self) : futexes::requeue(self, from, to, to_wake, to_move, value);
}

} // namespace nagi
